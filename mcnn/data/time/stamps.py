"""Times as people write them: dates, times of day, and dates packed into whole numbers."""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from mcnn.data.files.column import Column

DAY = 86_400
_HOUR = 3600
CLOCK = re.compile(r"(\d+ days? )?\d+:\d\d(:\d\d)?([.,]\d+|:\d{3})?( ?[AaPp][Mm])?")
DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?([T ].*)?|\d\d?[-/.]\d\d?[-/.]\d{2,4}( .*)?")
_MONTH_AND_YEAR = r"[A-Za-z]{3}-\d\d"  # as a spreadsheet writes them
_WITH_YEAR = re.compile(rf"{DATE.pattern}|{_MONTH_AND_YEAR}|([A-Za-z]{{3,9}} |\d\d?/)\d{{4}}")
_MILLISECONDS = r"(:\d\d:\d\d)[,:](\d+)"
# By their number of digits.
_PACKED_DATES = {
    6: "%Y%m",
    8: "%Y%m%d",
    10: "%Y%m%d%H",
    12: "%Y%m%d%H%M",
    14: "%Y%m%d%H%M%S",
}
_PACKED_CLOCKS = {4: "%H%M", 6: "%H%M%S"}
_ROWS_AT_ONCE = 2**16
_FIRST_ROWS = 200
_YEARS = (1800, 2100)


class Clock(NamedTuple):
    seconds: np.ndarray  # since `origin`, or in the column's own unit if it holds numbers
    origin: float
    period: int | None = None  # after which it starts again


def is_time(column: Column) -> bool:
    """Dates or times of day, which nothing else looks like."""
    texts = column.sample[:20] if column.is_text else []
    return column.is_typed_time or any(CLOCK.fullmatch(t) or DATE.fullmatch(t) for t in texts)


def read_clock(
    column: Column, day: Column | None = None, packing: str | None = None, near: float | None = None
) -> Clock:
    """Where day and month could be swapped, dates are read so as to lie `near` that moment."""
    if column.is_typed_time or (column.is_text and (is_time(column) or not column.affixes)):
        clock = _in_seconds(_moments(column, near))
        first = next(iter(column.sample), "")
        clock = clock._replace(period=_period(first))
        if day:
            days = read_clock(day)
            return Clock(days.seconds + (clock.seconds + clock.origin) % DAY, days.origin)
    elif packing and np.isfinite(column.measured()).all():
        clock = _in_seconds(_unpacked(column.measured(), packing))
        clock = clock._replace(period=DAY if packing.startswith("%H") else None)
    else:
        numbers = _exact(column)
        origin = np.fmin.reduce(numbers) if numbers.dtype.kind == "i" else 0
        clock = Clock(
            (numbers - origin).astype(float) if origin else numbers.astype(float, copy=False),
            float(origin),
        )
    if (is_absent := np.isnan(clock.seconds)).any():
        raise column.error(is_absent, "has no time")
    return clock


def read_moments(texts: pd.Series, near: float | None = None) -> pd.Series:
    """As dates or durations, with NaT for what is neither."""
    if len(readings := _best_readings(texts)) == 1:
        return readings[0]
    if near is not None:
        return min(readings, key=lambda times: abs(_in_seconds(times).origin - near))
    # Read with day and month swapped, a recording leaps about the year.
    return min(readings, key=lambda times: (_n_leaps(_in_seconds(times).seconds), _span(times)))


def read_dates(names: list[str]) -> list[np.ndarray]:
    """As seconds, in each way that fits, if all are dates with a year."""
    readings = _best_readings(pd.Series(names)) if all(map(_WITH_YEAR.fullmatch, names)) else []
    return [_in_seconds(moments).seconds for moments in readings if not moments.hasnans]


def unwrapped(times: np.ndarray, starts: np.ndarray, period: int) -> np.ndarray:
    """Where a recording's rows are in order, a clock that jumps back has gone round."""
    steps = np.diff(times, prepend=0)
    steps[starts[:-1]] = 0
    signs = np.sign(steps[steps != 0])
    if np.ptp(times) >= period or abs(signs.sum()) < 0.8 * len(signs):
        return times
    direction = np.sign(signs.sum())
    turns = direction * np.cumsum(direction * steps < -period / 2)
    return times + period * (turns - np.repeat(turns[starts[:-1]], np.diff(starts)))


def find_packing(numbers: np.ndarray) -> str | None:
    """The format of whole numbers such as 20260131, whose next is not one more."""
    if not np.isfinite(numbers).all() or numbers.min() < 0:
        return None

    def fits(form: str) -> bool:
        parts = numbers[:_FIRST_ROWS], numbers  # Most clocks fail at once.
        return not any((part % 1).any() or _unpacked(part, form).hasnans for part in parts)

    n_digits = len(str(int(numbers.max())))
    if (form := _PACKED_DATES.get(n_digits)) and fits(form):
        return form
    # Plain counts are often valid times of day too, so these must explain some leaps.
    form = _PACKED_CLOCKS.get(n_digits + n_digits % 2)
    if form and fits(form):
        seconds = _in_seconds(_unpacked(numbers, form)).seconds
        return form if _n_leaps(seconds) < _n_leaps(numbers) else None
    return None


