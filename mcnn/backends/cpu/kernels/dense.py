"""Convolve a few pooled positions and keep each output's maximum, skipping every zero.

ReLU zeroes about half of the inputs, and most of the rest are the same in neighbouring slices.
Weights are (member, tap, out, in).
"""

from typing import Any

import numpy as np

from mcnn.backends.cpu.kernels.layout import BLOCK, load_block, splat_block, transpose
from mcnn.backends.cpu.kernels.threads import ThreadedKernel, my_jobs
from mcnn.backends.cpu.kernels.vectors import (
    LANES,
    ceil_div,
    count_bits,
    load,
    lowest_bit,
    nonzero_lanes,
    peek,
    poke,
    scratch,
    splat,
    step,
    store,
    vectors_of,
    where_greater,
)

# The outputs that are summed at once, in eight registers.
_WIDE = 2 * BLOCK
# The rows whose zeros are found ahead of their sums, so that the processor sees each loop's end.
_GROUP = 16
_TILE = 8

_load_wide, _, _splat_wide = vectors_of(_WIDE)


@step
def _add_run(rows: Any, slices: Any, panel: np.ndarray, room: Any, target: Any) -> None:
    """Add `panel`'s product with each of a run of rows, from its change where that is sparser.

    A run takes every `lag`-th slice, and goes on from one case to the next.
    """
    (features, at, gap, count), (slice_index, lag, n_slices) = rows, slices
    (values, masks), (sums, to, to_gap) = room, target
    before, total = splat_block(0.0), _splat_wide(0.0)
    for first in range(0, count, _GROUP):
        size, are_changes = min(_GROUP, count - first), 0
        for index in range(size):
            row = load_block(features, at)
            lanes, changed = nonzero_lanes(row), nonzero_lanes(row - before)
            is_change = count_bits(changed) < count_bits(lanes)
            store(values, index * BLOCK, where_greater(is_change, 0, row - before, row))
            poke(masks, index, changed if is_change else lanes)
            are_changes |= is_change << index
            before, at, slice_index = row, at + gap, slice_index + lag
            if slice_index >= n_slices:  # so that a series' round-off is its own
                before, slice_index = splat_block(0.0), slice_index - n_slices
        for index in range(size):
            if not are_changes >> index & 1:
                total = _splat_wide(0.0)
            lanes = peek(masks, index)
            while lanes:
                lane = lowest_bit(lanes)
                total = total + _load_wide(panel, lane * _WIDE) * peek(values, index * BLOCK + lane)
                lanes &= lanes - 1
            store(sums, to, _load_wide(sums, to) + total)
            to += to_gap


@step
def _add_tile(rows: Any, depth: int, panel: np.ndarray, lane: int, target: Any) -> None:
    """The same for `LANES` outputs of eight rows, which share each load and skip nothing.

    A short tile repeats its last row.
    """
    (features, at, gap, count), (sums, to, to_gap) = rows, target
    last = at + (count - 1) * gap
    a1, a2, a3 = min(at + gap, last), min(at + 2 * gap, last), min(at + 3 * gap, last)
    a4, a5, a6 = min(at + 4 * gap, last), min(at + 5 * gap, last), min(at + 6 * gap, last)
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat(0.0)
    for i in range(depth):
        weights = load(panel, i * _WIDE + lane)
        s0, s1 = s0 + weights * peek(features, at + i), s1 + weights * peek(features, a1 + i)
        s2, s3 = s2 + weights * peek(features, a2 + i), s3 + weights * peek(features, a3 + i)
        s4, s5 = s4 + weights * peek(features, a4 + i), s5 + weights * peek(features, a5 + i)
        s6, s7 = s6 + weights * peek(features, a6 + i), s7 + weights * peek(features, last + i)
    for index, total in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
        if index < count:
            place = to + index * to_gap + lane
            store(sums, place, load(sums, place) + total)


@ThreadedKernel
def convolve_max(
    weight: np.ndarray,
    features: np.ndarray,
    starts: np.ndarray,
    lags: np.ndarray,
    out: np.ndarray,
    winners: np.ndarray,
    worker: int,
    n_workers: int,
) -> None:
    """Rows of `features` are (case, slice, position), and `winners` gets each maximum's position.

    A block's features are most like those of `lags[block]` slices before.
    """
    n_members, n_taps, n_out, n_in = weight.shape
    _, n_blocks, n_cases, n_slices, n_positions, _ = features.shape
    n_places, n_panels = n_positions - n_taps + 1, ceil_div(n_out, _WIDE)
    panel, flat = scratch(BLOCK * _WIDE), weight.reshape(-1)
    room = scratch(_GROUP * BLOCK), np.empty(_GROUP, np.int64)
    jobs = my_jobs(n_members * n_panels * n_cases, worker, n_workers)
    for task in range(jobs.start // n_cases, ceil_div(jobs.stop, n_cases)):
        member, first_out = task // n_panels, task % n_panels * _WIDE
        first_case = max(jobs.start - task * n_cases, 0)
        n_mine = min(jobs.stop - task * n_cases, n_cases) - first_case
        sums, width = scratch(n_mine * n_slices * n_places * _WIDE), min(_WIDE, n_out - first_out)
        sums[:], panel[:] = 0, 0
        for block in range(n_blocks):
            lag, depth = min(lags[block], n_slices), starts[block + 1] - starts[block]
            first_row = ((member * n_blocks + block) * n_cases + first_case) * n_slices
            for tap in range(n_taps):
                at = ((member * n_taps + tap) * n_out + first_out) * n_in + starts[block]
                transpose(flat, at, n_in, width, depth, panel, np.intp(0), np.intp(_WIDE))
                if n_slices == 1 and width <= BLOCK:  # A run would waste most of its lanes.
                    for first in range(0, n_mine, _TILE):
                        for place in range(n_places):
                            at = ((first_row + first) * n_positions + place + tap) * BLOCK
                            rows = features, at, n_positions * BLOCK, min(_TILE, n_mine - first)
                            target = sums, (first * n_places + place) * _WIDE, n_places * _WIDE
                            for lane in range(0, width, LANES):
                                _add_tile(rows, depth, panel, lane, target)
                    continue
                for phase in range(lag):
                    count = ceil_div(n_mine * n_slices - phase, lag)
                    for place in range(n_places):
                        at = ((first_row + phase) * n_positions + place + tap) * BLOCK
                        rows = features, at, lag * n_positions * BLOCK, count
                        target = sums, (phase * n_places + place) * _WIDE, lag * n_places * _WIDE
                        _add_run(rows, (phase, lag, n_slices), panel, room, target)
        for lane in range(0, width, BLOCK):
            block = member * out.shape[1] + (first_out + lane) // BLOCK
            for row in range(n_mine * n_slices):
                best, winner = load_block(sums, row * n_places * _WIDE + lane), splat_block(0.0)
                for place in range(1, n_places):
                    value = load_block(sums, (row * n_places + place) * _WIDE + lane)
                    winner = where_greater(value, best, place, winner)
                    best = where_greater(value, best, value, best)
                to = ((block * n_cases + first_case) * n_slices + row) * BLOCK
                store(out, to, best)
                store(winners, to, winner)
