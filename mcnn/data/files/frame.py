"""Any file's cells as named columns, with the line that each row came from."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa

from mcnn.data import limits
from mcnn.data.files.cells import Words
from mcnn.data.files.column import Column, Places
from mcnn.data.files.source import Line
from mcnn.errors import UserError

LAST = "last"


class Row(NamedTuple):
    line: Line
    cells: list[str]  # without the empty ones at its end
    n_written: int  # with them


class Sheet(Protocol):
    """Rows of cells, of which the first may be titles or a header."""

    def rows(self, n_rows: int | None) -> list[Row]: ...

    def frame(
        self, first_line: int, header: list[str] | None, is_key: Callable[[str], bool]
    ) -> "Frame":
        """The rows from `first_line` on. A key's cells stay as written: 1.10 is not 1.1."""


@dataclass(eq=False)
class Frame:
    columns: dict[str, Column]
    places: Places
    header: list[str] | None = None  # as written
    widths: np.ndarray | None = None  # up to each row's last filled cell, if rows can differ
    short_line: Line | None = None  # the first that lacks cells, even empty ones
    series: np.ndarray | None = None  # if the format says what they are; `columns` lie beside them
    fields: Collection[str] = ()  # the columns that come from the files' paths
    declared: dict[str, Any] = field(default_factory=dict)  # keys that the format settles
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.places.lines)

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def release(self) -> None:
        self.columns.clear()
        pa.default_memory_pool().release_unused()

    def take(self, rows: np.ndarray) -> "Frame":
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return Frame(columns, self.places.take(rows), self.header, fields=self.fields)

    def with_last_cells_apart(self) -> "Frame":
        """Each row's last cell moves to a column called "last"."""
        *columns, last = [c for name, c in self.columns.items() if name not in self.fields]
        columns.append(replace(last, name=LAST))
        if self.widths is not None and np.ptp(self.widths):
            nothing, ends = np.zeros(len(self), int), (self.widths - 1, np.arange(len(self)))
            values = np.array([column.values for column in columns])
            codes = np.array([nothing if c.codes is None else c.codes for c in columns])
            for cells, empty in (values, np.nan), (codes, 0):
                cells[ends], cells[-1] = empty, cells[ends]
            parts = zip(columns, values, codes, strict=True)
            columns = [replace(column, values=v, codes=c) for column, v, c in parts]
        fields = {name: self[name] for name in self.fields}
        return replace(self, columns={column.name: column for column in columns} | fields)


def column_names(header: Sequence[str] | None, width: int) -> list[str]:
    """A column with no name is called by its number, from 1. A second "x" is "x (2)"."""
    written = [*(header or []), *[""] * (width - len(header or []))]
    names: dict[str, None] = {}
    own = set(written)
    for place, name in enumerate(written):
        stem = name or str(place + 1)
        if stem in names or (stem in own and not name):
            stem = stem if name else f"column {stem}"
            forms = chain([stem], (f"{stem} ({n})" for n in count(2)))
            stem = next(new for new in forms if new not in names)
        names[stem] = None
    return list(names)


def frame_of(table: pd.DataFrame, source: str, has_header: bool = True, lines: Any = None) -> Frame:
    """From cells that have types already."""
    limits.check_values(source, *table.shape)
    places = Places([source], np.arange(len(table)) + 1 if lines is None else lines, unit="row")
    header = [str(name).strip() for name in table.columns] if has_header else None
    names = column_names(header, table.shape[1])
    cells = (column for _, column in table.items())
    return Frame(
        {name: Column.of(name, places, c) for name, c in zip(names, cells, strict=True)},
        places,
        header,
    )


def stacked(frames: Sequence[Frame]) -> Frame:
    """One below another, with columns matched by name. A file that lacks one has it empty."""
    first, sizes = frames[0], [len(frame) for frame in frames]
    if len(frames) == 1:
        return first
    for frame in frames:
        if frame.series is not None:
            raise frame.places.line(0).error(
                "it holds many series, where one recording is expected"
            )
        if bool(frame.header) != bool(first.header):
            has = "a" if frame.header else "no"
            raise frame.places.line(0).error(
                f"it has {has} header, unlike {first.places.sources[0]}"
            )
    names = list(dict.fromkeys(name for frame in frames for name in frame.columns))
    limits.check_values(first.places.sources[0], sum(sizes), len(names))
    places = Places(
        [frame.places.sources[0] for frame in frames],
        np.concatenate([frame.places.lines for frame in frames]),
        np.repeat(np.arange(len(frames), dtype=np.int32), sizes),
        first.places.unit,
    )
    worded = (c for frame in frames for c in frame.columns.values() if c.codes is not None)
    own_words = list(dict.fromkeys(column.words for column in worded))
    words = Words([each.texts for each in own_words], own_words[0].mark if own_words else ".")
    offsets = dict(zip(own_words, np.cumsum([1, *(len(w.texts) for w in own_words)]), strict=False))
    spans = list(map(slice, np.cumsum(sizes) - sizes, np.cumsum(sizes)))

    def joined(name: str) -> Column:
        parts = [(s, f[name]) for s, f in zip(spans, frames, strict=True) if name in f.columns]
        kinds = {part.values.dtype for _, part in parts}
        if len(kinds) > 1 and len({part.is_typed_time for _, part in parts}) > 1:
            raise UserError(f"column {name!r} holds dates in some files only; use one format")
        is_whole = kinds == {np.dtype(np.int64)} and len(parts) == len(frames)
        kind = np.result_type(*kinds) if is_whole or parts[0][1].is_typed_time else float
        values, codes = np.full(sum(sizes), 0 if is_whole else None, kind), None
        for span, part in parts:
            values[span] = part.values
            if part.codes is not None:
                codes = np.zeros(len(values), np.int32) if codes is None else codes
                codes[span] = np.where(part.codes, part.codes + offsets[part.words], 0)
        return Column(name, places, values, codes, words)

    whole = Frame({name: joined(name) for name in names}, places, first.header)
    if not first.header and all(frame.widths is not None for frame in frames):
        whole.widths = np.concatenate([np.asarray(frame.widths) for frame in frames])
    short_line = next(filter(None, (frame.short_line for frame in frames)), None)
    return replace(whole, declared=first.declared, short_line=short_line)