def _exact(column: Column) -> np.ndarray:
    """Nanoseconds since 1970 are beyond a float's whole numbers."""
    if column.codes is not None and column.codes.all():
        with suppress(pa.ArrowInvalid):
            return column.words.texts.take(column.codes).cast(pa.int64()).to_numpy()
    return column.values if column.values.dtype.kind == "i" else column.measured()


def _moments(column: Column, near: float | None) -> pd.Series:
    if column.is_typed_time or column.codes is None:
        return pd.Series(column.values)
    for zone in None, "UTC":  # Arrow reads ISO times ten times as fast as pandas.
        with suppress(pa.ArrowInvalid):
            moments, kind = np.empty(len(column), "M8[ns]"), pa.timestamp("ns", zone)
            for first in range(0, len(column), _ROWS_AT_ONCE):
                rows = slice(first, first + _ROWS_AT_ONCE)
                moments[rows] = column.words.texts.take(column.codes[rows]).cast(kind)
            return pd.Series(moments, copy=False)
    places, used = pd.factorize(column.codes)
    texts = pd.Series(column.words.texts.take(used), dtype="string[pyarrow]").replace("", None)
    if texts.dropna().iloc[0].endswith("]"):  # a zone's name after the offset, as Java writes
        texts = texts.str.replace(r" ?\[.*", "", regex=True)
    moments = read_moments(texts, near)
    if (is_bad := (moments.isna() & texts.notna()).to_numpy()).any():
        raise column.error(
            is_bad[places],
            "holds {}, not a time. Write it as 2026-03-01 12:00:00 or, if the rows are in order, "
            "set data.time_column=none",
        )
    return moments.iloc[places]


def _in_seconds(moments: pd.Series) -> Clock:
    first = moments.min()
    origin = first.timestamp() if isinstance(first, pd.Timestamp) else first.total_seconds()
    return Clock((moments - first).to_numpy() / np.timedelta64(1, "s"), origin)


def _period(text: str) -> int | None:
    if not CLOCK.fullmatch(text) or "day" in text:
        return None
    return _HOUR if _is_minutes(text) else DAY


def _unpacked(numbers: np.ndarray, form: str) -> pd.Series:
    """With NaT for what `form` does not fit."""
    [n_digits] = [n for forms in (_PACKED_DATES, _PACKED_CLOCKS) for n in forms if forms[n] == form]
    codes, distinct = pd.factorize(numbers)
    texts = pd.Series(distinct.astype(np.int64)).astype(str).str.zfill(n_digits)
    moments = pd.to_datetime(texts, format=form, errors="coerce")
    # pandas takes 60 seconds for a leap second, and a field of one digit for one of two.
    fits = moments.dt.year.between(*_YEARS) & (moments.dt.strftime(form) == texts)
    return moments.where(fits).iloc[codes]


def _best_readings(texts: pd.Series) -> list[pd.Series]:
    """The first that leave no cell unread, or else the one that leaves fewest."""
    tried = []
    with warnings.catch_warnings(action="ignore"):  # pandas warns of a reading that fails.
        for readings in _readings(texts):
            if whole := [times for times in readings if times.count() == texts.count()]:
                return whole
            tried += readings
    return [max(tried, key=pd.Series.count)]


def _readings(texts: pd.Series) -> Iterator[list[pd.Series]]:
    """Rival readings, the quick ones first."""
    first = texts.dropna().iloc[0]
    if first[:4].isdigit() and not CLOCK.fullmatch(first):
        yield [pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")]
    if re.search(_MILLISECONDS, first):
        texts = texts.str.replace(_MILLISECONDS, r"\1.\2", regex=True)
    if CLOCK.fullmatch(first):
        yield [_times_of_day(texts.str.replace(",", "."), first)]
        return
    if re.fullmatch(_MONTH_AND_YEAR, first):
        yield [pd.to_datetime(texts, format="%b-%y", errors="coerce")]
    orders = [False] if first[:4].isdigit() else [True, False]
    for form in ["mixed"] if texts.str.len().nunique() > 1 else [None, "mixed"]:
        yield [
            pd.to_datetime(texts, dayfirst=order, utc=True, errors="coerce", format=form)
            for order in orders
        ]


def _times_of_day(texts: pd.Series, first: str) -> pd.Series:
    if first[-1] in "Mm":
        moments = pd.to_datetime("2000-01-01 " + texts, format="mixed", errors="coerce")
        times = moments - pd.Timestamp("2000-01-01")
    else:
        if first.count(":") == 1:
            has_fractions = texts.str.contains(".", regex=False).any()
            texts = "0:" + texts if has_fractions else texts + ":00"
        times = pd.to_timedelta(texts, errors="coerce")
    is_early, is_late = times < pd.Timedelta(hours=6), times > pd.Timedelta(hours=18)
    if is_late.any() and (is_early | is_late).all():  # It ran past midnight, in whatever order.
        times += is_early * pd.Timedelta(days=1)
    return times


def _is_minutes(clock: str) -> bool:
    """12:30.5 is minutes and seconds."""
    return clock.count(":") == 1 and bool(re.search("[.,]", clock))


def _n_leaps(times: np.ndarray) -> int:
    steps = np.diff(np.unique(times[np.isfinite(times)]))
    return int(np.count_nonzero(steps > 1.5 * np.median(steps))) if len(steps) else 0


def _span(moments: pd.Series) -> pd.Timedelta:
    return moments.max() - moments.min()
