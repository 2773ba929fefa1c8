"""From a table with a series in each row to series and labels."""

import logging
from collections import Counter

import numpy as np

from mcnn.data.columns import Columns
from mcnn.data.files.source import Line, errors_named
from mcnn.data.header import Family, find_channels, is_header, is_text
from mcnn.data.labels import is_numeral, parse_labels
from mcnn.data.layout import Layout, find_layout
from mcnn.data.long.detection import runs_down
from mcnn.data.reading import Reading, Wanted
from mcnn.data.roles import (
    RECORDING_NAME,
    column_called,
    matching,
    only,
    possible_groups,
    subject_columns,
)
from mcnn.data.tables import Table, check_decimal_marks
from mcnn.data.values import check_finite, check_not_empty, not_a_number
from mcnn.errors import UserError

logger = logging.getLogger(__name__)

_SUMMARY_NAMES = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})
_SAMPLED_ROWS = 20
_JUDGED_ROWS = 20_000


def is_long(table: Table, start: int, header: list[str] | None, wanted: Wanted) -> bool:
    """Whether each row is one time point."""
    trained = wanted.schema or {}
    if "channels" in trained and header and set(trained["channels"]) <= set(header):
        return True
    if wanted.time_column or ("layout" in trained and trained["layout"]["header"] == header):
        return bool(wanted.time_column)
    body = slice(start, start + _JUDGED_ROWS)
    columns = _columns(table, body, header)
    channels = _numbered_channels(table, start, columns, header, wanted)
    if wanted.id_column and header and not channels:
        return True
    return runs_down(columns, [name.lower() for name in header] if header else None, channels)


def read_wide(table: Table, start: int, header: list[str] | None, wanted: Wanted) -> Reading:
    """The layout of the training file holds for the same header."""
    trained = wanted.schema or {}
    like = Layout(**trained["layout"]) if "layout" in trained else None
    body, rows = slice(start, None), table.rows[start:]
    columns = _columns(table, body, header)
    if not header and _ends_in_labels(columns, wanted, like):
        columns = columns.with_last_cells_aligned()
    layout = _layout(table, start, columns, header, wanted, like)

    channels = layout.value_columns(columns.width)
    X = _values(table, body, columns, channels)
    check_not_empty(X, rows)
    _warn_of_odd_length(rows, table.widths[body] - (columns.width - X[0].size))

    def name(column: int) -> str:
        return repr(header[column]) if header and header[column] else str(column + 1)

    spare = [c for c in layout.left_out if c < columns.width and not columns.is_empty(c)]
    y, origin = None, ""
    if layout.label is not None:
        cells = _label_cells(table, body, columns, layout.label)
        _check_for_stray_row(cells)
        y, origin = parse_labels(cells, wanted.labels), f"column {name(layout.label)}"
    names = {header[c]: c for c in spare if header[c]} if header else {}
    with errors_named(table.source):
        group = _group(names, columns, y, wanted)
    left_out = [name(c) for c in spare if not group or c != names[group]]
    if named := [text for text in left_out if not text.isdigit()]:
        logger.warning("%s: left out column %s", table.source, ", ".join(named))

    def written(column: str) -> np.ndarray:
        return table.text(body, [names[column]])[0].to_numpy(str)

    ids = (
        [column_called(wanted.id_column, names, "id")]
        if wanted.id_column
        else matching(RECORDING_NAME, names)
    )
    groups = written(group) if group else None
    if groups is not None and (groups == "").any():
        raise rows[int(np.argmax(groups == ""))].error(f"the subject in {group!r} is missing")
    return Reading(
        X,
        y,
        origin,
        left_out,
        groups,
        group,
        {name: written(name) for name in ids if name},
        schema={"layout": layout._asdict(), "group": group},
    )


def _group(
    spare: dict[str, int], columns: Columns, y: np.ndarray | None, wanted: Wanted
) -> str | None:
    """Among the named columns that are neither labels nor values."""
    if wanted.schema and "group" in wanted.schema:
        return wanted.schema["group"] if wanted.schema["group"] in spare else None
    if wanted.group_column:
        return column_called(wanted.group_column, spare, "group")
    codes = {name: columns.codes(c) for name, c in spare.items() if columns.is_discrete(c)}
    found = subject_columns(spare) or [
        n for n in possible_groups(codes, y) if not columns.counts(spare[n])
    ]
    return only(found, "group") if wanted.labels is True else None


def _columns(table: Table, body: slice, header: list[str] | None) -> Columns:
    frame = table.typed(body)
    if header and frame.shape[1] != len(header):
        frame = frame.reindex(columns=range(len(header)))
    return Columns(frame, table.widths[body])


def find_header(table: Table) -> tuple[int, list[str] | None]:
    """The first row of data, below any titles, and the header if there is one."""
    n_rows, first = len(table.rows), 0
    top = table.text(slice(0, _SAMPLED_ROWS)).to_numpy() if n_rows else np.empty((0, 0))
    while first < len(top) and not table.has_header and _is_title(top[first]):
        logger.warning("%s: skipped the title %r", table.rows[first], "".join(top[first])[:60])
        first += 1
    header = None
    if first < len(top):
        cells = top[first, : table.widths[first]].tolist()
        if table.has_header or is_header(table.rows[first], cells, top[first + 1 :]):
            header, first = cells, first + 1
    if first == n_rows:
        raise UserError(f"{table.source}: no series found; each line must hold one whole series")
    return first, _fit_header(table, first, header)


def _is_title(cells: np.ndarray) -> bool:
    filled = [cell for cell in cells if cell]
    return len(filled) == 1 and is_text(filled[0])


