"""Even sampling behind uneven time stamps.

Each function takes the `gaps` before each row, in the order of time, and which rows are the first
of their recordings. It returns the true gaps, or None if it finds that the clock lacks its fault.
"""

import numpy as np

JITTER = 0.1  # of a step
_SAMPLED_GAPS = 10_000


def unrounded(gaps: np.ndarray, is_first: np.ndarray) -> np.ndarray | None:
    """A clock that is written with too few digits takes two sizes of step, in turn."""
    sample = _sample(gaps, is_first)
    if not len(sample) or not (middle := np.quantile(sample, 0.5, method="lower")):
        return None
    sizes, counts = np.unique((sample / middle).round(3), return_counts=True)
    if len(sizes) < 2:
        return None
    short, long = np.sort(sizes[np.argsort(counts)[-2:]]) * middle
    digit, n_rarer = long - short, np.sort(counts)[-2]
    # Unless it is frequent in every recording, a doubled step is a lost row.
    is_frequent = n_rarer >= max(len(sample) / 5, 8 * is_first[:_SAMPLED_GAPS].sum())
    if not JITTER * middle < digit < short * (1.05 if is_frequent else 0.95):
        return None
    is_usual = ~is_first & (np.minimum(np.abs(gaps - short), np.abs(gaps - long)) < digit / 20)
    mean = gaps[is_usual].mean()
    drift = np.where(is_usual, gaps - mean, 0).cumsum()
    drift -= drift[np.maximum.accumulate(np.where(is_usual, 0, np.arange(len(gaps))))]
    is_even = is_usual[~is_first].mean() > 0.9 and np.abs(drift).max() <= 1.5 * digit
    return np.where(is_usual, mean, gaps) if is_even else None


def unpacketed(gaps: np.ndarray, is_first: np.ndarray) -> np.ndarray | None:
    """Rows that were stamped on arrival come in packets, of up to about 20, at a steady rate."""
    sample = _sample(gaps, is_first)
    if not len(sample):
        return None
    is_wait = sample > np.quantile(sample, 0.97) / 3
    waits, within = sample[is_wait], sample[~is_wait]
    if not 0.035 < is_wait.mean() <= 0.55 or len(waits) < 3 or within.sum() > waits.sum() / 10:
        return None
    wait = np.median(waits)
    is_coarse = np.mean(within > 0) < 0.1
    if is_coarse or np.mean(np.abs(waits - wait) < wait / 2) < 0.8:
        return None
    n_rows = np.median(np.diff(np.flatnonzero((is_first | (gaps > wait / 3))[:_SAMPLED_GAPS])))
    step = wait / n_rows + within.mean() * (1 - 1 / n_rows)
    return step + np.where(gaps > 2 * wait, gaps - wait, 0)


def spread(gaps: np.ndarray, is_first: np.ndarray, is_repeat: np.ndarray) -> np.ndarray:
    """For a clock that is coarser than the sampling."""
    ticks = gaps[~is_first & ~is_repeat]
    tick = np.median(ticks) if len(ticks) else 1.0
    step = tick / np.median(np.diff(np.flatnonzero(~is_repeat), append=len(gaps)))
    return step + np.where(gaps > 1.5 * tick, gaps - tick, 0)


def _sample(gaps: np.ndarray, is_first: np.ndarray) -> np.ndarray:
    return gaps[:_SAMPLED_GAPS][~is_first[:_SAMPLED_GAPS]]
