"""Slide a bank of dilated filters and shapelets along each series, and pool as it goes.

Vector lanes hold different filters, and responses are kept for only a few windows at a time. Filter
`f` is rival `f // N_GROUPS` of group `f % N_GROUPS`, whatever the processor's vector width.
"""

from typing import Any

import numpy as np

from mcnn.backends.cpu.kernels.matmul import TILE_ROWS, multiply_tile
from mcnn.backends.cpu.kernels.vectors import (
    LANES,
    ceil_div,
    inline,
    kernel,
    load,
    maximum,
    minimum,
    peek,
    poke,
    scratch,
    splat,
    store,
    where_greater,
)

N_TAPS = 9
N_RIVALS = 8
N_GROUPS = 32
N_FILTERS = N_RIVALS * N_GROUPS
N_WORDS = 2**N_RIVALS
# A histogram is 32 times the size of a group's other features, so only a few groups keep one.
N_SPELLING_GROUPS = 4
# Where each kind of feature starts among those of one scale. Shapelets have their distances and
# then their matches.
POSITION, CROSSINGS, WINS, LOSSES, WORDS = range(0, 5 * N_FILTERS, N_FILTERS)
SHAPELETS = WORDS + N_SPELLING_GROUPS * N_WORDS
NORMALISED_SHAPELETS = SHAPELETS + 2 * N_FILTERS
N_FEATURES = NORMALISED_SHAPELETS + 2 * N_FILTERS
# Keeps the round-off in a flat window from being blown up into a shape.
FLAT_VARIANCE = 1e-10

_BLOCK = 512 // LANES  # windows whose responses fit the nearest cache
_FAR = 1e18  # fills a tile of windows with ones that match nothing


