"""Put recordings with time stamps on one even grid. docs/data.md states the rule."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcnn.data import limits
from mcnn.errors import UserError

LONG_GAP = 10  # steps
_JITTER = 0.1  # of a step
_MAX_RATE_CHANGE = 20
_SAMPLED_GAPS = 10_000


class Grid(NamedTuple):
    """Recordings end to end."""

    values: np.ndarray  # (channel, point)
    rows: np.ndarray  # for each point, the last row at or before it
    recordings: np.ndarray  # for each stretch
    starts: np.ndarray  # of each stretch, and then the end of the last
    step: float
    notes: list[str]


def to_grid(
    channels: Sequence[np.ndarray],
    recordings: np.ndarray,
    times: np.ndarray,
    step: float | None,
    cut_at_gaps: bool,
) -> Grid:
    """All have a value for each row, in any order. `step` is training's, or else the median one."""
    order = np.lexsort([times, recordings])
    recordings, gaps = recordings[order], np.diff(times[order], prepend=0)
    is_first = np.diff(recordings, prepend=-1) != 0
    is_repeat, notes = (gaps == 0) & ~is_first, []
    if is_repeat.mean() > 0.4 and not all(_same_as_last(c[order], is_repeat) for c in channels):
        gaps, is_repeat = _spread(gaps, is_first, is_repeat, order), np.zeros_like(is_repeat)
        notes.append("rows that share a time stamp are spread evenly, in the file's order")
    kept = np.flatnonzero(~is_repeat)
    if len(kept) < len(order):
        notes.append(f"{len(order) - len(kept)} repeated time stamps averaged")
    recordings, is_first, gaps = recordings[kept], is_first[kept], gaps[kept]
    _undo_rounding(gaps, is_first)
    step = _step(gaps[~is_first], step)

    gaps /= step
    whole = np.maximum(gaps.round(), 1)
    gaps = np.where(np.abs(gaps - whole) <= _JITTER, whole, gaps)
    if cut_at_gaps:
        is_first |= gaps > LONG_GAP
    else:  # A pause of a week must not drown a minute's recording.
        gaps = np.minimum(gaps, np.maximum(np.bincount(recordings), LONG_GAP)[recordings])
    gaps[is_first] = 0
    firsts, places = np.flatnonzero(is_first), gaps.cumsum()
    counts = np.diff(firsts, append=len(gaps))
    places = (places - np.repeat(places[firsts], counts)).round(4)
    starts = np.append(0, (places[firsts + counts - 1].astype(int) + 1).cumsum())
    limits.check_values("the recordings", len(channels), int(starts[-1]))
    places += np.repeat(starts[:-1], counts)

    points = np.arange(starts[-1])
    is_even = np.array_equal(points, places)
    if not is_even:
        notes.append(f"gaps and uneven steps interpolated to a step of {step:g}")
    values = np.empty((len(channels), len(points)))
    for row, channel in zip(values, channels, strict=True):
        known = _mean_of_repeats(channel[order], kept) if len(kept) < len(order) else channel[order]
        row[:] = known if is_even else np.interp(points, places, known)
    rows = order[kept if is_even else kept[np.searchsorted(places, points, side="right") - 1]]
    return Grid(values, rows, recordings[firsts], starts, step, notes)


def _same_as_last(values: np.ndarray, is_repeat: np.ndarray) -> bool:
    """As in a file that was joined to itself, or with a row for each sensor's reading."""
    return not (np.abs(np.diff(values))[is_repeat[1:]] > 0).any()


def _spread(
    gaps: np.ndarray, is_first: np.ndarray, is_repeat: np.ndarray, order: np.ndarray
) -> np.ndarray:
    """For a clock that is coarser than the sampling."""
    if (np.diff(order)[is_repeat[1:]] != 1).mean() > 0.1:
        raise UserError(
            "most time stamps repeat, in rows that lie apart. If those are different recordings, "
            "set data.id_column; if the clock is too coarse to order them, sort the rows"
        )
    ticks = gaps[~is_first & ~is_repeat]
    tick = np.median(ticks) if len(ticks) else 1.0
    step = tick / np.median(np.diff(np.flatnonzero(~is_repeat), append=len(gaps)))
    return step + np.where(gaps > 1.5 * tick, gaps - tick, 0)


def _undo_rounding(gaps: np.ndarray, is_first: np.ndarray) -> None:
    """An even clock that is written with too few digits takes two sizes of step, in turn."""
    sample = gaps[:_SAMPLED_GAPS][~is_first[:_SAMPLED_GAPS]]
    if len(sample) < 2:
        return
    middle = np.quantile(sample, 0.5, method="lower")
    sizes, counts = np.unique((sample / middle).round(3), return_counts=True)
    if len(sizes) < 2:
        return
    short, long = np.sort(sizes[np.argsort(counts)[-2:]]) * middle
    digit, n_rarer = long - short, np.sort(counts)[-2]
    # Unless it is frequent in every recording, a doubled step is a lost row.
    is_frequent = n_rarer >= max(len(sample) / 5, 8 * is_first[:_SAMPLED_GAPS].sum())
    if not _JITTER * middle < digit < short * (1.05 if is_frequent else 0.95):
        return
    is_usual = ~is_first & (np.minimum(np.abs(gaps - short), np.abs(gaps - long)) < digit / 20)
    mean = gaps[is_usual].mean()
    drift = np.where(is_usual, gaps - mean, 0).cumsum()
    drift -= drift[np.maximum.accumulate(np.where(is_usual, 0, np.arange(len(gaps))))]
    if is_usual[~is_first].mean() > 0.9 and np.abs(drift).max() <= 1.5 * digit:
        gaps[is_usual] = mean


def _step(gaps: np.ndarray, trained: float | None) -> float:
    if not len(gaps):
        raise UserError("every recording has one time point; check data.id_column")
    own = float(f"{np.quantile(gaps, 0.5, method='lower'):.6g}")
    if trained and not 1 / _MAX_RATE_CHANGE < own / trained < _MAX_RATE_CHANGE:
        raise UserError(f"its time steps by {own:g}, and training's by {trained:g}; use one unit")
    return trained or own


def _mean_of_repeats(values: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.add.reduceat(np.where(known, values, 0), firsts) / np.add.reduceat(
            1 * known, firsts
        )
