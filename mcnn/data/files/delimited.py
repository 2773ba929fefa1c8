"""Delimited text, read a block at a time by the same rules at any size.

NumPy finds the cells and Arrow reads them. Arrow's own CSV reader takes neither rows of unequal
length nor runs of spaces, and pandas' is several times slower at exact numbers.
"""

import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mcnn.data import limits
from mcnn.data.files.cells import MAYBE_THOUSANDS, NUMERAL, Words, cast, flags, to_numbers
from mcnn.data.files.column import Column, Places
from mcnn.data.files.frame import Frame, Row, column_names
from mcnn.data.files.source import File, Line
from mcnn.errors import UserError

# "#1" may be a label. Excel writes "sep=;".
_COMMENT = re.compile(r'^[ \t]*#([ \t#].*|)$|\A"?sep=."?$', re.MULTILINE)
_QUOTED = re.compile(r'"[^"]*"')
_NEWLINE, _QUOTE, _SPACE, _TAB, _ZERO = b'\n" \t0'
_EXACT_DIGITS = 15
_SAMPLED_LINES = 20


class _Block(NamedTuple):
    cells: pa.Array  # row after row, without quotes or the spaces round them
    counts: np.ndarray  # of each row's cells
    lines: np.ndarray


class Delimited:
    def __init__(self, file: File) -> None:
        self._file, self._texts = file, file.blocks()
        number, text = next(self._texts, (1, ""))
        self._top = text[: 2**18].split("\n", 5 * _SAMPLED_LINES)
        lines = [line for line in self._top if line.strip() and not _COMMENT.match(line)]
        self.delimiter = _find_delimiter(lines[:_SAMPLED_LINES])
        self._first = self._split(number, text)

    def rows(self, n_rows: int | None) -> list[Row]:
        """Those that are not blank. With `n_rows`, only the first."""
        blocks = [self._first] if n_rows else self._blocks()
        rows = list(islice(chain.from_iterable(map(self._rows, blocks)), n_rows))
        return self._commented_header(rows[0]) + rows if rows else rows

    def frame(
        self, first_line: int, header: list[str] | None, is_key: Callable[[str], bool]
    ) -> Frame:
        """Cells go straight to their place, and memory that none is written to is never taken."""
        source, room, n_rows = self._file.source, self._file.count_lines(), 0
        values, codes = np.empty((0, room)), np.zeros((0, room), np.int32)
        lines, widths, n_written = np.empty((3, room), np.int32)
        words, n_words, mark, is_key_column = list[pa.Array](), 1, "", np.zeros(0, bool)
        has_numbers: list[tuple[slice, np.ndarray]] = []
        for block in self._blocks():
            cells, counts, own_lines = _from_line(block, first_line)
            if not len(cells):
                continue
            if (width := max(counts.max(), len(header or []))) > len(values):
                limits.check_values(source, room, width)
                values, codes = (_widened(old, width, n_rows) for old in (values, codes))
                is_key_column = np.array(list(map(is_key, column_names(header, width))))
            exists = np.arange(len(values)) < counts[:, None]
            mark = mark or _find_mark(cells, self.delimiter)
            as_text = np.broadcast_to(is_key_column, exists.shape)[exists]
            numbers, is_word = _numbers(cells, mark or ".", as_text)
            found = cells.filter(is_word).dictionary_encode()
            own_values, own_codes = np.full(exists.shape, np.nan), np.zeros(exists.shape, np.int32)
            own_values[exists], cell_codes = numbers, np.zeros(len(cells), np.int32)
            cell_codes[is_word] = found.indices.to_numpy() + n_words
            own_codes[exists], n_words = cell_codes, n_words + len(found.dictionary)
            words.append(pc.replace_substring(found.dictionary, '""', '"'))

            is_number, is_word = ~np.isnan(own_values), own_codes > 0
            is_filled = is_number | is_word
            kept = is_filled.any(axis=1)
            rows, n_rows = slice(n_rows, n_rows + kept.sum()), n_rows + kept.sum()
            has_numbers.append((rows, np.flatnonzero(is_number.any(axis=0))))
            values[has_numbers[-1][1], rows] = own_values[kept].T[has_numbers[-1][1]]
            worded = is_word.any(axis=0)
            codes[worded, rows] = own_codes[kept].T[worded]
            lines[rows], n_written[rows] = own_lines[kept], counts[kept]
            widths[rows] = (len(values) - is_filled[:, ::-1].argmax(axis=1))[kept]
        if not n_rows:
            raise UserError(f"{source}: no series found; it has no rows of values")

        numeric = np.unique(np.concatenate([columns for _, columns in has_numbers]))
        for rows, columns in has_numbers:
            values[np.setdiff1d(numeric, columns, assume_unique=True), rows] = np.nan
        places, table = Places([source], lines[:n_rows]), Words(words, mark or ".")
        names = column_names(header, max(widths[:n_rows].max(), len(header or [])))
        numbers_in = dict(zip(numeric.tolist(), (values[c, :n_rows] for c in numeric), strict=True))
        nothing, worded = np.broadcast_to(np.nan, n_rows), codes[:, :n_rows].any(axis=1)
        frame = {
            name: Column(
                name,
                places,
                numbers_in.get(c, nothing),
                codes[c, :n_rows] if worded[c] else None,
                table,
            )
            for c, name in enumerate(names)
        }
        return Frame(frame, places, header, widths[:n_rows], n_written[:n_rows])

    def _blocks(self) -> Iterator[_Block]:
        yield self._first
        yield from (self._split(*text) for text in self._texts)

    def _split(self, number: int, text: str) -> _Block:
        """A quoted cell may run on into the next block."""
        block = _split(number, text, self.delimiter)
        if isinstance(block, int) and (more := next(self._texts, None)):
            block = _split(number, text + more[1], self.delimiter)
        if isinstance(block, int):
            raise Line(self._file.source, block).error("a quote is not closed")
        return block

    def _rows(self, block: _Block) -> Iterator[Row]:
        for end, n, number in zip(block.counts.cumsum(), block.counts, block.lines, strict=True):
            cells = [cell.replace('""', '"') for cell in block.cells[end - n : end].to_pylist()]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(Line(self._file.source, int(number)), cells, int(n))

    def _commented_header(self, first: Row) -> list[Row]:
        """NumPy writes a header as the last comment."""
        above = [line for line in self._top[: first.line.number - 1] if line.strip()]
        are_numbers = 2 * sum(map(bool, map(NUMERAL.fullmatch, first.cells))) > len(first.cells) > 2
        if not (above and are_numbers):
            return []
        block = _split(first.line.number - 1, above[-1].lstrip("# ") + "\n", self.delimiter)
        rows = [] if isinstance(block, int) else self._rows(block)
        return [row for row in rows if len(row.cells) == len(first.cells)]


