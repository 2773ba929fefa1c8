"""A run's predictions, as `predictions.csv` holds them."""

import csv
import gzip
import io
import math
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mcnn.data.files.spreadsheets import as_csv, unguard_formula
from mcnn.errors import UserError
from mcnn.records.contents import DamagedFileError, LostFileError, expected_checksum, read_file
from mcnn.records.format import ARCHIVED_LABELS, PREDICTIONS, RESULT, Record

GROUP, FOLD = "group", "fold"


class Predictions(NamedTuple):
    """Labels are text, and a regressor's targets floats."""

    true: np.ndarray
    predicted: np.ndarray
    classes: list[str]  # the model's
    probabilities: np.ndarray | None  # (series, class); None if they were not kept
    keys: dict[str, np.ndarray]  # any further columns


def predictions_csv(
    before: Mapping[str, np.ndarray],
    classes: np.ndarray | None,
    probabilities: np.ndarray | None,
    after: Mapping[str, np.ndarray] | None = None,
) -> str:
    """A row a series: the columns `before`, `p_<class>` for each class, and the columns `after`."""
    columns = dict(before)
    if classes is not None and probabilities is not None:
        columns |= {
            f"p_{name}": p for name, p in zip(classes, probabilities.T.round(8), strict=True)
        }
    columns |= after or {}
    # In full, since eight digits may not tell two targets apart.
    cells = [
        list(map(repr, column.tolist()))
        if classes is None and column.dtype.kind == "f"
        else column.tolist()
        for column in columns.values()
    ]
    return as_csv([list(columns), *zip(*cells, strict=True)])


def own_columns(keys: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A user's columns, under names that are not taken."""
    taken = ("true", "predicted", GROUP, FOLD)
    return {f"input_{n}" if n in taken or n.startswith("p_") else n: keys[n] for n in keys}


def parse_predictions(text: str, is_regression: bool) -> Predictions:
    header, *rows = list(csv.reader(io.StringIO(text, newline=""))) or [[]]
    if header[:2] != ["true", "predicted"] or set(map(len, rows)) != {len(header)}:
        raise ValueError("expected whole rows under the columns true and predicted")
    columns = dict(zip(header, zip(*rows, strict=True), strict=True))
    classes = [name.removeprefix("p_") for name in header if name.startswith("p_")]
    chances = np.array([columns.pop(f"p_{name}") for name in classes], float).T
    texts = {name: np.array(list(map(unguard_formula, cells))) for name, cells in columns.items()}
    true, predicted = (
        texts.pop(name).astype(float if is_regression else str) for name in header[:2]
    )
    if classes and not (chances.sum(axis=1) > 0).all():
        raise ValueError("a series has no probabilities")
    return Predictions(true, predicted, classes, chances if classes else None, texts)


def read_predictions(record: Record) -> Predictions:
    """Raises `LostFileError` or `DamagedFileError`, or `UserError` for a file of tsml's."""
    if record.path.name == RESULT:
        text, _ = _stored_text(record)
        return _agreeing(record, text)
    try:
        found = _parse_tsml(record.path, record.is_regression)
        if len(found.true) != record.n_test:
            raise ValueError(f"expected {record.n_test} series")
    except (OSError, ValueError, IndexError) as error:
        raise UserError(f"{record.path} cannot be read: {error}") from None
    return found


def predictions_text(record: Record) -> str:
    """The CSV, checked as by `read_predictions` but parsed only where no checksum covers it."""
    text, has_checksum = _stored_text(record)
    if not has_checksum:
        _agreeing(record, text)
    return text


def _stored_text(record: Record) -> tuple[str, bool]:
    if record.packed and record.packed.labels:
        return record.packed.labels, False
    with _as_damage(record):
        if (content := read_file(record, PREDICTIONS)) is not None:
            return content.decode(), bool(expected_checksum(record, PREDICTIONS))
        if (content := read_file(record, ARCHIVED_LABELS)) is not None:
            return gzip.decompress(content).decode(), False
    raise LostFileError(f"{record.path.with_name(PREDICTIONS)} cannot be read: it is missing")


def _agreeing(record: Record, text: str) -> Predictions:
    """Archived labels and early records have no checksum, but must give the record's error."""
    with _as_damage(record):
        found = parse_predictions(text, record.is_regression)
        if len(found.true) != record.n_test:
            raise ValueError(f"expected {record.n_test} series")
        if record.is_regression:
            error = np.sqrt(np.square(found.predicted - found.true).mean())
        else:
            error = np.mean(found.true != found.predicted)
        if not math.isclose(error, record.test_error, rel_tol=1e-6, abs_tol=1e-6):
            raise ValueError(f"its error is {error:.4g}, and {RESULT}'s {record.test_error:.4g}")
    return found


@contextmanager
def _as_damage(record: Record) -> Iterator[None]:
    try:
        yield
    except DamagedFileError:
        raise
    except (OSError, EOFError, ValueError, csv.Error, zlib.error) as error:
        archived = record.path.with_name(ARCHIVED_LABELS)
        path = archived if archived.exists() else archived.with_name(PREDICTIONS)
        raise DamagedFileError(path, getattr(error, "strerror", None) or error) from None


def _parse_tsml(path: Path, is_regression: bool) -> Predictions:
    """Below three lines of description: true, predicted, an empty cell, and the probabilities."""
    lines = path.read_text(encoding="utf-8-sig").replace(",,", ",").splitlines()[3:]
    table = np.loadtxt([line.rstrip(", ") for line in lines], delimiter=",", ndmin=2)
    if is_regression:
        return Predictions(table[:, 0], table[:, 1], [], None, {})
    true, predicted = table[:, :2].T.astype(int).astype(str)
    classes = list(map(str, range(table.shape[1] - 2)))
    return Predictions(true, predicted, classes, table[:, 2:] if classes else None, {})
