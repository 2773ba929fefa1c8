"""Mistakes in `X` that would train or predict without complaint, and give nonsense."""

from contextlib import suppress
from typing import Any

import numpy as np

from mcnn.errors import UserError

# Common marks for a missing value, and how many times any other value they must be to count. An
# integer's limit may also be a spike that was clipped.
_FILL_GAPS = dict.fromkeys([999, 999.9, 999.99, 9999, 9999.9, 99999, 999999], 5)
_FILL_GAPS |= dict.fromkeys([32767, 32768, 65535, 2**31], 100)
_HUGE, _HUGE_GAP = 1e15, 1e6
_SAMPLED_VALUES = 200_000


def check_fill_values(values: np.ndarray) -> None:
    """One such value in (case, channel, time) would flatten the rest of its series."""
    for channel in range(values.shape[1]):
        series = values[:, channel]
        top = float(max(np.fmax.reduce(series, axis=None), -np.fmin.reduce(series, axis=None)))
        gaps = (gap for fill, gap in _FILL_GAPS.items() if abs(top - fill) < 1e-7 * fill)
        if not (gap := _HUGE_GAP if top >= _HUGE else next(gaps, None)):
            continue
        sizes = np.abs(series)
        suspect = sizes >= min(top, _HUGE)
        others = sizes[sizes < min(top, _HUGE)]
        # A signal that only switches between two states may well use such a value.
        if not others.size or (top < _HUGE and others.min() == others.max()):
            continue
        if sizes[suspect].min() > gap * float(others.max()):
            case, point = np.argwhere(suspect)[0]
            raise UserError(
                f"series {case} (counting from 0) holds {series[case, point]:g}, too large beside "
                "the other values to be anything but a fill value; use NaN for a missing value"
            )


def has_channels_last(X: Any) -> bool:
    """Whether `X` is (case, time, 1). Raises if it seems to be (case, time, channel)."""
    if is_column(X):
        return True
    firsts, seconds = _axis_lengths(X)
    if len(seconds) != 1 or max(firsts) <= min(seconds):
        return False
    (width,) = seconds
    if len(firsts) > 1 or (width <= 16 and max(firsts) >= 3 * width) or _is_smoother_across(X):
        raise UserError(
            f"each series in X is {max(firsts)} by {width}, which looks like (time, channel) where "
            "(channel, time) is expected; set channels_last=True if so, or False if not"
        )
    return False


def is_column(X: Any) -> bool:
    """Whether each series is (time, 1)."""
    firsts, seconds = _axis_lengths(X)
    return seconds == {1} and firsts != {1}


def _axis_lengths(X: Any) -> tuple[set[int], set[int]]:
    """Those of the first few series, if they have two axes."""
    shapes = set()
    if isinstance(X, list | tuple) or getattr(X, "ndim", 0) == 3:
        with suppress(ValueError):  # `as_panel` names what is wrong with it.
            shapes = {np.shape(series) for series in X[:100]}
    if {len(shape) for shape in shapes} != {2}:
        return set(), set()
    return {shape[0] for shape in shapes}, {shape[1] for shape in shapes}


def _is_smoother_across(X: Any) -> bool:
    """Whether values change much less from one channel to the next than from point to point."""
    try:
        sample = np.array(X[: min(100, 1 + _SAMPLED_VALUES // np.size(X[0]))], float)
    except (TypeError, ValueError):
        return False
    with np.errstate(all="ignore"):
        sample = np.nan_to_num(sample - sample.mean(axis=0))
        across, along = (np.abs(np.diff(sample, axis=axis)).mean() for axis in (1, 2))
    return bool(across < 0.5 * along)


def column_names(X: Any, y: Any = None) -> list[str] | None:
    """A data frame's. Raises if the labels are still among them."""
    if not hasattr(X, "columns"):
        return None
    name = getattr(y, "name", None)
    if name is not None and list(X.columns).count(name) == 1 and np.array_equal(X[name], y):
        raise UserError(f"X still holds the column {name!r}, which is y")
    return list(map(str, X.columns))


def in_training_order(X: Any, trained: list[str] | None) -> Any:
    """A data frame with its columns where training had them."""
    names = column_names(X)
    if names is None or trained is None or len(set(trained)) < len(trained):
        return X
    places = {name: place for place, name in enumerate(names)}
    if sorted(names) == sorted(trained):
        return X if names == trained else X[[X.columns[places[name]] for name in trained]]
    moved = [name for place, name in enumerate(trained) if places.get(name, place) != place]
    # Numbers that pandas gave the columns shift when a label column is dropped.
    counts = all(map(str.isdigit, names)) and sorted(names, key=int) == names
    known = set(trained)
    mixed = len(names) == len(trained) and not known.isdisjoint(names)
    if not counts and (moved or mixed):
        odd = [name for name in names if name not in known][:3] or moved[:3]
        raise UserError(f"X's columns are not those of training, at {', '.join(map(repr, odd))}")
    return X
