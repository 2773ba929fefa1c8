"""Put recordings with time stamps on one even grid. docs/data.md states the rule."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mcnn.data import limits
from mcnn.data.time import clocks
from mcnn.errors import UserError

LONG_GAP = 10  # steps
_MAX_RATE_CHANGE = 20
_FEW_REPEATS = 5


class Grid(NamedTuple):
    """Recordings end to end."""

    place: Callable[[int], np.ndarray]  # gives a channel's value at each point
    rows: np.ndarray  # for each point, the last row at or before it
    recordings: np.ndarray  # for each stretch
    starts: np.ndarray  # of each stretch, and then the end of the last
    step: float
    notes: list[str]


def to_grid(
    channels: Sequence[np.ndarray],
    order: np.ndarray,
    starts: np.ndarray,
    times: np.ndarray,
    step: float | None,
    cut_at_gaps: bool,
) -> Grid:
    """The rest are as in a `Timeline`. `step` is training's, or else the median one is taken."""
    is_first = np.zeros(len(order), bool)
    is_first[starts[:-1]] = True
    gaps, is_repeat, notes = _true_gaps(channels, order, is_first, times, step)
    kept: Any = np.flatnonzero(~is_repeat) if is_repeat.any() else slice(None)
    is_first, gaps = is_first[kept], gaps[kept]
    gaps = _mended(clocks.unrounded(gaps, is_first), gaps, step)
    step = _step(gaps[~is_first], step)

    # Only the steps that are not one are worked on, since there are mostly few.
    gaps /= step
    odd = np.flatnonzero(((gaps < 1 - clocks.JITTER) | (gaps > 1 + clocks.JITTER)) & ~is_first)
    begins, whole = np.flatnonzero(is_first), np.maximum(gaps[odd].round(), 1)
    sizes = np.where(np.abs(gaps[odd] - whole) <= clocks.JITTER, whole, gaps[odd])
    if cut_at_gaps:
        is_first[odd[sizes > LONG_GAP]] = True
    else:  # A pause of a week must not drown a minute's recording.
        counts = np.diff(begins, append=len(gaps))[begins.searchsorted(odd, side="right") - 1]
        sizes = np.minimum(sizes, np.maximum(counts, LONG_GAP))
    firsts, rows, places = np.flatnonzero(is_first), order[kept], None
    starts = np.append(firsts, len(gaps))
    if not is_first[odd].all():
        notes.append(f"gaps and uneven steps interpolated to a step of {step:g}")
        gaps[:], gaps[odd] = 1, sizes
        gaps[firsts] = 0
        places, counts = gaps.cumsum(out=gaps), np.diff(starts)
        places = (places - np.repeat(places[firsts], counts)).round(4)
        starts = np.append(0, (places[firsts + counts - 1].astype(int) + 1).cumsum())
        limits.check_values("the recordings", len(channels), int(starts[-1]))
        places += np.repeat(starts[:-1], counts)
        rows = rows[places.searchsorted(np.arange(starts[-1]), side="right") - 1]

    is_in_order = (order[1:] > order[:-1]).all()

    def place(channel: int) -> np.ndarray:
        known = channels[channel] if is_in_order else channels[channel][order]
        known = known if isinstance(kept, slice) else _mean_of_repeats(known, kept)
        return known if places is None else np.interp(np.arange(len(rows)), places, known)

    return Grid(place, rows, begins.searchsorted(firsts, side="right") - 1, starts, step, notes)


def _true_gaps(
    channels: Sequence[np.ndarray],
    order: np.ndarray,
    is_first: np.ndarray,
    times: np.ndarray,
    step: float | None,
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The time before each row, which rows repeat the one before, and notes."""
    gaps, notes = np.empty(len(times)), []
    gaps[0] = 0
    np.subtract(times[1:], times[:-1], out=gaps[1:])
    if (even := _mended(clocks.unpacketed(gaps, is_first), gaps, step)) is not gaps:
        gaps, notes = even, ["rows that came in packets are spread evenly"]
    is_repeat = (gaps == 0) & ~is_first
    later = np.flatnonzero(is_repeat)
    rows, before = order[later], order[later - 1]
    # A file that was joined to itself has no such rows, nor one with a row for each reading.
    differs = np.any([np.abs(channel[rows] - channel[before]) > 0 for channel in channels], axis=0)
    if np.sum(differs & (rows - before != 1)) > max(_FEW_REPEATS, len(order) / 50):
        raise UserError(
            "time stamps repeat, in rows that lie apart. If those are different recordings, set "
            "data.id_column; if they are different channels, data.channel_column; if the clock is "
            "too coarse to order them, sort the rows"
        )
    if is_repeat.mean() > 0.4 and differs.any():
        notes.append("rows that share a time stamp are spread evenly, in the file's order")
        return clocks.spread(gaps, is_first, is_repeat), np.zeros_like(is_repeat), notes
    return (
        gaps,
        is_repeat,
        notes + [f"{len(later):,} repeated time stamps averaged"] * bool(len(later)),
    )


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
    own = float(f"{np.quantile(gaps, 0.5, method='lower', overwrite_input=True):.6g}")
    if trained and not 1 / _MAX_RATE_CHANGE < own / trained < _MAX_RATE_CHANGE:
        raise UserError(f"its time steps by {own:g}, and training's by {trained:g}; use one unit")
    return trained or own


def _mean_of_repeats(values: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.add.reduceat(np.where(known, values, 0), firsts) / np.add.reduceat(
            1 * known, firsts
        )
