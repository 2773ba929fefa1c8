"""Times as people write them: dates, times of day, and dates packed into whole numbers."""

import re
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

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
_FIRST_ROWS = 200
_YEARS = (1800, 2100)


def read_moments(texts: pd.Series) -> pd.Series:
    """As dates or durations, with NaT for what is neither."""
    if len(readings := _best_readings(texts)) == 1:
        return readings[0]
    # Read with day and month swapped, a recording leaps about the year.
    return min(readings, key=lambda times: (_n_leaps(seconds(times)), _span(times)))


def are_unsorted_dates(names: list[str]) -> bool:
    """Whether all are dates with a year, which run neither up nor down however they are read."""
    if len(set(names)) < max(len(names), 3) or not all(map(_WITH_YEAR.fullmatch, names)):
        return False
    return all(
        times.notna().all() and not (times.is_monotonic_increasing or times.is_monotonic_decreasing)
        for times in _best_readings(pd.Series(names))
    )


def seconds(moments: pd.Series) -> np.ndarray:
    """Since the first."""
    return (moments - moments.min()).dt.total_seconds().to_numpy()


def period_of(text: str) -> int | None:
    """The seconds after which a clock that is written so starts again."""
    if not CLOCK.fullmatch(text) or "day" in text:
        return None
    return _HOUR if _is_minutes(text) else DAY


def unwrapped(times: np.ndarray, recordings: np.ndarray, period: int) -> np.ndarray:
    """Where the rows are in order, a clock that jumps back has gone round."""
    order = np.argsort(recordings, kind="stable")
    steps = np.diff(times[order], prepend=0)
    steps[np.diff(recordings[order], prepend=-1) != 0] = 0
    signs = np.sign(steps[steps != 0])
    if np.ptp(times) >= period or abs(signs.sum()) < 0.8 * len(signs):
        return times
    direction, turns = np.sign(signs.sum()), np.empty_like(times)
    turns[order] = direction * np.cumsum(direction * steps < -period / 2)
    return times + period * turns


def find_packing(numbers: np.ndarray) -> str | None:
    """The format of whole numbers such as 20260131, whose next is not one more."""
    if not np.isfinite(numbers).all() or numbers.min() < 0:
        return None

    def fits(form: str) -> bool:
        parts = numbers[:_FIRST_ROWS], numbers  # Most clocks fail at once.
        return not any((part % 1).any() or np.isnan(unpacked(part, form)).any() for part in parts)

    n_digits = len(str(int(numbers.max())))
    if (form := _PACKED_DATES.get(n_digits)) and fits(form):
        return form
    # Plain counts are often valid times of day too, so these must explain some leaps.
    form = _PACKED_CLOCKS.get(n_digits + n_digits % 2)
    if form and fits(form) and _n_leaps(unpacked(numbers, form)) < _n_leaps(numbers):
        return form
    return None


def unpacked(numbers: np.ndarray, form: str) -> np.ndarray:
    """As seconds, with NaN for what `form` does not fit."""
    [n_digits] = [n for forms in (_PACKED_DATES, _PACKED_CLOCKS) for n in forms if forms[n] == form]
    codes, distinct = pd.factorize(numbers)
    texts = pd.Series(distinct.astype(np.int64)).astype(str).str.zfill(n_digits)
    moments = pd.to_datetime(texts, format=form, errors="coerce")
    # pandas takes 60 seconds for a leap second, and a field of one digit for one of two.
    fits = moments.dt.year.between(*_YEARS) & (moments.dt.strftime(form) == texts)
    return seconds(moments.where(fits))[codes]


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
