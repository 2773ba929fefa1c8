"""Scale series for a model, keeping their level and amplitude only where those tell of the target.

Each series is z-normalised. If the training targets depend on a channel's means, or on its
deviations, that is then put back, at a size that neither swamps the shape nor drowns in it.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from mcnn.data.panel import Panel, moments, standardise

# The chance of keeping a level, or an amplitude, that is pure nuisance, for a whole dataset.
_FALSE_ALARM = 0.003
# Means and log deviations that vary less than this were normalised already.
_NORMALISED = 0.01
# Bounds on how much the kept levels vary, in units of a series' own deviation, and on how much
# the kept log amplitudes do. Between them, the result is one shift and scale for the channel.
_LEVEL_SPREAD = (0.5, 2.0)
_AMPLITUDE_SPREAD = (0.2, 0.6)
_N_RANGES = 4


class Restoration(NamedTuple):
    """How a statistic is put back: clipped to `low` and `high`, less `centre`, times `weight`.

    Each is (channel, 1). A weight of 0 leaves the statistic out.
    """

    low: Any
    high: Any
    centre: Any
    weight: Any

    def apply(self, statistic: np.ndarray) -> np.ndarray:
        return (np.clip(statistic, self.low, self.high) - self.centre) * self.weight


def learn_scaling(panel: Panel, targets: np.ndarray) -> np.ndarray | None:
    """The restorations of level and of amplitude as one array. None if neither is worth keeping."""
    means, amplitudes = _statistics(panel)
    flat = ~np.isfinite(amplitudes)
    # A constant series counts as a little quieter than any other.
    floor = np.nan_to_num(np.where(flat, np.inf, amplitudes).min(axis=0), posinf=1.0) - 1
    amplitudes = np.where(flat, floor, amplitudes)
    deviation = np.exp(np.median(amplitudes, axis=0))

    groups = targets if targets.dtype.kind == "i" else _ranges(targets)
    alpha = _FALSE_ALARM / means.shape[1]
    level_spread, amplitude_spread = means.std(axis=0), amplitudes.std(axis=0)
    keeps_amplitude = _depends(amplitudes, groups) < alpha
    if means.shape[1] > 1:  # A gain common to all channels can hide their telling ratios.
        keeps_amplitude |= _depends(amplitudes - amplitudes.mean(1, keepdims=True), groups) < alpha
    keeps_amplitude &= amplitude_spread > _NORMALISED
    # A loud class's means scatter more widely, which tells nothing that its amplitude does not.
    keeps_level = _depends(means, groups, in_spread=~keeps_amplitude) < alpha
    keeps_level &= level_spread > np.where(flat.all(axis=0), 0, _NORMALISED * deviation)
    if not (keeps_level.any() or keeps_amplitude.any()):
        return None

    def restoration(values: np.ndarray, keeps: np.ndarray, spread: np.ndarray) -> Restoration:
        # Beyond the training range a model knows nothing, but a regressor may go a little way.
        low, high = values.min(axis=0), values.max(axis=0)
        weight = np.where(keeps, spread / np.where(keeps, values.std(axis=0), 1), 0)
        return Restoration(low - (high - low) / 2, high + (high - low) / 2, values.mean(0), weight)

    level = restoration(means, keeps_level, np.clip(level_spread / deviation, *_LEVEL_SPREAD))
    gain = restoration(amplitudes, keeps_amplitude, np.clip(amplitude_spread, *_AMPLITUDE_SPREAD))
    return np.array([level, gain])


def scale(panel: Panel, scaling: np.ndarray | None) -> Panel:
    """Float32 series, z-normalised, with whatever `learn_scaling` chose to keep put back."""
    if scaling is None:
        return standardise(panel, *moments(panel, axis=2))
    level, gain = (Restoration(*part) for part in scaling)
    means, amplitudes = _statistics(panel)
    deviations = np.exp(np.where(np.isfinite(amplitudes), amplitudes, 0))
    # Cut at e^5, so that one freak series cannot swamp a batch.
    divisors = deviations / np.exp(gain.apply(amplitudes).clip(-5, 5))
    return standardise(panel, means - level.apply(means) * divisors, divisors)


def describe_scaling(scaling: np.ndarray | None) -> dict[str, list[int]]:
    """The channels whose level, and those whose amplitude, the model sees."""
    weights = np.zeros((2, 0)) if scaling is None else scaling[:, -1, :, 0]
    return {
        name: np.flatnonzero(row).tolist()
        for name, row in zip(("level", "amplitude"), weights, strict=True)
    }


def _statistics(panel: Panel) -> tuple[np.ndarray, np.ndarray]:
    """Each (case, channel, 1) mean and log deviation. The latter is -inf for a constant series."""
    means, deviations = moments(panel, axis=2, if_constant=0.0)
    with np.errstate(divide="ignore"):
        return means, np.log(deviations)


def _depends(values: np.ndarray, groups: np.ndarray, in_spread: Any = True) -> np.ndarray:
    """For each channel of (case, channel, 1) `values`, the p-value of no link with `groups`."""
    groups = np.unique(groups, return_inverse=True)[1]
    p_values = []
    spreads = np.broadcast_to(in_spread, values.shape[1:])[:, 0]
    for column, counts_spread in zip(values[..., 0].T, spreads, strict=True):
        # Ranks withstand outliers. Only raw values can show that a few series are far apart, and
        # only ranges that a class lies on both sides of another.
        tests = [_anova(_ranks(column), groups)]
        if len(column) < 5 * _N_RANGES:
            tests.append(_anova(column, groups))
        elif counts_spread:
            tests.append(_table(column, groups))
        p_values.append(len(tests) * min(tests))
    return np.array(p_values)[:, None]


def _anova(values: np.ndarray, groups: np.ndarray) -> float:
    counts = np.bincount(groups)
    fitted = (np.bincount(groups, values) / counts)[groups]
    between, within = np.square(fitted - values.mean()).sum(), np.square(values - fitted).sum()
    freedom = len(counts) - 1, len(values) - len(counts)
    if min(freedom) < 1 or not np.ptp(values):
        return 1.0
    return float(fdtrc(*freedom, between * freedom[1] / (within * freedom[0]))) if within else 0.0


def _table(values: np.ndarray, groups: np.ndarray) -> float:
    """Pearson's test on the counts of each group in each range of the values."""
    ranges = np.unique(_ranges(values), return_inverse=True)[1]
    counts = np.zeros((ranges.max() + 1, groups.max() + 1))
    np.add.at(counts, (ranges, groups), 1)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(values)
    freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    return (
        float(chdtrc(freedom, (np.square(counts - expected) / expected).sum())) if freedom else 1.0
    )


def _ranks(values: np.ndarray) -> np.ndarray:
    """From 0 to 1, with ties sharing theirs."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / (
        2 * len(values)
    )


def _ranges(values: np.ndarray) -> np.ndarray:
    return (_N_RANGES * _ranks(values)).astype(int)
