"""Put recordings with time stamps on one even grid. docs/data.md states the rule."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcnn.data import clocks, limits
from mcnn.errors import UserError

LONG_GAP = 10  # steps
_MAX_RATE_CHANGE = 20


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
    notes = []
    if (even := _mended(clocks.unpacketed(gaps, is_first), gaps, step)) is not gaps:
        gaps, notes = even, ["rows that came in packets are spread evenly"]
    is_repeat = (gaps == 0) & ~is_first
    if is_repeat.mean() > 0.4 and not all(_same_as_last(c[order], is_repeat) for c in channels):
        gaps, is_repeat = clocks.spread(gaps, is_first, is_repeat, order), np.zeros_like(is_repeat)
        notes.append("rows that share a time stamp are spread evenly, in the file's order")
    kept = np.flatnonzero(~is_repeat)
    if len(kept) < len(order):
        notes.append(f"{len(order) - len(kept)} repeated time stamps averaged")
    recordings, is_first, gaps = recordings[kept], is_first[kept], gaps[kept]
    gaps = _mended(clocks.unrounded(gaps, is_first), gaps, step)
    step = _step(gaps[~is_first], step)

    gaps /= step
    whole = np.maximum(gaps.round(), 1)
    gaps = np.where(np.abs(gaps - whole) <= clocks.JITTER, whole, gaps)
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


def _mended(mended: np.ndarray | None, gaps: np.ndarray, trained: float | None) -> np.ndarray:
    """A model whose training times were taken as written goes on taking them so."""
    if mended is None:
        return gaps
    if not trained:
        return mended
    new, old = (abs(np.log(np.median(each[each > 0]) / trained)) for each in (mended, gaps))
    return mended if new < old else gaps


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
