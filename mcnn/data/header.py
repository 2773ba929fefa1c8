"""Whether a table's first row is a header, and what its names say about the columns."""

import logging
import re
from collections import Counter

import numpy as np

from mcnn.data.dialect import SEPARATOR
from mcnn.data.labels import is_numeral
from mcnn.data.text import Line
from mcnn.data.values import as_number

logger = logging.getLogger(__name__)

_DIGITS = re.compile(r"[\d.,+-]+")
_LABEL_NAME = re.compile(r"labels?|target|category|y|class(es|[ _.-]?(label|name|val|value|id))?")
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
        # "y" and "target" are also plausible names for a class.
        named = _LABEL_NAME.fullmatch(corner) and corner not in ("y", "target")
        if named or (rows[1:] and _counts_up(rest)):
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


def find_columns(header: Line, rows: list[Line]) -> tuple[int | None, list[int]]:
    """The column that the header marks as labels, if any, and those that are not series values."""
    names = dict(enumerate(_names(header)))
    skipped = _id_columns(names, rows)
    names = {column: name for column, name in names.items() if column not in skipped}
    stems = {column: _DIGITS.sub("", name) for column, name in names.items()}
    counts = Counter(stems.values())
    loners = [column for column, stem in stems.items() if counts[stem] == 1]
    numbered = max(counts.values(), default=0) > 2  # t1, t2, t3, ...

    marked = [column for column in loners if _LABEL_NAME.fullmatch(names[column])]
    if not marked and numbered:
        marked = loners
    if len(marked) > 1:
        raise header.error(
            f"{' or '.join(repr(names[column]) for column in marked[:4])} could be the label; "
            "name exactly one column 'label'"
        )
    if numbered:
        for column in set(loners) - set(marked):
            logger.warning("%s: skipped the column %r", header, names[column])
            skipped.append(column)
        if len(counts) == len(loners) + 1:
            _check_time_order(header, [names[column] for column in names if column not in loners])
    return (marked[0] if marked else None), sorted(skipped)


def _id_columns(names: dict[int, str], rows: list[Line]) -> list[int]:
    """Leading columns that only identify a row, as pandas and R write them."""
    columns = []
    for column, name in names.items():
        if not _ID_NAME.fullmatch(name):
            break
        cells = {tuple(row.text.split(SEPARATOR, column + 1)[column : column + 1]) for row in rows}
        if name or len(cells) == len(rows):  # an unnamed column with repeats holds the labels
            columns.append(column)
    return columns


def _check_time_order(header: Line, names: list[str]) -> None:
    """Catch columns that were sorted as text: t1, t10, t11, t2."""
    matches = [re.fullmatch(r"[^\d-]*(\d{1,9})", name) for name in names]
    times = [int(match[1]) for match in matches if match]
    if len(times) < len(names) or len(set(times)) < len(times) or times == sorted(times):
        return
    if times != sorted(times, reverse=True):
        raise header.error("the numbered columns are out of order; sort them by time")
    logger.warning("%s: the columns count down, and are read from left to right", header)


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
