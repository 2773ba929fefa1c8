"""A long table's named columns, as numbers, times or text."""

import re
import unicodedata
from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mcnn.data import times
from mcnn.data.labels import is_numeral
from mcnn.data.long.detection import TIME_NAME
from mcnn.data.tables import MAYBE_THOUSANDS
from mcnn.data.values import as_number
from mcnn.errors import UserError

_CALENDAR_NAME = re.compile(rf"{TIME_NAME.pattern}|day|month|quarter|period")
# One number, and the text before and after it. The hyphen of "frame-7" is no sign.
_AFFIXED = re.compile(
    r"(\D*?)\s*((?<!\w)[+-])?(\d(?:[\d.,']*\d)?(?:[eE][+-]?\d+)?)\s*((?:[^\d.:/-]\S*)?)"
)
_SAMPLED_CELLS = 2000
_MIN_NUMBERS = 10


class Column:
    """Each view of the cells is worked out when first asked for, since there may be millions."""

    def __init__(self, name: str, cells: pd.Series) -> None:
        self.name, self.cells = name, cells

    @cached_property
    def _factors(self) -> tuple[np.ndarray, list[str]]:
        codes, values = pd.factorize(self.cells, use_na_sentinel=False)
        texts = ["" if pd.isna(value) else _text(value) for value in values]
        merged, distinct = pd.factorize(np.array(texts, object))
        return merged.astype(np.int32)[codes], distinct.tolist()

    @property
    def codes(self) -> np.ndarray:
        return self._factors[0]

    @property
    def texts(self) -> list[str]:
        """Of each code."""
        return self._factors[1]

    @cached_property
    def is_time(self) -> bool:
        if self.cells.dtype.kind in "Mmiufb":
            return self.cells.dtype.kind in "Mm"
        first = self._sample[:20]
        if any(times.CLOCK.fullmatch(text) or times.DATE.fullmatch(text) for text in first):
            return True
        # "2026-03" or "3 May" could be anything under another name.
        if not (first and _CALENDAR_NAME.fullmatch(self.name.lower())) or self.affixes:
            return False
        has_digits = all(re.search(r"\d", text) for text in first)
        return has_digits and bool(times.read_moments(pd.Series(first)).notna().all())

    @cached_property
    def affixes(self) -> tuple[str, str] | None:
        """The text before and after the number in nearly every cell, as in "0.5 g" or "day 3"."""
        filled = [text for text in self._sample if as_number(text) is None or is_numeral(text)]
        found = Counter(
            (match[1], match[4]) for text in filled if (match := _AFFIXED.fullmatch(text))
        )
        return next((pair for pair, n in found.items() if n >= 0.9 * len(filled)), None)

    @cached_property
    def has_some_numbers(self) -> bool:
        return sum(map(is_numeral, self._sample)) >= max(_MIN_NUMBERS, len(self._sample) / 5)

    @cached_property
    def period(self) -> int | None:
        return times.period_of(self._sample[0]) if self.is_time else None

    @cached_property
    def _sample(self) -> list[str]:
        """Distinct cells, from all over the column."""
        rows = np.flatnonzero(self.cells.notna())
        # At random, since a stride could meet every recording at the same time.
        rows = np.random.default_rng(0).choice(rows, min(len(rows), _SAMPLED_CELLS), replace=False)
        return list(filter(None, map(_text, self.cells.iloc[np.sort(rows)].unique())))

    @cached_property
    def is_text(self) -> bool:
        """Mostly. A few words are slips among numbers."""
        if self.cells.dtype.kind in "iufb" or self.is_time:
            return False
        words = np.array([_number(text) is None for text in self.texts])[self.codes]
        filled = np.array(list(map(bool, self.texts)))[self.codes]
        return bool(words.any() and 2 * words.sum() >= filled.sum())

    @cached_property
    def is_discrete(self) -> bool:
        """Text or whole numbers, and not all missing."""
        if self.is_text or self.is_time:
            return self.is_text
        whole = (not (np.nan_to_num(part) % 1).any() for part in (self.numbers[:999], self.numbers))
        return all(whole) and not np.isnan(self.numbers).all()

    @cached_property
    def numbers(self) -> np.ndarray:
        """Times are seconds since the column's first."""
        if self.is_time:
            return times.seconds(self._moments())
        if self.cells.dtype.kind in "iufb":
            return self.cells.to_numpy(float, na_value=np.nan)
        texts = list(map(self._bare, self.texts)) if self.is_text else self.texts
        found = list(map(_number, texts))
        if None in found:
            raise self._holds(found.index(None), "not a number")
        commas = [code for code, text in enumerate(texts) if "," in text]
        may_group = commas and all(MAYBE_THOUSANDS.fullmatch(texts[code]) for code in commas)
        if may_group and any(text.lstrip("+-").isdigit() for text in texts):
            raise self._holds(commas[0], "whose comma may mark decimals or thousands,")
        return np.array(found, float)[self.codes]

    def _bare(self, text: str) -> str:
        match = _AFFIXED.fullmatch(text)
        return (match[2] or "") + match[3] if match and match.group(1, 4) == self.affixes else text

    def _moments(self) -> pd.Series:
        if self.cells.dtype.kind in "Mm":
            return self.cells
        texts = self.cells.astype("string").str.strip().replace("", None)
        moments = times.read_moments(texts)
        if (is_bad := (moments.isna() & texts.notna()).to_numpy()).any():
            raise self.error(is_bad, f"holds {texts.iloc[is_bad.argmax()][:40]!r}, not a time")
        return moments

    def _holds(self, code: int, cause: str) -> UserError:
        return self.error(self.codes == code, f"holds {self.texts[code][:40]!r}, {cause}")

    @cached_property
    def elapsed(self) -> np.ndarray:
        """As a clock. Nanoseconds since 1970 are beyond a float's whole numbers."""
        is_whole = self.cells.dtype.kind == "i"
        return (self.cells - self.cells.min()).to_numpy(float) if is_whole else self.numbers

    def written(self, rows: np.ndarray) -> np.ndarray:
        return np.array([_text(cell) for cell in self.cells.iloc[rows]], str)

    def check_filled(self) -> None:
        if "" in self.texts:
            raise self.error(self.codes == self.texts.index(""), "is empty")

    def error(self, is_bad: np.ndarray, cause: str) -> UserError:
        return UserError(f"column {self.name!r} {cause} in data row {int(is_bad.argmax()) + 1}")


