"""Rows of separated numbers as one NaN-padded array."""

from contextlib import suppress

import numpy as np

from mcnn.data import limits
from mcnn.data.files.source import Line
from mcnn.errors import UserError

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
    check_finite(values, rows)
    return values


def check_finite(values: np.ndarray, rows: list[Line]) -> None:
    if (infinite := np.isinf(values)).any():
        row_index, position = np.argwhere(infinite)[0]
        raise rows[row_index].error(
            f"value {position + 1} is infinite; write NaN for a missing value"
        )


def not_a_number(row: Line, position: int, cell: str) -> UserError:
    hint = "; use one decimal mark and no thousands separators" * ("," in cell and "." in cell)
    return row.error(f"value {position + 1}, {cell.strip()[:40]!r}, is not a number{hint}")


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
        raise not_a_number(row, position, cells[position])
    return np.array(numbers)