def _split(number: int, text: str, delimiter: str) -> _Block | int:
    """The cells of whole lines, or the line of a quote that is not closed."""
    if "#" in text or number == 1:
        text = _COMMENT.sub("", text)
    data = np.frombuffer(bytearray(text.encode()), np.uint8)
    is_end = (data == _NEWLINE) | (data == ord(delimiter))
    ends = np.flatnonzero(is_end | (data == _TAB) if delimiter == " " else is_end)
    breaks = ends[data[ends] == _NEWLINE]
    if '"' in text:
        ends, unclosed = _unquote(data, ends)
        if unclosed is not None:
            return number + int(breaks.searchsorted(unclosed))
    row_ends = np.flatnonzero(data[ends] == _NEWLINE) + 1
    data[ends] = _SPACE
    offsets = np.append(0, ends + 1).astype(np.int32)
    cells = pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(data))
    cells = pc.ascii_trim_whitespace(cells)
    lines = number + breaks.searchsorted(offsets[np.append(0, row_ends)[:-1]])
    if delimiter == " ":
        is_cell = np.diff(offsets) > 1
        cells, row_ends = cells.filter(is_cell), is_cell.cumsum()[row_ends - 1]
    return _Block(cells, np.diff(row_ends, prepend=0), lines)


def _unquote(data: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, int | None]:
    """Blank the quotes round cells. Returns the ends outside them, and any quote left open."""
    quotes = np.flatnonzero(data == _QUOTE)
    owners = ends.searchsorted(quotes)
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    lasts, cells = np.append(firsts[1:], len(quotes)) - 1, owners[firsts]
    starts, stops = np.append(0, ends + 1)[cells], ends[cells] - 1
    for places, step in (starts, 1), (stops, -1):
        while (is_blank := data[places] == _SPACE).any():
            places += step * is_blank
    opens, closes = quotes[firsts] == starts, quotes[lasts] == stops
    is_odd = (lasts - firsts) % 2 == 0
    is_kept, opening = np.ones(len(ends), bool), None
    is_whole = opens & closes & ~is_odd
    for part in np.flatnonzero(is_odd).tolist():
        if opening is None:
            opening = part if opens[part] else None
        elif closes[part]:
            is_kept[cells[opening] : cells[part]], is_whole[opening:part] = False, False
            data[[starts[opening], stops[part]]], opening = _SPACE, None
        else:
            break
    data[starts[is_whole]] = data[stops[is_whole]] = _SPACE
    return ends[is_kept], None if opening is None else int(starts[opening])


