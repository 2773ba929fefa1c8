"""Tables with one series a row: the archive's .tsv, .txt and older files, and people's own."""

import logging
from collections import Counter

import numpy as np

from mcnn.data.dialect import SEPARATOR, separate_cells, with_decimal_points
from mcnn.data.header import find_columns, first_cell, is_header, is_text
from mcnn.data.labels import Labels, is_numeral, parse_labels
from mcnn.data.text import Line
from mcnn.data.values import check_not_empty, parse_values
from mcnn.errors import UserError

logger = logging.getLogger(__name__)

_SUMMARY_NAMES = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})


def read_delimited(
    lines: list[Line], labels: Labels, n_timepoints: int | None
) -> tuple[np.ndarray, np.ndarray | None]:
    rows, delimiter = separate_cells(lines)
    rows = _without_titles(rows)
    header = rows.pop(0) if rows and is_header(rows) else None
    if not rows:
        raise UserError(f"{lines[0].source}: no series found; each line must hold one whole series")

    column = None
    if header:
        _check_within_header(header, rows)
        column, skipped = find_columns(header, rows)
        for index in reversed(skipped):
            rows, _ = _take_column(rows, index)
        if column is not None:
            column -= sum(index < column for index in skipped)
    if column is None and (_starts_with_labels(rows, n_timepoints) if labels == "auto" else labels):
        column = 0

    label_cells: list[Line] = []
    if column is not None:
        rows, label_cells = _take_column(rows, column)
    X = parse_values(with_decimal_points(rows, delimiter), SEPARATOR)
    check_not_empty(X, rows)
    _check_for_stray_row(label_cells)
    _warn_of_odd_length(rows)
    return X, parse_labels(label_cells, labels) if label_cells else None


def _width(row: Line) -> int:
    return row.text.count(SEPARATOR) + 1


def _without_titles(rows: list[Line]) -> list[Line]:
    """Rows from the first that is more than one cell of text."""
    for index, row in enumerate(rows):
        if _width(row) > 1 or not is_text(row.text):
            for title in rows[:index]:
                logger.warning("%s: skipped the title %r", title, title.text[:60])
            return rows[index:]
    return []


def _check_within_header(header: Line, rows: list[Line]) -> None:
    widest = max(rows, key=_width)
    if _width(widest) > _width(header):
        raise widest.error(
            f"{_width(widest)} cells, but the header on line {header.number} names {_width(header)}"
        )


def _take_column(rows: list[Line], column: int) -> tuple[list[Line], list[Line]]:
    """The rows without a column, and that column's cells."""
    remainders, taken = [], []
    for row in rows:
        cells = row.text.split(SEPARATOR, column + 1)
        taken.append(row._replace(text=cells.pop(column) if column < len(cells) else ""))
        remainders.append(row._replace(text=SEPARATOR.join(cells)))
    return remainders, taken


def _starts_with_labels(rows: list[Line], n_timepoints: int | None) -> bool:
    """Whether the first column holds labels, where its cells or the width make that certain."""
    if all(is_text(first_cell(row)) for row in rows):
        return True
    widths = {_width(row) for row in rows}
    if n_timepoints is None:
        cause = "no series length is expected"
    elif widths == {n_timepoints + 1}:
        return True
    elif widths == {n_timepoints}:
        return False
    else:
        found = " to ".join(map(str, sorted({min(widths), max(widths)})))
        cause = f"rows have {found} cells and the model's series had {n_timepoints} points"
    raise UserError(
        f"{rows[0].source}: cannot tell if the first column holds labels, as {cause}; "
        "pass --labels or --no-labels (in Python, labels=True or False)"
    )


def _check_for_stray_row(label_cells: list[Line]) -> None:
    """A spreadsheet's total or a second header would otherwise become a class of one."""
    names = [cell.text.strip().lower() for cell in label_cells]
    if names and names[-1] in _SUMMARY_NAMES and names.count(names[-1]) == 1:
        raise label_cells[-1].error(f"a {names[-1]!r} row is not a series; delete the line")
    words = [cell for cell in label_cells if is_text(cell.text)]
    if len(words) == 1 and sum(is_numeral(cell.text) for cell in label_cells) > 2:
        raise words[0].error(
            f"the label {words[0].text[:40]!r} is the only one that is not a number; "
            "delete the line if it is not a series"
        )


def _warn_of_odd_length(rows: list[Line]) -> None:
    """Series may differ in length, but a single odd one is more often a damaged line."""
    counts = Counter(map(_width, rows)).most_common()
    if len(rows) > 2 and counts[0][1] == len(rows) - 1:
        (usual, _), (odd, _) = counts
        row = next(row for row in rows if _width(row) == odd)
        logger.warning("%s: %d values where every other series has %d", row, odd, usual)
