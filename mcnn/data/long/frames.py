"""A long table's named columns, as numbers, times or text."""

import re
import unicodedata
import warnings
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mcnn.data.labels import is_numeral
from mcnn.data.values import as_number
from mcnn.errors import UserError

_CLOCK = re.compile(r"(\d+ days? )?\d+:\d\d(:\d\d)?([.,]\d+)?")
_DATE = re.compile(r"\d{4}[-/]\d\d?[-/]\d\d?([T ].*)?|\d\d?[-/.]\d\d?[-/.]\d{2,4}( .*)?")
_DAY = 86_400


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
        first = [str(cell).strip() for cell in self.cells.iloc[:20].dropna()]
        return any(_CLOCK.fullmatch(text) or _DATE.fullmatch(text) for text in first)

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
            moments = _moments(self)
            return (moments - moments.min()).dt.total_seconds().to_numpy()
        if self.cells.dtype.kind in "iufb":
            return self.cells.to_numpy(float, na_value=np.nan)
        found = list(map(_number, self.texts))
        if None in found:
            code = found.index(None)
            raise self.error(self.codes == code, f"holds {self.texts[code][:40]!r}, not a number")
        return np.array(found, float)[self.codes]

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
    clocks = [name for name, text in firsts.items() if _CLOCK.fullmatch(text)]
    if len(firsts) == 2 and len(clocks) == 1:  # Together they may be one time stamp.
        [day] = [columns[name] for name in firsts if name not in clocks]
        if not (day.numbers % _DAY).any():
            days = (
                pd.Series(np.array(day.texts, object)[day.codes], day.cells.index)
                .str.split()
                .str[0]
            )
            columns[clocks[0]] = Column(
                clocks[0], days + " " + columns[clocks[0]].cells.astype("string")
            )
    return columns


def _text(cell: Any) -> str:
    is_whole = isinstance(cell, float) and cell.is_integer()
    return str(int(cell)) if is_whole else unicodedata.normalize("NFC", str(cell).strip())


def _number(text: str) -> float | None:
    return as_number(text.replace(",", ".") if is_numeral(text) else text)


def _moments(column: Column) -> pd.Series:
    if column.cells.dtype.kind in "Mm":
        return column.cells
    texts = column.cells.astype("string").str.strip().replace("", None)
    first = texts.dropna().iloc[0]
    if _CLOCK.fullmatch(first):
        clock = texts.str.replace(",", ".")
        if first.count(":") == 1:  # 12:30.5 is minutes and seconds.
            clock = "0:" + clock if clock.str.contains(".", regex=False).any() else clock + ":00"
        times = pd.to_timedelta(clock, errors="coerce")
        is_early, is_late = times < pd.Timedelta(hours=6), times > pd.Timedelta(hours=18)
        if is_late.any() and (is_early | is_late).all():  # It ran past midnight.
            times += is_early * pd.Timedelta(days=1)
        readings = [times]
    elif first[:4].isdigit():
        readings = [pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")]
    else:
        with warnings.catch_warnings(action="ignore"):  # pandas warns of the reading that fails.
            options = {"format": "mixed"} if texts.str.len().nunique() > 1 else {}
            readings = [
                pd.to_datetime(texts, dayfirst=order, utc=True, errors="coerce", **options)
                for order in (True, False)
            ]
    whole = [times for times in readings if times.count() == texts.count()]
    if not whole:
        is_bad = (readings[0].isna() & texts.notna()).to_numpy()
        raise column.error(is_bad, f"holds {texts.iloc[is_bad.argmax()][:40]!r}, not a time")
    # Read with day and month swapped, a recording leaps about the year.
    return min(whole, key=lambda times: times.max() - times.min())
