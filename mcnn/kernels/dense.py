"""Convolve a few pooled positions and keep each output's maximum, skipping every zero.

ReLU zeroes about half of the inputs, and most of the rest are the same in neighbouring slices.
Weights are (member, tap, out, in).
"""

from typing import Any

import numpy as np

from mcnn.kernels.layout import BLOCK, load_block, splat_block, transpose
from mcnn.kernels.threads import ThreadedKernel, my_jobs
from mcnn.kernels.vectors import (
    CACHE_LINE,
    ceil_div,
    count_bits,
    lowest_bit,
    nonzero_lanes,
    peek,
    prefetch,
    scratch,
    step,
    store,
    vectors_of,
    where_greater,
)

# The outputs that are summed at once, in eight registers.
_WIDE = 2 * BLOCK

_load_wide, _, _splat_wide = vectors_of(_WIDE)


@step
def _add_products(total: Any, panel: np.ndarray, lanes: int, values: np.ndarray, at: int) -> Any:
    while lanes:
        lane = lowest_bit(lanes)
        total = total + _load_wide(panel, lane * _WIDE) * peek(values, at + lane)
        lanes &= lanes - 1
    return total


@step
def _add_run(
    features: np.ndarray,
    at: int,
    gap: int,
    ahead: int,
    count: int,
    panel: np.ndarray,
    changes: np.ndarray,
    sums: np.ndarray,
    to: int,
    to_gap: int,
) -> None:
    """Add `panel`'s product with each of a run of rows, from its change where that is sparser.

    The same rows of the next block, which lie `ahead` floats on, are fetched meanwhile.
    """
    before, total = splat_block(0.0), _splat_wide(0.0)
    for index in range(count):
        row = load_block(features, at + index * gap)
        for line in range(0, BLOCK, CACHE_LINE):
            prefetch(features, at + index * gap + ahead + line)
        lanes, changed = nonzero_lanes(row), nonzero_lanes(row - before)
        if count_bits(changed) < count_bits(lanes):
            store(changes, 0, row - before)
            total = _add_products(total, panel, changed, changes, np.intp(0))
        else:
            total = _add_products(_splat_wide(0.0), panel, lanes, features, at + index * gap)
        store(sums, to + index * to_gap, _load_wide(sums, to + index * to_gap) + total)
        before = row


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
    panel, changes, flat = scratch(BLOCK * _WIDE), scratch(BLOCK), weight.reshape(-1)
    block_size = n_cases * n_slices * n_positions * BLOCK
    jobs = my_jobs(n_members * n_panels * n_cases, worker, n_workers)
    for task in range(jobs.start // n_cases, ceil_div(jobs.stop, n_cases)):
        member, first_out = task // n_panels, task % n_panels * _WIDE
        first_case = max(jobs.start - task * n_cases, 0)
        n_mine = min(jobs.stop - task * n_cases, n_cases) - first_case
        sums, width = scratch(n_mine * n_slices * n_places * _WIDE), min(_WIDE, n_out - first_out)
        sums[:], panel[:] = 0, 0
        for block in range(n_blocks):
            lag, depth = lags[block], starts[block + 1] - starts[block]
            first_row = ((member * n_blocks + block) * n_cases + first_case) * n_slices
            for tap in range(n_taps):
                at = ((member * n_taps + tap) * n_out + first_out) * n_in + starts[block]
                transpose(flat, at, n_in, width, depth, panel, np.intp(0), np.intp(_WIDE))
                for phase in range(min(lag, n_slices)):
                    count = ceil_div(n_slices - phase, lag)
                    for row in range(phase, n_mine * n_slices, n_slices):
                        for place in range(n_places):
                            _add_run(
                                features, ((first_row + row) * n_positions + place + tap) * BLOCK,
                                lag * n_positions * BLOCK, block_size, count, panel, changes,
                                sums, (row * n_places + place) * _WIDE, lag * n_places * _WIDE,
                            )  # fmt: skip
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
