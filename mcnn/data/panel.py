"""From whatever a user passes as `X` to one clean array."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array

from mcnn.data.inputs import check_fill_values
from mcnn.errors import UserError

MAX_TIMEPOINTS = 100_000
MAX_VALUES = 500_000_000  # cases x channels x the longest length
_MAX_SCALED = 1e9  # deviations from the mean; a little more overflows inside a network


class Panel(NamedTuple):
    """Series as (n_cases, n_channels, n_timepoints). Past its length a series holds zeros."""

    values: np.ndarray
    lengths: np.ndarray

    @property
    def inside(self) -> np.ndarray:
        """True where `values` is data, not padding."""
        return (np.arange(self.values.shape[2]) < self.lengths[:, None])[:, None]


def as_panel(X: Any, channels_last: bool = False) -> Panel:
    """Check `X`, read trailing NaN as padding, and interpolate other missing values."""
    X = _unmasked(X)
    if channels_last:
        X = _transposed(X)
    values = _stack(X) if _is_ragged(X) else _as_numbers(X)
    if values.ndim == 1:
        raise UserError("X is one-dimensional. Reshape your data: a single series is X[None].")
    if values.ndim == 2:
        values = values[:, None]
    if values.ndim != 3 or values.size == 0:
        raise UserError(f"X must be (n_cases, [n_channels,] n_timepoints), not {values.shape}")
    _check_size(*values.shape)
    if np.isfinite(values).all():
        check_fill_values(values)
        return Panel(values, np.full(len(values), values.shape[2]))

    if (infinite := np.isinf(values).any(axis=(1, 2))).any():
        raise UserError(f"series {infinite.argmax()} (counting from 0) holds an infinite value")
    check_fill_values(values)
    missing = np.isnan(values)
    observed = ~missing.all(axis=1)
    if (empty := ~observed.any(axis=1)).any():
        raise UserError(f"series {empty.argmax()} (counting from 0) holds no values, only NaN")
    lengths = values.shape[2] - observed[:, ::-1].argmax(axis=1)
    longest = lengths.max()
    panel = Panel(np.where(missing, 0, values)[..., :longest], lengths)
    for case, channel in np.argwhere((missing[..., :longest] & panel.inside).any(axis=2)):
        row = panel.values[case, channel, : lengths[case]]
        known = np.flatnonzero(~missing[case, channel])
        if len(known):
            row[:] = np.interp(np.arange(len(row)), known, row[known])
    return panel


def moments(
    panel: Panel, axis: int | tuple[int, ...], if_constant: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """Mean and standard deviation along `axis`."""
    inside: Any = True if panel.lengths.min() == panel.values.shape[2] else panel.inside
    options = {"axis": axis, "keepdims": True, "where": inside, "dtype": np.float64}
    with np.errstate(over="ignore", invalid="ignore"):
        mean, deviation = panel.values.mean(**options), panel.values.std(**options)
    if not np.isfinite(deviation).all():
        raise UserError("X holds values too large to normalise (over about 1e150)")
    # Round-off leaves a constant series a tiny deviation, which must not be blown up.
    return mean, np.where(deviation > 1e-13 * np.abs(mean), deviation, if_constant)


def standardise(panel: Panel, mean: np.ndarray, deviation: np.ndarray) -> Panel:
    """Shift and scale to float32, leaving the padding at zero."""
    values = np.zeros(panel.values.shape, np.float32)
    with np.errstate(over="ignore"):
        np.divide(panel.values - mean, deviation, out=values, where=panel.inside, casting="unsafe")
    if not max(values.max(), -values.min()) < _MAX_SCALED:
        raise UserError("X holds values far too large for the scale of the training data")
    return Panel(values, panel.lengths)


def stretch_to(panel: Panel, min_length: int) -> Panel:
    """Stretch each series that is shorter than `min_length` to it, by linear interpolation."""
    short = np.flatnonzero(panel.lengths < min_length)
    if not len(short):
        return panel
    extra = max(0, min_length - panel.values.shape[2])
    values = np.pad(panel.values, [(0, 0), (0, 0), (0, extra)])
    for case in short:
        length = panel.lengths[case]
        positions = np.linspace(0, length - 1, min_length)
        for row in values[case]:
            row[:min_length] = np.interp(positions, np.arange(length), row[:length])
    return Panel(values, np.maximum(panel.lengths, min_length))


def resize(panel: Panel, length: int) -> np.ndarray:
    """Every series stretched or shrunk to `length` points by linear interpolation."""
    if (panel.lengths == length).all():
        return panel.values[..., :length]
    positions = np.linspace(0, panel.lengths - 1, length, axis=1)[:, None]
    before, after = (
        np.take_along_axis(panel.values, rounded(positions).astype(np.intp), axis=2)
        for rounded in (np.floor, np.ceil)
    )
    return before + (after - before) * (positions % 1).astype(np.float32)


def spread_windows(
    lengths: np.ndarray, window: int, per_window: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Windows from end to end of each series, about `per_window` to each window's length.

    Returns each window's series and start, and each series' first window.
    """
    spare = np.maximum(lengths - window, 0)
    counts = 1 + np.minimum(spare, -(-spare * per_window // window))
    firsts = np.cumsum(counts) - counts
    cases = np.repeat(np.arange(len(lengths)), counts)
    starts = (
        (np.arange(len(cases)) - firsts[cases]) * spare[cases] // np.maximum(counts - 1, 1)[cases]
    )
    return cases, starts, firsts


def _unmasked(X: Any) -> Any:
    """NaN under a masked array's mask, which a conversion would drop."""
    if isinstance(X, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(X), np.nan, X.data)
    is_nested = isinstance(X, list | tuple) or (getattr(X, "ndim", 0) == 1 and X.dtype == object)
    if is_nested and len(X) and isinstance(next(iter(X)), np.ndarray | list | tuple):
        return [_unmasked(series) for series in X]
    return X


def _transposed(X: Any) -> Any:
    if isinstance(X, list | tuple):
        return [np.transpose(series) for series in X]
    return np.swapaxes(X, 1, 2) if getattr(X, "ndim", 0) == 3 else X


def _is_ragged(X: Any) -> bool:
    if getattr(X, "ndim", None) == 1 and X.dtype == object:
        return len(X) > 0 and np.ndim(next(iter(X))) > 0
    return isinstance(X, list | tuple) and len({np.shape(series) for series in X}) > 1


def _as_numbers(X: Any) -> np.ndarray:
    try:
        return check_array(
            X,
            dtype=[np.float64, np.float32],
            order="C",
            ensure_all_finite=False,
            ensure_2d=False,
            allow_nd=True,
            input_name="X",
        )
    except ValueError as error:
        raise UserError(f"X is not an array of series: {str(error).splitlines()[0]}") from error


def _stack(X: Any) -> np.ndarray:
    """Series of unequal length, padded with NaN."""
    cases = [np.atleast_2d(_as_numbers(series)) for series in X]
    n_channels, longest = len(cases[0]), max(case.shape[-1] for case in cases)
    _check_size(len(cases), n_channels, longest)
    values = np.full((len(cases), n_channels, longest), np.nan)
    for index, case in enumerate(cases):
        if case.shape[:-1] != (n_channels,):
            raise UserError(
                f"series {index} has shape {case.shape}, but series 0 has {n_channels} "
                "channel(s); each must be (n_timepoints,) or (n_channels, n_timepoints)"
            )
        values[index, :, : case.shape[1]] = case
    return values


def _check_size(n_cases: int, n_channels: int, n_timepoints: int) -> None:
    if n_timepoints > MAX_TIMEPOINTS:
        raise UserError(f"a series has {n_timepoints:,} points; the limit is {MAX_TIMEPOINTS:,}")
    if (n_values := n_cases * n_channels * n_timepoints) > MAX_VALUES:
        raise UserError(f"X holds {n_values:,} values with padding; the limit is {MAX_VALUES:,}")
