"""Split delimited text into cells.

NumPy finds them and Arrow holds them. Arrow's own CSV reader takes neither rows of unequal length
nor runs of spaces, and pandas' is several times slower at exact numbers.
"""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mcnn.data.files.cells import NUMERAL
from mcnn.data.files.source import Line

# "#1" may be a label. Excel writes "sep=;".
COMMENT = re.compile(r'^[ \t]*#([ \t#].*|)$|\A"?sep=."?$', re.MULTILINE)
_QUOTED = re.compile(r'"[^"]*"')
_NEWLINE, _QUOTE, _SPACE, _TAB, _COMMA = b'\n" \t,'


class Block(NamedTuple):
    cells: pa.Array  # row after row, without quotes or the spaces round them
    counts: np.ndarray  # of each row's cells
    lines: np.ndarray
    has_commas: bool

    def from_line(self, number: int) -> "Block":
        n_above = self.lines.searchsorted(number)
        cells = self.cells[int(self.counts[:n_above].sum()) :]
        return self._replace(cells=cells, counts=self.counts[n_above:], lines=self.lines[n_above:])


def split(lines: Line, delimiter: str) -> Block:
    """`lines` holds whole lines, with the number of the first."""
    text = lines.text
    if "#" in text or "sep=" in text[:5]:
        text = COMMENT.sub("", text)
    data = np.frombuffer(bytearray(text, "utf-8"), np.uint8)
    is_end = (data == _NEWLINE) | (data == ord(delimiter))
    ends = np.flatnonzero(is_end | (data == _TAB) if delimiter == " " else is_end)
    row_ends = np.flatnonzero(data[ends] == _NEWLINE) + 1
    numbers = lines.number + np.arange(len(row_ends))
    if '"' in text and (is_kept := _unquote(data, ends, lines)) is not None:
        is_row_end = is_kept[row_ends - 1]
        numbers = numbers[np.roll(is_row_end, 1)]
        ends, row_ends = ends[is_kept], is_kept.cumsum()[row_ends[is_row_end] - 1]
    data[ends] = _SPACE
    offsets = np.zeros(len(ends) + 1, np.int32)
    np.add(ends, 1, out=offsets[1:], casting="unsafe")
    cells = pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(data))
    cells = pc.ascii_trim_whitespace(cells)
    if delimiter == " ":
        is_cell = np.diff(offsets) > 1
        cells, row_ends = cells.filter(pa.array(is_cell)), is_cell.cumsum()[row_ends - 1]
    return Block(cells, np.diff(row_ends, prepend=0), numbers, bool((data == _COMMA).any()))


def find_delimiter(lines: list[str]) -> str:
    """Whichever leaves the most numbers. pandas' own guess takes decimal commas for it."""
    text = "\n".join(line[:500] for line in lines).replace(" %", "").replace("%", "")
    text = _QUOTED.sub(lambda cell: "0" if NUMERAL.fullmatch(cell[0][1:-1]) else "x", text)
    if len(marks := [mark for mark in "\t;|, " if mark in text]) < 2:
        return next(iter(marks), ",")
    cells = {m: text.split() if m == " " else text.replace("\n", m).split(m) for m in marks}
    counts = {m: sum(bool(NUMERAL.fullmatch(cell.strip())) for cell in cells[m]) for m in marks}
    best = max((mark for mark in marks if mark != " "), key=counts.__getitem__)
    # Spaces also part the words of a name such as "Set 1".
    is_spaced = " " in marks and counts[" "] > max(1.5 * counts[best], 0.3 * len(cells[" "]))
    return " " if is_spaced else best


def _unquote(data: np.ndarray, ends: np.ndarray, lines: Line) -> np.ndarray | None:
    """Blank the quotes round cells. Returns which ends lie outside them, or None if all do."""
    stops = ends - 1
    simple = np.flatnonzero(data[stops] == _QUOTE)
    starts, stops = np.where(simple, ends[simple - 1] + 1, 0), stops[simple]
    is_quote = data == _QUOTE
    if 2 * np.count_nonzero(is_quote[starts] & (starts < stops)) == np.count_nonzero(is_quote):
        data[starts] = data[stops] = _SPACE
        return None

    quotes = np.flatnonzero(is_quote)
    owners = ends.searchsorted(quotes)
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    lasts, cells = np.append(firsts[1:], len(quotes)) - 1, owners[firsts]
    starts, stops = np.append(0, ends + 1)[cells], ends[cells] - 1
    for places, step in (starts, 1), (stops, -1):
        while (is_blank := data[places] == _SPACE).any():
            places += step * is_blank
    opens, closes = quotes[firsts] == starts, quotes[lasts] == stops
    is_odd = (lasts - firsts) % 2 == 0
    is_kept, is_whole, opening = np.ones(len(ends), bool), opens & closes & ~is_odd, None
    for part in np.flatnonzero(is_odd).tolist():
        if opening is None:
            opening = part if opens[part] else None
        elif closes[part]:
            is_kept[cells[opening] : cells[part]], is_whole[opening:part] = False, False
            data[[starts[opening], stops[part]]], opening = _SPACE, None
        else:
            break
    if opening is not None:
        number = lines.number + int(np.sum(data[: starts[opening]] == _NEWLINE))
        raise lines._replace(number=number).error("a quote is not closed")
    data[starts[is_whole]] = data[stops[is_whole]] = _SPACE
    return is_kept
