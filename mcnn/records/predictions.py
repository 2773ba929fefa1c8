"""A run's predictions, as `predictions.csv` holds them."""

import csv
import gzip
import io
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mcnn.data.files.spreadsheets import as_csv, unguard_formula
from mcnn.errors import UserError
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
    """Raises `UserError` if they are lost or damaged."""
    path = record.path.with_name(PREDICTIONS) if record.path.name == RESULT else record.path
    try:
        if record.packed:
            found = parse_predictions(record.packed.labels or "", record.is_regression)
        elif record.path.name != RESULT:
            found = _parse_tsml(path, record.is_regression)
        elif not path.exists() and (packed := path.with_name(ARCHIVED_LABELS)).exists():
            found = parse_predictions(
                gzip.decompress(packed.read_bytes()).decode(), record.is_regression
            )
        else:
            found = parse_predictions(path.read_bytes().decode(), record.is_regression)
        if len(found.true) != record.n_test:
            raise ValueError(f"expected {record.n_test} series")
    except (OSError, EOFError, ValueError, IndexError, csv.Error) as error:
        raise UserError(
            f"{path} cannot be read: {getattr(error, 'strerror', None) or error}"
        ) from None
    return found


def _parse_tsml(path: Path, is_regression: bool) -> Predictions:
    """Below three lines of description: true, predicted, an empty cell, and the probabilities."""
    lines = path.read_text(encoding="utf-8-sig").replace(",,", ",").splitlines()[3:]
    table = np.loadtxt([line.rstrip(", ") for line in lines], delimiter=",", ndmin=2)
    if is_regression:
        return Predictions(table[:, 0], table[:, 1], [], None, {})
    true, predicted = table[:, :2].T.astype(int).astype(str)
    classes = list(map(str, range(table.shape[1] - 2)))
    return Predictions(true, predicted, classes, table[:, 2:] if classes else None, {})
