"""A run's worst mistakes, kept with their series so that a report can draw them."""

import io
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from mcnn.records.contents import DamagedFileError, read_file
from mcnn.records.format import MISTAKES, Record
from mcnn.records.metrics import chances_of
from mcnn.records.predictions import Predictions

_N_MISTAKES, _MAX_CHANNELS, _MAX_POINTS = 6, 8, 1000


class Mistakes(NamedTuple):
    rows: np.ndarray  # of the predictions, the worst first
    points: np.ndarray  # those that are kept of a long series
    series: np.ndarray  # (mistake, channel, point)


def worst_mistakes(found: Predictions, X: np.ndarray) -> bytes:
    """The furthest from their targets, or those whose true class was given the least chance."""
    if found.true.dtype.kind == "f":
        rows = np.argsort(-np.abs(found.predicted - found.true), kind="stable")
    else:
        classes, codes = np.unique(found.true, return_inverse=True)
        rows, chances = np.flatnonzero(found.true != found.predicted), chances_of(found, classes)
        rows = (
            rows if chances is None else rows[np.argsort(chances[rows, codes[rows]], kind="stable")]
        )
    rows, points = rows[:_N_MISTAKES], np.arange(0, X.shape[-1], -(-X.shape[-1] // _MAX_POINTS))
    series = X.reshape(len(X), -1, X.shape[-1])[rows, :_MAX_CHANNELS][..., points]
    content = io.BytesIO()
    np.savez_compressed(content, **Mistakes(rows, points, series.astype(np.float32))._asdict())
    return content.getvalue()


def read_mistakes(record: Record) -> Mistakes | None:
    content = read_file(record, MISTAKES)
    try:
        return Mistakes(**np.load(io.BytesIO(content))) if content else None
    except (BadZipFile, EOFError, ValueError) as error:  # An early record has no checksum of it.
        raise DamagedFileError(record.path.with_name(MISTAKES), error) from None
