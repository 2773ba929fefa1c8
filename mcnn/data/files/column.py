"""A table's column. Each view of its cells is worked out once, since there may be millions."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from mcnn.data.files.cells import MISSING, NO_WORDS, Words, is_numeral, to_numbers
from mcnn.data.files.source import Line
from mcnn.errors import UserError

# One number, and the text before and after it. The hyphen of "frame-7" is no sign.
_AFFIXED = re.compile(
    r"(\D*?)\s*((?<!\w)[+-])?(\d(?:[\d.,']*\d)?(?:[eE][+-]?\d+)?)\s*((?:[^\d.:/-]\S*)?)"
)
_SAMPLED_CELLS = 500
_FIRST_ROWS = 1000


class Places(NamedTuple):
    """Where each row came from."""

    sources: Sequence[str]
    lines: np.ndarray
    files: np.ndarray | None = None  # indices into `sources`, if there are several
    unit: str = "line"

    def line(self, row: int) -> Line:
        source = self.sources[0 if self.files is None else self.files[row]]
        return Line(source, int(self.lines[row]), unit=self.unit)

    def take(self, rows: Any) -> "Places":
        files = None if self.files is None else self.files[rows]
        return self._replace(lines=self.lines[rows], files=files)


@dataclass(eq=False)
class Column:
    name: str
    places: Places
    values: np.ndarray  # numbers, dates or durations; NaN where a cell is empty or one of `words`
    codes: np.ndarray | None = None  # into `words`, with 0 for no word
    words: Words = NO_WORDS

    @classmethod
    def of(cls, name: str, places: Places, cells: pd.Series) -> "Column":
        """From cells that have types already."""
        if cells.dtype == object:
            is_dates = pd.api.types.infer_dtype(cells) in ("date", "datetime")
            cells = pd.to_datetime(cells, utc=True) if is_dates else cells.infer_objects()
        if cells.dtype.kind == "M":
            cells = pd.to_datetime(cells, utc=True).dt.tz_localize(None)
        if cells.dtype.kind in "Mm" or (cells.dtype.kind == "i" and not cells.hasnans):
            return cls(name, places, cells.to_numpy(np.int64 if cells.dtype.kind == "i" else None))
        if cells.dtype.kind in "iuf":
            return cls(name, places, cells.to_numpy(float, na_value=np.nan))
        try:
            codes, distinct = pd.factorize(cells)
        except TypeError:
            raise UserError(f"column {name!r} holds a whole series in each cell") from None
        numbers = [cell if type(cell) in (int, float) else np.nan for cell in distinct.tolist()]
        values = np.array([*numbers, np.nan])[codes]
        texts = pa.array([str(cell).strip() for cell in distinct], pa.string())
        return cls(name, places, values, np.where(np.isnan(values), codes + 1, 0), Words([texts]))

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Any) -> "Column":
        codes = None if self.codes is None else self.codes[rows]
        return replace(self, places=self.places.take(rows), values=self.values[rows], codes=codes)

    def error(self, is_bad: np.ndarray, cause: str) -> UserError:
        """For the first bad row. `{}` stands for its cell."""
        row = int(is_bad.argmax())
        cell = repr(self.take([row]).written()[0].item()[:40])
        return self.places.line(row).error(f"column {self.name!r} {cause.replace('{}', cell)}")

    @property
    def is_typed_time(self) -> bool:
        return self.values.dtype.kind in "Mm"

    @cached_property
    def numbers(self) -> np.ndarray:
        """NaN for a cell that is none."""
        if self.is_typed_time or self.is_text:
            return np.broadcast_to(np.nan, len(self))
        if self.codes is None:
            return self.values.astype(float, copy=False)
        return np.where(self.codes, self.words.numbers[self.codes], self.values)

    def measured(self) -> np.ndarray:
        """Its numbers, without any unit that they share. Raises at a cell that is none."""
        numbers, words = self.numbers, self.words
        if self.is_typed_time:
            raise self.error(self.values == self.values, "holds {}, not a number")
        if self.codes is not None and words.is_unread[self.codes].any():
            used, places = np.unique(self.codes, return_inverse=True)
            bare = pa.array(list(map(self._bare, words.texts.take(used).to_pylist())))
            numbers = np.where(self.codes, to_numbers(bare, words.mark)[places], self.values)
            if (is_bad := np.isnan(numbers) & words.is_unread[self.codes]).any():
                hint = "; use one decimal mark and no thousands separators"
                code = self.codes[is_bad.argmax()]
                is_number = words.is_misspelt[code] and "#" not in words.texts[code].as_py()
                raise self.error(is_bad, "holds {}, not a number" + hint * bool(is_number))
        if (is_bad := np.isinf(numbers)).any():
            raise self.error(is_bad, "is infinite; write NaN for a missing value")
        return numbers

    def _bare(self, text: str) -> str:
        match = _AFFIXED.fullmatch(text)
        return (match[2] or "") + match[3] if match and match.group(1, 4) == self.affixes else text

    @cached_property
    def sample(self) -> list[str]:
        """Some words, from all over the column."""
        codes = np.arange(0) if self.codes is None else self.codes[self.codes > 0]
        # At random, since a stride could meet every recording at the same time.
        rng, size = np.random.default_rng(0), min(len(codes), _SAMPLED_CELLS)
        texts = self.words.texts.take(
            codes[np.sort(rng.choice(len(codes), size, False))]
        ).to_pylist()
        return [text for text in dict.fromkeys(texts) if text.lower() not in MISSING]

    @cached_property
    def affixes(self) -> tuple[str, str] | None:
        """The text before and after the number in nearly every cell, as in "0.5 g" or "day 3"."""
        matches = map(_AFFIXED.fullmatch, self.sample if self.is_text else [])
        found = Counter((match[1], match[4]) for match in matches if match)
        return next((pair for pair, n in found.items() if n >= 0.9 * len(self.sample)), None)

    @cached_property
    def is_text(self) -> bool:
        """Mostly. A few words are slips among numbers."""
        if self.codes is None or not self.words.is_unread.any():
            return False
        n_words = (self.words.is_unread & ~self.words.is_misspelt)[self.codes].sum()
        is_numeral = self.words.is_misspelt | ~np.isnan(self.words.numbers)
        n_numbers = is_numeral[self.codes].sum() + np.isfinite(self.values).sum()
        return bool(n_words and n_words >= n_numbers)

    @cached_property
    def is_empty(self) -> bool:
        has_words = self.codes is not None and self.codes.any()
        return not has_words and bool(np.isnan(self.values).all())

    @cached_property
    def has_fractions(self) -> bool:
        """In most rows, as measurements have."""
        known = self.numbers[:: 1 + len(self) // _FIRST_ROWS]
        known = known[np.isfinite(known)]
        return bool(2 * np.count_nonzero(known % 1) > len(known))

    @cached_property
    def is_discrete(self) -> bool:
        """Text or whole numbers."""
        if self.is_text or self.is_typed_time or self.is_empty:
            return self.is_text
        if self.codes is not None and self.words.is_misspelt[self.codes].any():
            return False
        return not any((np.floor(n) < n).any() for n in (self.numbers[:_FIRST_ROWS], self.numbers))

    @cached_property
    def distinct(self) -> tuple[np.ndarray, list[str]]:
        """Each row's place among the different cells, and those as text."""
        codes = np.zeros(len(self), np.int8) if self.codes is None else self.codes
        is_used = np.zeros(codes.max(initial=0) + 1, bool)
        is_used[codes] = True
        words = self.words.texts.take(np.flatnonzero(is_used[1:]) + 1).dictionary_encode()
        own, values = pd.factorize(
            self.values if self.codes is None else self.values[codes == 0], use_na_sentinel=False
        )
        texts = [unicodedata.normalize("NFC", word) for word in words.dictionary.to_pylist()]
        merged, kept = pd.factorize(np.array(texts + list(map(_text, pd.Index(values))), object))
        table = np.zeros(len(is_used), np.min_scalar_type(-len(kept) - 1))
        table[1:][is_used[1:]] = merged[words.indices.to_numpy()]
        places = table[codes]
        places[codes == 0] = merged[len(texts) :].astype(places.dtype)[own]
        return places, kept.tolist()

    @cached_property
    def n_distinct(self) -> int:
        return len(pd.unique(self.values) if self.codes is None else self.distinct[1])

    def written(self) -> np.ndarray:
        places, texts = self.distinct
        return np.array(texts, str)[places]

    @property
    def has_some_numbers(self) -> bool:
        n_numerals = np.isfinite(self.values).sum() + sum(map(is_numeral, self.sample))
        return bool(n_numerals >= max(10, len(self) / 5))


def _text(value: Any) -> str:
    if pd.isna(value):
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
