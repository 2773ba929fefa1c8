"""Whether a table's first row is a header, and what its names say about the columns."""

import re

import numpy as np

from mcnn.data.dialect import SEPARATOR
from mcnn.data.labels import is_numeral
from mcnn.data.text import Line
from mcnn.data.values import as_number

_LABEL_NAME = re.compile(r"(class[ _.-]?)?(labels?|class(es)?|target|category|y)|class[ _.-]?\w+")
_ID_NAME = re.compile(r"|unnamed: 0|index|((series|sample|case|row)[ _.-]?)?id")


def first_cell(row: Line) -> str:
    return row.text.partition(SEPARATOR)[0].strip()


def is_text(cell: str) -> bool:
    return as_number(cell) is None and not is_numeral(cell)


def is_header(rows: list[Line]) -> bool:
    """Whether the first row names the columns. Raises if it could as well be a series."""
    corner, *rest = cells = _names(rows[0])
    filled = [cell for cell in rest if cell]
    if filled and all(map(is_text, filled)):
        return True
    if any(_LABEL_NAME.fullmatch(cell) for cell in rest):
        return True
    below = {first_cell(row).lower() for row in rows[1:]}
    if corner not in below and (is_text(corner) or not corner):
        if _LABEL_NAME.fullmatch(corner) and corner not in ("y", "target") and rows[1:]:
            return not corner.startswith("class") or not any("class" in cell for cell in below)
        if _counts_up(rest) and rows[1:]:
            return True
        doubtful = _is_axis(rest) or (bool(below) and all(map(is_numeral, below)))
    else:
        doubtful = _counts_up(cells)
    if doubtful and corner and rows[1:] and not _is_axis(_names(rows[1])[1:]):
        raise rows[0].error(
            f"cannot tell if {', '.join(cells[:4])[:60]}, ... is a header or a series; "
            "delete the line if it is a header, or put a row of names (label, t1, t2, ...) above it"
        )
    return False


def id_columns(header: Line, rows: list[Line]) -> list[int]:
    """Leading columns that only identify a row, as pandas and R write them."""
    columns = []
    for column, name in enumerate(_names(header)):
        if not _ID_NAME.fullmatch(name):
            break
        cells = {tuple(row.text.split(SEPARATOR, column + 1)[column : column + 1]) for row in rows}
        if name or len(cells) == len(rows):  # an unnamed column with repeats holds the labels
            columns.append(column)
    return columns


def label_column(header: Line, skipped: list[int]) -> int | None:
    """The column that the header marks as the labels, if it marks one."""
    names = {column: name for column, name in enumerate(_names(header)) if column not in skipped}
    stems = [re.sub(r"[\d.,+-]+", "", name) for name in names.values()]
    unique = {
        column: name
        for (column, name), stem in zip(names.items(), stems, strict=True)
        if _LABEL_NAME.fullmatch(name) and stems.count(stem) == 1
    }
    if len(unique) > 1:
        raise header.error(f"{' and '.join(unique.values())} could each be the label; keep one")
    if unique:
        return next(iter(unique))
    # Otherwise the odd name out beside t1, t2, t3, ...
    if len(stems) > 2 and len(set(stems)) == 2:
        if len(set(stems[1:])) == 1:
            return min(names)
        if len(set(stems[:-1])) == 1:
            return max(names)
    return None


def _names(row: Line) -> list[str]:
    return [cell.strip().lower() for cell in row.text.split(SEPARATOR)]


def _counts_up(cells: list[str]) -> bool:
    counts = [str(number) for number in range(len(cells) + 1)]
    return len(cells) > 2 and cells in (counts[:-1], counts[1:])


def _is_axis(cells: list[str]) -> bool:
    """Evenly spaced numbers, such as times or wavelengths."""
    if len(cells) < 3 or not all(map(is_numeral, cells)):
        return False
    with np.errstate(all="ignore"):
        steps = np.diff([float(cell.replace(",", ".")) for cell in cells])
        return bool(steps[0] != 0 and np.allclose(steps, steps[0], rtol=0.05, atol=0))