def named_columns(frame: pd.DataFrame, header: list[str]) -> dict[str, Column]:
    """Without empty ones. A column with no name is called by its number, from 1."""
    names = [name or str(place + 1) for place, name in enumerate(header)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise UserError(f"two columns are called {twice[0]!r}")
    cells = (frame.iloc[:, place] for place in range(frame.shape[1]))
    columns = {n: Column(n, c) for n, c in zip(names, cells, strict=False) if c.notna().any()}
    firsts = {n: str(c.cells.dropna().iloc[0]).strip() for n, c in columns.items() if c.is_time}
    clocks = [name for name, text in firsts.items() if times.CLOCK.fullmatch(text)]
    if len(firsts) == 2 and len(clocks) == 1:  # Together they may be one time stamp.
        [day] = [columns[name] for name in firsts if name not in clocks]
        if not (day.numbers % times.DAY).any():
            dates = np.array([re.sub(r" \d+:.*", "", text) for text in day.texts], object)
            days = pd.Series(dates[day.codes], day.cells.index)
            columns[clocks[0]] = Column(
                clocks[0], days + " " + columns[clocks[0]].cells.astype("string")
            )
    return columns


def _text(cell: Any) -> str:
    is_whole = isinstance(cell, float) and cell.is_integer()
    return str(int(cell)) if is_whole else unicodedata.normalize("NFC", str(cell).strip())


def _number(text: str) -> float | None:
    return as_number(text.replace(",", ".") if is_numeral(text) else text)
