"""Rows of separated numbers as one NaN-padded array."""

from contextlib import suppress

import numpy as np

from mcnn.data import limits
from mcnn.data.text import Line

MISSING = frozenset({"", "?", "nan", "na", "n/a", "#n/a", "<na>", "null", "none", "\\n"})


def as_number(cell: str) -> float | None:
    """The cell's value: NaN if it marks a missing one, None if it is text."""
    cell = cell.strip()
    if cell.lower() in MISSING:
        return np.nan
    try:
        return float(cell.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


def parse_values(rows: list[Line], delimiter: str) -> np.ndarray:
    """An array with a row per line, NaN for missing values and after the end of short rows."""
    lengths = [row.text.count(delimiter) + 1 for row in rows]
    limits.check_values(rows[0].source, len(rows), max(lengths))
    values = None
    if min(lengths) == max(lengths) and all(row.text.strip() for row in rows):
        with suppress(ValueError):  # NumPy's C parser takes clean files; the loop takes the rest
            texts = [row.text for row in rows]
            values = np.loadtxt(texts, delimiter=delimiter, comments=None, ndmin=2)
    if values is None:
        values = np.full((len(rows), max(lengths)), np.nan)
        for series, row, length in zip(values, rows, lengths, strict=True):
            series[:length] = _parse_row(row, delimiter)
    if (infinite := np.isinf(values)).any():
        row_index, position = np.argwhere(infinite)[0]
        raise rows[row_index].error(
            f"value {position + 1} is infinite; write NaN for a missing value"
        )
    return values


def check_not_empty(X: np.ndarray, cases: list[Line]) -> None:
    empty = np.isnan(X).reshape(len(X), -1).all(axis=1)
    if empty.any():
        raise cases[empty.argmax()].error(
            "the series has no values; each line must hold one whole series"
        )


def _parse_row(row: Line, delimiter: str) -> np.ndarray:
    cells = row.text.split(delimiter)
    with suppress(ValueError):
        return np.array([cell if cell not in MISSING else "nan" for cell in cells], dtype=float)
    numbers = [as_number(cell) for cell in cells]
    if None in numbers:
        position = numbers.index(None)
        raise row.error(f"value {position + 1}, {cells[position].strip()[:40]!r}, is not a number")
    return np.array(numbers)
