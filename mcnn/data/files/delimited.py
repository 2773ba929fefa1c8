"""Delimited text, read a block at a time by the same rules at any size."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mcnn.data import limits
from mcnn.data.files.cells import NUMERAL, Words, find_mark, plain_numbers
from mcnn.data.files.column import Column, Places
from mcnn.data.files.frame import Frame, Row, column_names
from mcnn.data.files.source import File, Line
from mcnn.data.files.splitting import COMMENT, Block, find_delimiter, split
from mcnn.errors import UserError

_SAMPLED_LINES = 20
_MAX_JOINED = 2**24  # characters, after which an odd quote is a stray one
_N_THREADS = min(os.cpu_count() or 1, 4)


class _Part(NamedTuple):
    """A block's rows that are not blank."""

    block: Block
    mark: str
    values: np.ndarray  # (column, row)
    codes: np.ndarray  # into `words`, from 1
    words: pa.Array
    rows: tuple[np.ndarray, ...]  # each one's line, width and number of cells written


class Delimited:
    def __init__(self, file: File) -> None:
        self._file, self._texts = file, _whole_cells(file)
        first = next(self._texts, Line(file.source, 1))
        self._top = first.text[: 2**18].split("\n", 5 * _SAMPLED_LINES)
        lines = (line for line in self._top if line.strip() and not COMMENT.match(line))
        self.delimiter = find_delimiter(list(islice(lines, _SAMPLED_LINES)))
        self._first = split(first, self.delimiter)

    def rows(self, n_rows: int | None) -> list[Row]:
        """Those that are not blank. With `n_rows`, only the first."""
        rest = () if n_rows else (split(text, self.delimiter) for text in self._texts)
        rows = list(islice(chain.from_iterable(map(self._rows, [self._first, *rest])), n_rows))
        return self._commented_header(rows[0]) + rows if rows else rows

    def frame(
        self, first_line: int, header: list[str] | None, is_key: Callable[[str], bool]
    ) -> Frame:
        """Each block goes straight to its place in the columns, so the text is never held whole."""
        source, room, n_rows = self._file.source, self._file.count_lines(), 0
        values = defaultdict[int, np.ndarray](lambda: np.full(room, np.nan))
        codes = defaultdict[int, np.ndarray](lambda: np.zeros(room, np.int32))
        facts, words, n_words, mark = list[tuple[np.ndarray, ...]](), list[pa.Array](), 0, ""
        keys = cache(lambda width: np.array(list(map(is_key, column_names(header, width)))))

        def read(text: Line | None) -> _Part | None:
            block = split(text, self.delimiter) if text else self._first.from_line(first_line)
            if not len(block.cells):
                return None
            width = max(block.counts.max(), len(header or []))
            limits.check_values(source, room, width)
            return _part(
                block, keys(width), find_mark(block.cells, block.has_commas, self.delimiter)
            )

        for part in filter(None, chain([read(None)], _in_threads(read, self._texts))):
            if (part.mark or ".") != ((mark := mark or part.mark) or "."):
                part = _part(part.block, keys(len(part.values)), mark)
            rows = slice(n_rows, n_rows + part.values.shape[1])
            for place in np.flatnonzero(~np.isnan(part.values).all(axis=1)).tolist():
                values[place][rows] = part.values[place]
            for place in np.flatnonzero(part.codes.any(axis=1)).tolist():
                codes[place][rows] = part.codes[place] + n_words * (part.codes[place] > 0)
            facts.append(part.rows)
            words.append(part.words)
            n_rows, n_words = rows.stop, n_words + len(part.words)
        if not n_rows:
            raise UserError(f"{source}: no series found; it has no rows of values")

        lines, widths, n_written = map(np.concatenate, zip(*facts, strict=True))
        del facts, part
        pa.default_memory_pool().release_unused()
        places, table = Places([source], lines), Words(words, mark or ".")
        del words
        pa.default_memory_pool().release_unused()
        nothing = np.broadcast_to(np.nan, n_rows)
        columns = {
            name: Column(
                name,
                places,
                values.get(place, nothing)[:n_rows],
                codes[place][:n_rows] if place in codes else None,
                table,
            )
            for place, name in enumerate(column_names(header, max(widths.max(), len(header or []))))
        }
        is_short = n_written < len(columns)
        short_line = places.line(int(is_short.argmax())) if is_short.any() else None
        return Frame(columns, places, header, widths, short_line)

    def _rows(self, block: Block) -> Iterator[Row]:
        end = 0
        for n, number in zip(block.counts.tolist(), block.lines.tolist(), strict=True):
            cells = [cell.replace('""', '"') for cell in block.cells.slice(end, n).to_pylist()]
            end += n
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(Line(self._file.source, number), cells, n)

    def _commented_header(self, first: Row) -> list[Row]:
        """NumPy writes a header as the last comment."""
        above = [line for line in self._top[: first.line.number - 1] if line.strip()]
        if above and 2 * sum(map(bool, map(NUMERAL.fullmatch, first.cells))) > len(first.cells) > 2:
            names = Line(self._file.source, first.line.number - 1, above[-1].lstrip("# ") + "\n")
            with suppress(UserError):
                rows = self._rows(split(names, self.delimiter))
                return [row for row in rows if len(row.cells) == len(first.cells)]
        return []


def _whole_cells(file: File) -> Iterator[Line]:
    """Blocks of lines. A quoted cell may run on into the next."""
    blocks = file.blocks()
    for number, text in blocks:
        while '"' in text and text.count('"') % 2 and len(text) < _MAX_JOINED:
            if not (more := next(blocks, None)):
                break
            text += more[1]
        yield Line(file.source, number, text)


def _in_threads(work: Callable[[Line], Any], texts: Iterator[Line]) -> Iterator[Any]:
    """In order, and only a few ahead. NumPy and Arrow let other threads run."""
    with ThreadPoolExecutor(_N_THREADS) as pool:
        waiting = deque(pool.submit(work, text) for text in islice(texts, _N_THREADS))
        while waiting:
            waiting.extend(pool.submit(work, text) for text in islice(texts, 1))
            yield waiting.popleft().result()


def _part(block: Block, is_key: np.ndarray, mark: str) -> _Part:
    cells, counts, lines, _ = block
    exists = None if (counts == len(is_key)).all() else np.arange(len(is_key)) < counts[:, None]

    def by_column(flat: np.ndarray, empty: float) -> np.ndarray:
        if exists is None:
            return flat.reshape(len(counts), -1).T.copy()
        table = np.full(exists.shape, empty, flat.dtype)
        table[exists] = flat
        return table.T.copy()

    as_text = np.tile(is_key, len(counts))
    numbers, is_word = plain_numbers(
        cells, mark or ".", as_text if exists is None else as_text[exists.ravel()]
    )
    found, codes = (
        cells.filter(pa.array(is_word)).dictionary_encode(),
        np.zeros(len(cells), np.int32),
    )
    codes[is_word] = found.indices.to_numpy() + 1
    values, codes = by_column(numbers, np.nan), by_column(codes, 0)
    is_filled = ~np.isnan(values) | (codes > 0)
    widths = (is_filled * np.arange(1, len(is_key) + 1, dtype=np.int32)[:, None]).max(axis=0)
    kept: Any = slice(None) if widths.all() else widths > 0
    words = pc.replace_substring(found.dictionary, '""', '"')
    small = np.min_scalar_type(-len(is_key) - 1)
    rows = lines[kept].astype(np.int32), widths[kept].astype(small), counts[kept].astype(small)
    return _Part(block, mark, values[:, kept], codes[:, kept], words, rows)
