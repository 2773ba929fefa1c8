"""Convolve a few pooled positions and keep each output's maximum, skipping every zero.

ReLU zeroes about half of the inputs, most of the rest are the same in neighbouring slices, and
only the winning position has a gradient. Weights are (member, tap, out, in).
"""

import numpy as np

from mcnn.kernels.layout import BLOCK, load_block, load_block_part, splat_block, transpose
from mcnn.kernels.threads import ThreadedKernel, my_jobs
from mcnn.kernels.vectors import (
    CACHE_LINE,
    ceil_div,
    count_bits,
    kernel,
    lowest_bit,
    nonzero_lanes,
    peek,
    poke,
    prefetch,
    scratch,
    step,
    store,
    store_part,
    vectors_of,
    where_greater,
)

# The outputs that are summed at once, in eight registers.
_WIDE = 2 * BLOCK
# The rows of weights that stay in the first-level cache while a whole batch reads them.
_N_CACHED = 128
_ROWS_AHEAD = 4

_load_wide, _, _splat_wide = vectors_of(_WIDE)


@step
def _add_products(
    features: np.ndarray,
    at: int,
    gap: int,
    count: int,
    panel: np.ndarray,
    changes: np.ndarray,
    sums: np.ndarray,
    to: int,
    to_gap: int,
) -> None:
    """Add `panel`'s product with each of a run of rows, from its change where that is sparser."""
    before, total = splat_block(0.0), _splat_wide(0.0)
    for index in range(count):
        row = load_block(features, at + index * gap)
        lanes, changed = nonzero_lanes(row), nonzero_lanes(row - before)
        if count_bits(changed) < count_bits(lanes):
            store(changes, 0, row - before)
            lanes = changed
        else:
            store(changes, 0, row)
            total = _splat_wide(0.0)
        while lanes:
            lane = lowest_bit(lanes)
            total = total + _load_wide(panel, lane * _WIDE) * peek(changes, lane)
            lanes &= lanes - 1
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
                            _add_products(
                                features, ((first_row + row) * n_positions + place + tap) * BLOCK,
                                lag * n_positions * BLOCK, count, panel, changes,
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


@kernel
def _list_gradients(
    upstream: np.ndarray, winners: np.ndarray, n_out: int, n_positions: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The gradients that are not zero, listed for each output, and then for each chunk and row.

    Returns them, the offset of the row or output that each multiplies, and each list's span.
    """
    n_cases = upstream.shape[1]
    n_rows, by_row = n_cases * n_positions, n_out * n_cases
    n_lists = n_out + ceil_div(n_out, _N_CACHED) * n_rows
    values = np.empty(by_row + (n_lists - n_out) * _N_CACHED, np.float32)
    offsets, spans = np.empty(len(values), np.int32), np.empty((n_lists, 2), np.intp)
    for index in range(n_lists):
        start = index * n_cases if index < n_out else by_row + (index - n_out) * _N_CACHED
        spans[index, 0] = spans[index, 1] = start
    for output in range(n_out):
        at, end = output // BLOCK * n_cases * BLOCK + output % BLOCK, output * n_cases
        chunk, place = divmod(output, _N_CACHED)
        for case in range(n_cases):
            value = peek(upstream, at + case * BLOCK)
            row = case * n_positions + np.int32(peek(winners, at + case * BLOCK))
            other = 2 * (n_out + chunk * n_rows + row) + 1
            for to, offset in ((end, row), (peek(spans, other), place)):
                poke(values, to, value)
                poke(offsets, to, offset * BLOCK)
            end += value != 0
            poke(spans, other, peek(spans, other) + (value != 0))
        spans[output, 1] = end
    return values, offsets, spans


@step
def _weighted_sum(
    rows: np.ndarray, at: int, values: np.ndarray, offsets: np.ndarray, start: int, end: int
) -> np.ndarray:
    # Two sums hide the latency of the additions.
    even = odd = splat_block(0.0)
    for n in range(start, end - 1, 2):
        even = even + load_block(rows, at + peek(offsets, n)) * peek(values, n)
        odd = odd + load_block(rows, at + peek(offsets, n + 1)) * peek(values, n + 1)
    if (end - start) & 1:
        even = even + load_block(rows, at + peek(offsets, end - 1)) * peek(values, end - 1)
    return even + odd


@ThreadedKernel
def convolve_max_gradient(
    weight: np.ndarray,
    features: np.ndarray,
    starts: np.ndarray,
    winners: np.ndarray,
    upstream: np.ndarray,
    weight_gradient: np.ndarray,
    features_gradient: np.ndarray,
    worker: int,
    n_workers: int,
) -> None:
    """Both gradients, with one slice a case."""
    n_members, n_taps, n_out, n_in = weight.shape
    _, n_blocks, n_cases, _, n_positions, _ = features.shape
    n_rows, done, panel = n_cases * n_positions, -1, scratch(n_out * BLOCK)
    for job in my_jobs(n_members * n_blocks, worker, n_workers):
        member, block = divmod(job, n_blocks)
        if member != done:
            values, offsets, spans = _list_gradients(
                upstream[member], winners[member], n_out, n_positions
            )
            done = member
        width = starts[block + 1] - starts[block]
        for row in range(job * n_rows, (job + 1) * n_rows):
            store(features_gradient, row * BLOCK, splat_block(0.0))
        for tap in range(n_taps):
            first, corner = (job * n_rows + tap) * BLOCK, (member * n_taps + tap) * n_out * n_in
            for output in range(n_out):
                at, (start, end) = corner + output * n_in + starts[block], _span(spans, output)
                for line in range(0, BLOCK, CACHE_LINE):
                    prefetch(weight, at + _ROWS_AHEAD * n_in + line)
                    prefetch(weight_gradient, at + _ROWS_AHEAD * n_in + line)
                total = _weighted_sum(features, first, values, offsets, start, end)
                store_part(weight_gradient, at, total, width)
                store(panel, output * BLOCK, load_block_part(weight, at, width))
            for index in range(n_out, len(spans)):
                (chunk, row), (start, end) = divmod(index - n_out, n_rows), _span(spans, index)
                if start < end:
                    total = _weighted_sum(
                        panel, chunk * _N_CACHED * BLOCK, values, offsets, start, end
                    )
                    to = first + row * BLOCK
                    store(features_gradient, to, load_block(features_gradient, to) + total)


@step
def _span(spans: np.ndarray, index: int) -> tuple[int, int]:
    return peek(spans, 2 * index), peek(spans, 2 * index + 1)
