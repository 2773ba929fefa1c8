"""Recognise a table whose time runs down the rows."""

import re
from itertools import permutations

import numpy as np

from mcnn.data.columns import Columns, is_evenly_spaced
from mcnn.data.header import CHANNEL_WORDS, Family
from mcnn.data.roles import RECORDING_NAME

TIME_NAME = re.compile(r"(ts?|date|seconds|(date|elapsed)?.?time.?(stamp|step)?)([ _(\[]\D*)?")
CLOCK_NAME = re.compile(rf"{TIME_NAME.pattern}|step|frame|sample|tick|n")
_STAMP = re.compile(r"\d{4}-\d\d-\d\d|\d\d?:\d\d")
_MIN_ROWS = 10
_SAMPLED_ROWS = 2000
_MAX_KEYS = 8


def runs_down(columns: Columns, names: list[str] | None, channels: list[Family]) -> bool:
    """Whether each row is one time point. Values under names like t0, t1, t2 never are."""
    stems = {family.stem.strip("#_ ") for family in channels}
    if len(columns) < _MIN_ROWS or stems & {"t", "time"}:
        return False
    numbered = {column for family in channels for column in family.columns}
    others = [column for column in range(columns.width) if column not in numbered]
    # Without names, the keys can only be told from values at the ends of a row.
    keys = others if names and len(others) <= _MAX_KEYS else sorted({*others[:3], *others[-3:]})
    smooth = _is_smoother_down(columns)
    # A clock with nothing but numbered columns beside it.
    if (
        names
        and channels
        and others == [0]
        and CLOCK_NAME.fullmatch(names[0])
        and _rises(columns, 0)
    ):
        return True
    if names and any(_is_named_time(columns, key, names[key]) for key in others):
        # A date beside numbered columns may just say when a series was taken.
        return not channels or smooth or _has_time_grid(columns, keys)
    if channels:
        return smooth or not stems.isdisjoint(CHANNEL_WORDS)
    ids = [column for column in others if names and RECORDING_NAME.fullmatch(names[column])]
    if any(
        max(_MIN_ROWS, columns.width) * columns.n_distinct(column) <= len(columns) for column in ids
    ):
        return True
    if names and len(others) <= 5 and len(columns) >= 5 * _MIN_ROWS:
        return True  # ax, ay, az and a label, however noisy
    has_clock = any(_rises(columns, key) and columns.is_whole(key) for key in keys)
    is_narrow = len(others) <= 2 * _MAX_KEYS and len(columns) > 10 * len(others)
    return _has_time_grid(columns, keys) or (smooth and bool(names or has_clock or is_narrow))


def _is_named_time(columns: Columns, column: int, name: str) -> bool:
    stamped = columns.is_text(column) and _STAMP.match(columns.words[column][0])
    return bool(stamped or TIME_NAME.fullmatch(name)) and columns.n_distinct(column) > 4


def _rises(columns: Columns, column: int) -> bool:
    return bool((np.diff(columns.numbers[:, column]) > 0).all())


def _has_time_grid(columns: Columns, keys: list[int]) -> bool:
    """Whether one column names recordings and another has the same times in each of them."""
    codes = {key: columns.codes(key) for key in keys if columns.repeats(key)}
    for recording, time in permutations(codes, 2):
        n_recordings, n_times = codes[recording].max() + 1, codes[time].max() + 1
        if n_times < 5 or 3 * len(columns) < n_recordings * n_times:
            continue
        is_key = len(np.unique(codes[recording] * n_times + codes[time])) == len(columns)
        times = np.unique(columns.numbers[:, time])
        # An index that starts afresh beside a label looks the same, but for the rows' width.
        is_narrow = columns.width <= n_times or columns.is_text(time)
        if is_key and is_narrow and (columns.is_text(time) or is_evenly_spaced(times)):
            return True
    return False


def _is_smoother_down(columns: Columns) -> bool:
    """Whether a value is closer to the next row's than to later rows' and to the next column's."""
    sample = columns.numbers[:_SAMPLED_ROWS]
    varied = [c for c in range(min(sample.shape[1], 200)) if not columns.is_text(c)]
    varied = [c for c in varied if len(np.unique(sample[:, c])) > min(20, len(sample) / 2)]
    values = sample[:, [c for c in varied if not _rises(columns, c)]]
    values = values[np.isfinite(values).all(axis=1)]
    if len(values) < 2 * _MIN_ROWS or not values.size:
        return False
    with np.errstate(all="ignore"):
        values = (values - values.mean(axis=0)) / values.std(axis=0)
        down, *later = (np.abs(values[lag:] - values[:-lag]).mean() for lag in range(1, 6))
        across = np.abs(np.diff(values)).mean() if values.shape[1] > 1 else np.inf
    return bool(down < 0.7 * min(max(later), across))
