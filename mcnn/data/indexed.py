"""Series that come in pandas objects, whose labels tell the case, the channel and the time."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mcnn.data.inputs import has_channels_last
from mcnn.errors import UserError

_FEW_COLUMNS = 16  # too few to be taken for the points of a series
_NOT_TIMES = ("case", "channel", "dimension", "feature", "id", "instance", "sensor", "variable")


class Cases(NamedTuple):
    series: Any  # as `as_panel` takes them
    ids: pd.Index | None = None  # a label for each case
    channels: list[str] | None = None
    is_oriented: bool = False  # whether each series is known to be (channel, time)
    is_stacked: bool = False  # whether they came as (case, time), so that `ids` are no row numbers
    were_sorted: bool = False  # since their rows came in no order


class Expected(NamedTuple):
    """What a model knows of its input. Before training, that is at most `channels_last`."""

    channels_last: bool | None
    n_channels: int | None = None
    channels: list[str] | None = None


def as_cases(X: Any, expected: Expected, y: Any = None) -> Cases:
    """Anything that holds no pandas object passes unchanged. `y` is that of training."""
    index = X.index if isinstance(X, pd.Series | pd.DataFrame) else None
    is_listed = isinstance(X, list | tuple) or (getattr(X, "ndim", 0) == 1 and X.dtype == object)
    first = next(iter(X), None) if is_listed else None
    if isinstance(X, pd.DataFrame) and X.size and any(map(np.ndim, X.iloc[0].to_numpy())):
        frames = [_joined(row, list(X.columns)) for row in X.itertuples(index=False, name=None)]
    elif isinstance(first, list | tuple) and first and isinstance(first[0], pd.Series):
        frames = [_joined(row, [getattr(cell, "name", None) for cell in row]) for row in X]
    elif isinstance(first, pd.DataFrame):
        if not all(isinstance(frame, pd.DataFrame) for frame in X):
            raise UserError("X mixes data frames with series that have no names for their channels")
        frames = list(X) if _has_channels_across(list(X), expected) else [frame.T for frame in X]
    elif isinstance(first, pd.Series):
        rows = [pd.Series(series) for series in X]
        if _is_text(first.index) and all(set(row.index) == set(first.index) for row in rows):
            return Cases(pd.DataFrame(rows), index)  # the rows of a table, with named points
        return Cases(list(map(_in_time_order, rows)), index)
    elif isinstance(index, pd.MultiIndex) and _has_a_row_a_time(pd.DataFrame(X), expected, y):
        return _from_cases_and_times(pd.DataFrame(X), expected)
    else:
        return Cases(X, index)
    # A lone column may be named after its case.
    is_unnamed = len({str(list(f.columns)) for f in frames}) > 1 and frames[0].shape[1] == 1
    channels = expected.channels or (None if is_unnamed else list(map(str, frames[0].columns)))
    if channels and _are_numbers(channels) and _is_text(frames[0].columns) and not is_unnamed:
        channels = list(frames[0].columns)  # The frames must still agree with each other.
    series = [
        _values(_in_time_order(frame), channels, f"series {case} (counting from 0)")
        for case, frame in enumerate(frames)
    ]
    return Cases(series, index, channels, True)


def counts_rows(index: pd.Index) -> bool:
    """Whether it could be the numbers that pandas gives, after any sorting or splitting."""
    return index.name is None and index.dtype.kind in "iu"


def _has_a_row_a_time(frame: pd.DataFrame, expected: Expected, y: Any) -> bool:
    """A table with a row for each series may have an index of several levels too."""
    if expected.n_channels:
        return expected.n_channels > 1 or frame.shape[1] == 1 or bool(expected.channels)
    if np.shape(y)[:1] != (len(frame),):
        return True
    codes, cases = frame.index.droplevel(-1).factorize()
    has_one_label_a_case = len(set(zip(codes, np.ravel(y), strict=False))) == len(cases)
    # Labels on every row are not reduced: scikit-learn would deal one case's rows to all folds.
    if len(cases) < len(frame) and (has_one_label_a_case or frame.shape[1] <= _FEW_COLUMNS):
        raise UserError(
            "X's index could be (case, time), but y has a value for each row; give one for each "
            "case, as y.groupby(level=0).first() does, or pass X.reset_index(drop=True) and "
            "y.to_numpy() if each row is a series"
        )
    return False


def _from_cases_and_times(frame: pd.DataFrame, expected: Expected) -> Cases:
    """Cases that come one after another, each in time order, keep their order."""
    ids, times = frame.index.droplevel(-1), frame.index.get_level_values(-1)
    if _is_text(times) or (np.array(frame.index.codes) < 0).any():
        raise UserError("X's index must be (case, time), with none missing and no time as text")
    if str(times.name).lower().removesuffix("s") in _NOT_TIMES:
        raise UserError(f"X's index must be (case, time), but its last level is {times.name!r}")
    if frame.index.has_duplicates:
        repeated = frame.index[frame.index.duplicated()].tolist()[0]
        raise UserError(f"X's index of (case, time) holds {repeated} more than once")
    (codes, cases), ranks = ids.factorize(), times.factorize(sort=True)[0]
    is_in_order = (np.diff(np.lexsort((ranks, codes))) == 1).all()
    if were_sorted := not (is_in_order or cases.is_monotonic_increasing):
        codes, cases = ids.factorize(sort=True)
    channels = expected.channels or list(map(str, frame.columns))
    values = _values(frame, channels, "X")[:, np.lexsort((ranks, codes))]
    series = np.split(values, np.cumsum(np.bincount(codes))[:-1], axis=1)
    return Cases(series, cases, channels, True, True, were_sorted)


def _has_channels_across(frames: list[pd.DataFrame], expected: Expected) -> bool:
    """sktime's frames are (time, channel), and aeon's (channel, time)."""
    if expected.channels_last is not None and not expected.n_channels:
        return expected.channels_last
    for across, (time, channel) in (True, frames[0].axes), (False, frames[0].axes[::-1]):
        is_known = _is_text(channel) and not set(channel).isdisjoint(expected.channels or ())
        is_plain = time.dtype.kind in "mM" or (_is_text(channel) and len(channel) < len(time))
        if is_known or (is_plain and expected.n_channels in (None, len(channel))):
            return across
    if expected.n_channels:
        return frames[0].shape[1] == 1 if expected.n_channels == 1 else bool(expected.channels_last)
    if min(frames[0].shape) > 1 and any(map(_is_text, frames[0].axes)):
        raise UserError(
            "either axis of X's frames could be time; set channels_last=True if the columns are "
            "channels, or False if the rows are"
        )
    return has_channels_last(frames)


def _joined(cells: Any, names: list[Any]) -> pd.DataFrame:
    """One case as (time, channel), from a series for each channel."""
    for name, cell in zip(names, cells, strict=True):
        if np.ndim(cell) != 1:
            raise UserError(f"X's cells hold series, but one of {name!r} does not")
    channels = [_in_time_order(pd.Series(cell)) for cell in cells]
    if not all(channel.index.equals(channels[0].index) for channel in channels):
        raise UserError("the channels of a series in X have different times or lengths")
    return pd.DataFrame(np.transpose(channels), columns=None if None in names else names)


def _values(frame: pd.DataFrame, channels: list[str] | None, which: str) -> np.ndarray:
    """(channel, time), with `channels` in their order."""
    names = list(map(str, frame.columns))
    if channels and names != channels:
        if len(set(names)) == len(names) and sorted(names) == sorted(channels):
            frame = frame.iloc[:, [names.index(name) for name in channels]]
        elif not (_are_numbers(names) or _are_numbers(channels)):
            raise UserError(
                f"{which} has the channels {', '.join(names)}, where {', '.join(channels)} are "
                "expected; rename or select its columns"
            )
    for name, dtype in zip(frame.columns, frame.infer_objects().dtypes, strict=True):
        if dtype.kind not in "biuf":
            raise UserError(f"the channel {name!r} of {which} does not hold numbers")
    return frame.to_numpy(float, na_value=np.nan).T


def _in_time_order(series: Any) -> Any:
    is_timed = not (counts_rows(series.index) or _is_text(series.index))
    return series.sort_index(kind="stable") if is_timed else series


def _are_numbers(names: list[str]) -> bool:
    """Such as pandas gives to columns, which name nothing."""
    return all(map(str.isdigit, names))


def _is_text(axis: pd.Index) -> bool:
    return isinstance(next(iter(axis[:1]), None), str)