def _fit_header(table: Table, start: int, header: list[str] | None) -> list[str] | None:
    if header is None:
        return None
    widths = table.widths[start:]
    if (widths == len(header) + 1).all():  # R gives its row names no heading.
        row_names = table.text(slice(start, None), [0])[0]
        if row_names.is_unique:
            return ["", *header]
    if widths.max() > len(header):
        line, row = table.rows[start - 1].number, table.rows[start + int(widths.argmax())]
        raise row.error(f"{widths.max()} cells, but the header on line {line} names {len(header)}")
    return header


def _ends_in_labels(columns: Columns, wanted: Wanted, like: Layout | None) -> bool:
    """Whether rows of unequal length each end in their label."""
    if np.ptp(columns.widths) == 0:
        return False
    if like and not like.header:
        return like.label == like.width - 1
    if wanted.label_column or not wanted.labels:
        return wanted.label_column == "last"
    return not columns.is_discrete(0) and columns.with_last_cells_aligned().is_discrete(
        columns.width - 1
    )


def _layout(
    table: Table,
    start: int,
    columns: Columns,
    header: list[str] | None,
    wanted: Wanted,
    like: Layout | None,
) -> Layout:
    if like and like.header == header and (header or wanted.labels is True):
        ends_in_label = not header and like.label == like.width - 1
        return like._replace(label=columns.width - 1) if ends_in_label else like
    with errors_named(table.source):
        if like and like.header and header and (matched := _by_name(like, header, wanted)):
            return matched
        channels = _numbered_channels(table, start, columns, header, wanted)
        return find_layout(columns, header, channels, wanted)


def _numbered_channels(
    table: Table, start: int, columns: Columns, header: list[str] | None, wanted: Wanted
) -> list[Family]:
    keys = [
        (name or "").lower()
        for name in (wanted.label_column, wanted.id_column, wanted.group_column)
    ]
    names = enumerate(name.lower() for name in header or [])
    numbered = {c: name for c, name in names if name not in keys and not columns.is_text(c)}
    return find_channels(table.rows[start - 1], numbered)


def _by_name(like: Layout, header: list[str], wanted: Wanted) -> Layout | None:
    """Training's columns wherever they now stand, if all are there."""
    assert like.header
    trained = [[like.header[c] for c in channel] for channel in like.value_columns(like.width)]
    places = {name: place for place, name in enumerate(header)}
    names = {name for channel in trained for name in channel}
    label = wanted.label_column or (None if like.label is None else like.header[like.label])
    is_known = names <= places.keys() and len(names) == sum(map(len, trained))
    # Further numbered columns are further points, and numbers that pandas gave shift.
    unknown = places.keys() - set(like.header)
    if (
        not is_known
        or any(name[-1:].isdigit() for name in unknown)
        or (label not in places and (wanted.labels is True or wanted.label_column))
    ):
        return None
    left_out = [place for name, place in places.items() if name not in names and name != label]
    channels = [[places[name] for name in channel] for channel in trained]
    return Layout(header, len(header), places.get(label or ""), left_out, channels)


def _values(table: Table, body: slice, columns: Columns, channels: list[list[int]]) -> np.ndarray:
    rows, chosen = table.rows[body], [column for channel in channels for column in channel]
    if columns.has_decimal_commas:
        cells = table.text(body).reindex(columns=chosen, fill_value="").to_numpy()
        numerals = [
            row._replace(text=cell)
            for row, texts in zip(rows, cells, strict=True)
            for cell in texts
            if ("," in cell or "." in cell) and is_numeral(cell.replace(".", "").replace(",", ""))
        ]
        check_decimal_marks(numerals, table.delimiter)
    slips = [
        (int(np.argmax(columns.words[column] != "")), position, column)
        for position, column in enumerate(chosen)
        if column in columns.words
    ]
    if slips:
        row, position, column = min(slips)
        raise not_a_number(rows[row], position, columns.words[column][row])
    X = columns.numbers.take(chosen, axis=1)
    check_finite(X, rows)
    return X if len(channels) == 1 else X.reshape(len(X), len(channels), -1)


def _label_cells(table: Table, body: slice, columns: Columns, label: int) -> list[Line]:
    """As they were written, since "NA" may be a class and 0.50 its name."""
    rows = table.rows[body]
    if columns.is_aligned and label == columns.width - 1:
        texts = table.text(body).to_numpy()[np.arange(len(rows)), table.widths[body] - 1]
    elif label < table.widths[body].max():
        texts = table.text(body, [label])[0]
    else:
        texts = [""] * len(rows)
    return [row._replace(text=text) for row, text in zip(rows, texts, strict=True)]


def _check_for_stray_row(label_cells: list[Line]) -> None:
    """A spreadsheet's total or a second header would otherwise become a class of one."""
    names = [cell.text.lower() for cell in label_cells]
    if names[-1] in _SUMMARY_NAMES and names.count(names[-1]) == 1:
        raise label_cells[-1].error(f"a {names[-1]!r} row is not a series; delete the line")
    words = [cell for cell in label_cells if is_text(cell.text)]
    if len(words) == 1 and sum(is_numeral(cell.text) for cell in label_cells) > 2:
        raise words[0].error(
            f"the label {words[0].text[:40]!r} is the only one that is not a number; "
            "delete the line if it is not a series"
        )


def _warn_of_odd_length(rows: list[Line], lengths: np.ndarray) -> None:
    """Series may differ in length, but a single odd one is more often a damaged line."""
    counts = Counter(lengths.tolist()).most_common()
    if len(rows) > 2 and counts[0][1] == len(rows) - 1:
        (usual, _), (odd, _) = counts
        row = rows[int(np.argmax(lengths == odd))]
        logger.warning("%s: %d values where every other series has %d", row, odd, usual)