def _from_line(block: _Block, first_line: int) -> _Block:
    n_above = block.lines.searchsorted(first_line)
    cells = block.cells[int(block.counts[:n_above].sum()) :]
    return _Block(cells, block.counts[n_above:], block.lines[n_above:])


def _widened(old: np.ndarray, width: int, n_rows: int) -> np.ndarray:
    new = np.zeros((width, old.shape[1]), old.dtype)
    new[: len(old), :n_rows] = old[:, :n_rows]
    return new


def _numbers(cells: pa.Array, mark: str, as_text: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's number, and whether it is kept as a word. So are digits that a number loses."""
    _, offsets, text = cells.buffers()
    offsets = np.frombuffer(offsets, np.int32)[cells.offset :][: len(cells) + 1]
    lengths = np.diff(offsets)
    is_plain = pc.binary_length(pc.ascii_ltrim(cells, f"0123456789+-eE{mark}")).to_numpy() == 0
    is_plain &= (lengths > 0) & ~as_text
    if is_plain.any():
        is_padded = np.frombuffer(text, np.uint8).take(offsets[:-1], mode="clip") == _ZERO
        is_code = (is_padded & (lengths > 1)) | (lengths > _EXACT_DIGITS)
        is_plain &= ~(is_code & flags(pc.ascii_is_decimal(cells)))
    plain = pa.StringArray.from_buffers(
        len(cells), pa.py_buffer(offsets), text, pa.array(is_plain).buffers()[1]
    )
    try:
        numbers = cast(plain, mark)
    except pa.ArrowInvalid:  # such as a date
        numbers = to_numbers(plain, mark)
    return numbers, np.isnan(numbers) & (lengths > 0)


def _find_mark(cells: pa.Array, delimiter: str) -> str:
    """The decimal mark, or "" if these cells have none. 1,234 alone may be a thousand."""
    commas, points = (flags(pc.match_substring(cells, mark)) for mark in ",.")
    if not commas.any():
        return "." * bool(points.any())
    with_comma, with_point = (
        [cell for cell in cells.filter(has)[:2000].to_pylist() if NUMERAL.fullmatch(cell)]
        for has in (commas, points)
    )
    # Spreadsheets turn to semicolons exactly where the comma is the decimal mark.
    is_clear = delimiter == ";" or not all(map(MAYBE_THOUSANDS.fullmatch, with_comma))
    return "," if is_clear and len(with_comma) > len(with_point) else "." * bool(with_point)


def _find_delimiter(lines: list[str]) -> str:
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