@kernel
def mix_signals(
    view: np.ndarray, mixes: np.ndarray, smoothing: int, padding: int, signals: np.ndarray
) -> None:
    """Fill (case, signal, padded time) `signals` with moving averages of mixes of `view`'s rows."""
    length = view.shape[2]
    mixed = np.empty(length, np.float32)
    signals[:] = 0
    for case in range(len(view)):
        for signal in range(len(mixes)):
            mixed[:] = 0
            for row in range(view.shape[1]):
                weight = mixes[signal, row]
                if weight != 0:
                    for time in range(length):
                        mixed[time] += weight * view[case, row, time]
            start = (case * len(mixes) + signal) * signals.shape[2] + padding
            first, total = -(smoothing // 2), 0.0
            for time in range(first, first + smoothing):
                total += peek(mixed, min(max(time, 0), length - 1))
            for time in range(length):
                mean = total / smoothing if smoothing > 1 else np.float64(peek(mixed, time))
                poke(signals, start + time, mean)
                entering = np.float64(peek(mixed, min(time + first + smoothing, length - 1)))
                total += entering - peek(mixed, max(time + first, 0))


@inline
def _spell(responses: np.ndarray, count: int, spelled: np.ndarray, out: np.ndarray) -> None:
    for window in range(count):
        word = splat(0)
        for rival in range(N_RIVALS):
            word = word * 2 + where_greater(
                load(responses, (rival * _BLOCK + window) * LANES), 0, 1, 0
            )
        store(spelled, window * LANES, word)
    for window in range(count):
        for group in range(N_SPELLING_GROUPS):
            at = WORDS + group * N_WORDS + np.int32(peek(spelled, window * LANES + group))
            poke(out, at, peek(out, at) + np.float32(1))


@kernel
def _pool_filters(
    windows: np.ndarray,
    times: np.ndarray,
    taps: np.ndarray,
    thresholds: np.ndarray,
    room: np.ndarray,
    out: np.ndarray,
) -> None:
    """`taps` is (vector, tap, lane). Adds to `out`, and leaves counts in the start of `room`."""
    offsets = np.arange(N_TAPS) * windows.shape[1]
    room[: 2 * N_FILTERS] = 0
    responses = room[2 * N_FILTERS :]
    extremes = responses[N_RIVALS * _BLOCK * LANES :]
    for first in range(0, len(times), _BLOCK):
        count = min(_BLOCK, len(times) - first)
        for group in range(0, N_GROUPS, LANES):
            for rival in range(N_RIVALS):
                for window in range(0, count, TILE_ROWS):
                    multiply_tile(
                        windows, first + window, 1, offsets,
                        taps, (rival * N_GROUPS + group) * N_TAPS, N_TAPS,
                        responses, (rival * _BLOCK + window) * LANES, LANES, False,
                    )  # fmt: skip
            if group == 0:
                _spell(responses, count, extremes, out)
            for window in range(count):
                highest = lowest = load(responses, window * LANES)
                for rival in range(1, N_RIVALS):
                    response = load(responses, (rival * _BLOCK + window) * LANES)
                    highest, lowest = maximum(highest, response), minimum(lowest, response)
                store(extremes, 2 * window * LANES, highest)
                store(extremes, (2 * window + 1) * LANES, lowest)
            for rival in range(N_RIVALS):
                at = rival * N_GROUPS + group
                n_above, was_above = load(room, at), load(room, N_FILTERS + at)
                when, rises = load(out, POSITION + at), load(out, CROSSINGS + at)
                wins, losses = load(out, WINS + at), load(out, LOSSES + at)
                threshold = load(thresholds, at)
                for window in range(count):
                    response = load(responses, (rival * _BLOCK + window) * LANES)
                    above = where_greater(response, threshold, 1, 0)
                    n_above, when = n_above + above, when + above * peek(times, first + window)
                    rises, was_above = rises + maximum(above - was_above, 0), above
                    highest = load(extremes, 2 * window * LANES)
                    lowest = load(extremes, (2 * window + 1) * LANES)
                    wins = wins + where_greater(highest, response, 0, response)
                    losses = losses + where_greater(response, lowest, 0, 1)
                store(room, at, n_above)
                store(room, N_FILTERS + at, was_above)
                store(out, POSITION + at, when)
                store(out, CROSSINGS + at, rises)
                store(out, WINS + at, wins)
                store(out, LOSSES + at, losses)


@inline
def _farther(distance: Any, lanes: Any, value: float) -> Any:
    gap = lanes - value
    return distance + gap * gap


@kernel
def _pool_shapelets(
    windows: np.ndarray, n_windows: int, shapelets: np.ndarray, radii: np.ndarray, out: np.ndarray
) -> None:
    width = windows.shape[1]
    windows[:, n_windows:] = _FAR
    for at in range(0, N_FILTERS, LANES):
        nearest, matches, radius = splat(np.inf), splat(0), load(radii, at)
        for window in range(0, n_windows, 4):  # Four sums hide each other's latency.
            d0 = d1 = d2 = d3 = splat(0)
            for tap in range(N_TAPS):
                lanes, here = load(shapelets, tap * N_FILTERS + at), tap * width + window
                d0 = _farther(d0, lanes, peek(windows, here))
                d1 = _farther(d1, lanes, peek(windows, here + 1))
                d2 = _farther(d2, lanes, peek(windows, here + 2))
                d3 = _farther(d3, lanes, peek(windows, here + 3))
            nearest = minimum(nearest, minimum(minimum(d0, d1), minimum(d2, d3)))
            matches = matches + (
                (where_greater(radius, d0, 1, 0) + where_greater(radius, d1, 1, 0))
                + (where_greater(radius, d2, 1, 0) + where_greater(radius, d3, 1, 0))
            )
        store(out, at, nearest)
        store(out, N_FILTERS + at, matches)


@kernel
def _normalise(windows: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> None:
    mean[:] = 0
    variance[:] = 0
    for tap in range(N_TAPS):
        for window in range(len(mean)):
            mean[window] += windows[tap, window]
    for tap in range(N_TAPS):
        for window in range(len(mean)):
            windows[tap, window] -= mean[window] / np.float32(N_TAPS)
            variance[window] += windows[tap, window] ** 2 / np.float32(N_TAPS)
    for window in range(len(mean)):
        variance[window] = np.sqrt(variance[window] + np.float32(FLAT_VARIANCE))
    for tap in range(N_TAPS):
        for window in range(len(mean)):
            windows[tap, window] /= variance[window]


@kernel
def pool_bank(
    view: np.ndarray,
    geometry: np.ndarray,
    mixes: np.ndarray,
    taps: np.ndarray,
    thresholds: np.ndarray,
    shapelets: np.ndarray,
    radii: np.ndarray,
    features: np.ndarray,
) -> None:
    """Fill (case, scale, feature) `features` from a (case, row, time) `view`.

    The other arrays are those of `models.plus.banks.Bank`. A filter gives its mean POSITION in time
    (-0.5 to 0.5) above its threshold, its CROSSINGS of that, the sum of its responses where it WINS
    in its group, and its count of LOSSES there. The signs of a group's responses spell WORDS.
    Shapelets give the squared distance to the nearest window, and the count of windows within their
    radius. All but positions are then rooted, so that rare and common events vary alike.
    """
    n_signals = mixes.shape[1]
    room = scratch(2 * N_FILTERS + (N_RIVALS + 2) * _BLOCK * LANES)
    packed = scratch(N_TAPS * N_FILTERS)
    for scale in range(len(geometry)):
        dilation, smoothing, padding, stride = geometry[scale]
        signals = np.empty((1, n_signals, view.shape[2] + 2 * padding), np.float32)
        n_windows = ceil_div(signals.shape[2] - (N_TAPS - 1) * dilation, stride)
        windows = np.zeros((N_TAPS, ceil_div(n_windows, TILE_ROWS) * TILE_ROWS), np.float32)
        times, mean, variance = [np.empty(n_windows, np.float32) for _ in range(3)]
        for window in range(n_windows):
            times[window] = (window + 0.5) / n_windows - 0.5
        for at in range(0, N_FILTERS, LANES):
            for tap in range(N_TAPS):
                lanes = load(taps, (scale * N_TAPS + tap) * N_FILTERS + at)
                store(packed, at * N_TAPS + tap * LANES, lanes)
        for case in range(len(view)):
            mix_signals(view[case : case + 1], mixes[scale], smoothing, padding, signals)
            for tap in range(N_TAPS):
                start = tap % n_signals * signals.shape[2] + tap * dilation
                for window in range(n_windows):
                    windows[tap, window] = peek(signals, start + window * stride)
            out = features[case, scale]
            out[:SHAPELETS] = 0
            _pool_filters(windows, times, packed, thresholds[scale], room, out)
            for kind, at in enumerate((SHAPELETS, NORMALISED_SHAPELETS)):
                if kind:
                    _normalise(windows, mean, variance)
                _pool_shapelets(
                    windows, n_windows, shapelets[scale, kind], radii[scale, kind], out[at:]
                )
            for at in range(N_FILTERS):
                poke(out, at, peek(out, at) / max(peek(room, at), np.float32(1)))
            for at in range(CROSSINGS, N_FEATURES):
                poke(out, at, np.sqrt(max(peek(out, at), np.float32(0))))
