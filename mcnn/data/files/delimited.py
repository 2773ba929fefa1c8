"""Delimited text, read a block at a time by the same rules at any size."""

import os
from collections import deque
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
_N_THREADS = min(os.cpu_count() or 1, 4)


class _Part(NamedTuple):
    """A block's rows that are not blank."""

    block: Block
    mark: str
    values: np.ndarray  # (column, row)
    codes: np.ndarray  # into `words`, from 1
    words: pa.Array
    rows: np.ndarray  # (line, width, number of cells written) of each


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
        """Cells go straight to their place, and memory that none is written to is never taken."""
        source, room, n_rows = self._file.source, self._file.count_lines(), 0
        values, codes = np.empty((0, room)), np.zeros((0, room), np.int32)
        lines, widths, n_written = facts = [np.empty(room, np.int32) for _ in range(3)]
        words, mark, has_numbers, has_words = [pa.array([""])], "", list[bool](), list[bool]()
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

        n_words = 0
        for part in filter(None, chain([read(None)], _in_threads(read, self._texts))):
            if (part.mark or ".") != ((mark := mark or part.mark) or "."):
                part = _part(part.block, keys(len(part.values)), mark)
            if (n_new := len(part.values) - len(values)) > 0:
                values, codes = (_widened(old, n_new, n_rows) for old in (values, codes))
                has_numbers, has_words = has_numbers + [False] * n_new, has_words + [False] * n_new
            rows = slice(n_rows, n_rows + part.values.shape[1])
            is_numeric = np.flatnonzero(~np.isnan(part.values).all(axis=1))
            for column in is_numeric.tolist():
                if not has_numbers[column]:
                    has_numbers[column], values[column, :n_rows] = True, np.nan
            values[has_numbers, rows] = np.nan
            values[is_numeric, rows] = part.values[is_numeric]
            for column in np.flatnonzero(part.codes.any(axis=1)).tolist():
                has_words[column], own = True, part.codes[column]
                codes[column, rows] = own + n_words * (own > 0)
            for whole, own in zip(facts, part.rows, strict=True):
                whole[rows] = own
            words.append(part.words)
            n_rows, n_words = rows.stop, n_words + len(part.words)
        if not n_rows:
            raise UserError(f"{source}: no series found; it has no rows of values")

        places, table = Places([source], lines[:n_rows]), Words(words[1:], mark or ".")
        names = column_names(header, max(widths[:n_rows].max(), len(header or [])))
        nothing = np.broadcast_to(np.nan, n_rows)
        columns = {
            name: Column(
                name,
                places,
                values[place, :n_rows] if has_numbers[place] else nothing,
                codes[place, :n_rows] if has_words[place] else None,
                table,
            )
            for place, name in enumerate(names)
        }
        small = np.min_scalar_type(-len(values) - 1)
        return Frame(
            columns, places, header, *(n[:n_rows].astype(small) for n in (widths, n_written))
        )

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
        for _ in range(8):
            if text.count('"') % 2:
                text += next(blocks, (0, ""))[1]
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
    found, codes = cells.filter(is_word).dictionary_encode(), np.zeros(len(cells), np.int32)
    codes[is_word] = found.indices.to_numpy() + 1
    values, codes = by_column(numbers, np.nan), by_column(codes, 0)
    is_filled = ~np.isnan(values) | (codes > 0)
    widths = (is_filled * np.arange(1, len(is_key) + 1, dtype=np.int32)[:, None]).max(axis=0)
    kept: Any = slice(None) if widths.all() else widths > 0
    words = pc.replace_substring(found.dictionary, '""', '"')
    rows = np.stack([lines, widths, counts])[:, kept]
    return _Part(block, mark, values[:, kept], codes[:, kept], words, rows)


def _widened(old: np.ndarray, n_new: int, n_rows: int) -> np.ndarray:
    new = np.zeros((len(old) + n_new, old.shape[1]), old.dtype)
    new[: len(old), :n_rows] = old[:, :n_rows]
    return new
