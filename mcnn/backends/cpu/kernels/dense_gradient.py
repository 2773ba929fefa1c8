"""The gradients of `dense.convolve_max`, to which only each output's winning position adds.

Such sparse sums are bound by their loads, so each load serves twice where it can: a gradient is
read once for two taps, and a row of weights once for two cases.
"""

from typing import Any

import numpy as np

from mcnn.backends.cpu.kernels.descent import nesterov
from mcnn.backends.cpu.kernels.layout import BLOCK, load_block, load_block_part, splat_block
from mcnn.backends.cpu.kernels.threads import ThreadedKernel, my_jobs
from mcnn.backends.cpu.kernels.vectors import (
    CACHE_LINE,
    ceil_div,
    kernel,
    load_like,
    peek,
    poke,
    prefetch,
    scratch,
    step,
    store,
    store_part,
    vectors_of,
)

# The rows of weights that stay in the first-level cache while a whole batch reads them.
_N_CACHED = 128
_ROWS_AHEAD = 4

_, _, _splat_two_taps = vectors_of(2 * BLOCK)


@step
def _at(n_cases: int, case: int, output: int) -> int:
    return (output // BLOCK * n_cases + case) * BLOCK + output % BLOCK


@kernel
def _list_by_output(upstream: np.ndarray, winners: np.ndarray, n_out: int, n_positions: int) -> Any:
    """The gradients that are not zero, the offsets of their rows, and each output's first."""
    n_cases, count = upstream.shape[1], 0
    values, offsets = np.empty(n_out * n_cases, np.float32), np.empty(n_out * n_cases, np.int32)
    firsts = np.zeros(n_out + 1, np.intp)
    for output in range(n_out):
        for case in range(n_cases):
            at = _at(n_cases, case, output)
            poke(values, count, peek(upstream, at))
            poke(offsets, count, (case * n_positions + np.int32(peek(winners, at))) * BLOCK)
            count += peek(upstream, at) != 0
        firsts[output + 1] = count
    return values, offsets, firsts


@kernel
def _list_by_rows(
    upstream: np.ndarray, winners: np.ndarray, n_out: int, n_positions: int, n_places: int
) -> Any:
    """The gradients of two cases at a time, the offsets of their weights, and a line for each run
    of them that two rows share: the run's start and end, and those rows."""
    n_cases, n_runs, end = upstream.shape[1], 0, 0
    size = n_out * ceil_div(n_cases, 2)
    values, offsets = np.zeros(2 * size, np.float32), np.empty(size, np.int32)
    runs, places = np.empty((size, 4), np.intp), np.empty(n_places**2 + 1, np.intp)
    keys = np.empty(_N_CACHED, np.intp)
    for first in range(0, n_out, _N_CACHED):
        n_outputs = min(_N_CACHED, n_out - first)
        for one in range(0, n_cases, 2):
            other = min(one + 1, n_cases - 1)
            places[:] = 0
            for index in range(n_outputs):
                a, b = _at(n_cases, one, first + index), _at(n_cases, other, first + index)
                key = int(peek(winners, a) * n_places + peek(winners, b))
                is_zero = (peek(upstream, a) == 0) & (peek(upstream, b) == 0)
                poke(keys, index, n_places**2 if is_zero else key)
                places[peek(keys, index)] += 1
            for key in range(n_places**2):
                count, places[key] = places[key], end
                if count:
                    runs[n_runs, 0], runs[n_runs, 1] = end, end + count
                    runs[n_runs, 2] = one * n_positions + key // n_places
                    runs[n_runs, 3] = other * n_positions + key % n_places
                    n_runs, end = n_runs + 1, end + count
            places[-1] = end  # The zeros go where the next run will overwrite them.
            for index in range(n_outputs):
                to = peek(places, peek(keys, index))
                poke(places, peek(keys, index), to + 1)
                poke(offsets, to, (first + index) * BLOCK)
                poke(values, 2 * to, peek(upstream, _at(n_cases, one, first + index)))
                value = peek(upstream, _at(n_cases, other, first + index))
                poke(values, 2 * to + 1, value if other != one else 0)
    return values, offsets, runs[:n_runs]


@step
def _sum_rows(total: Any, features: np.ndarray, first: int, lists: Any, output: int) -> Any:
    """The taps of a row follow one another, so a wide `total` sums two at once."""
    values, offsets, firsts = lists
    for n in range(peek(firsts, output), peek(firsts, output + 1)):
        total = total + load_like(total, features, first + peek(offsets, n)) * peek(values, n)
    return total


@step
def _sum_weights(panel: np.ndarray, at: int, lists: Any, out: np.ndarray, first: int) -> None:
    values, offsets, runs = lists
    for run in range(0, runs.size, 4):
        one = other = splat_block(0.0)
        for n in range(peek(runs, run), peek(runs, run + 1)):
            weights = load_block(panel, at + peek(offsets, n))
            one, other = (
                one + weights * peek(values, 2 * n),
                other + weights * peek(values, 2 * n + 1),
            )
        to = first + peek(runs, run + 2) * BLOCK
        store(out, to, load_block(out, to) + one)
        to = first + peek(runs, run + 3) * BLOCK
        store(out, to, load_block(out, to) + other)


@ThreadedKernel
def convolve_max_gradient(
    weight: np.ndarray,
    features: np.ndarray,
    starts: np.ndarray,
    winners: np.ndarray,
    upstream: np.ndarray,
    weight_gradient: np.ndarray,
    features_gradient: np.ndarray,
    sgd: np.ndarray,
    worker: int,
    n_workers: int,
) -> None:
    """With one slice a case.

    Unless `sgd` is empty, the weights take their step while they are in cache, and
    `weight_gradient` is their velocity.
    """
    n_members, n_taps, n_out, n_in = weight.shape
    _, n_blocks, n_cases, _, n_positions, _ = features.shape
    n_rows, done = n_cases * n_positions, -1
    panel, sums = scratch(n_taps * n_out * BLOCK), scratch(2 * BLOCK)
    for job in my_jobs(n_members * n_blocks, worker, n_workers):
        member, block = divmod(job, n_blocks)
        if member != done:
            above, won, done = upstream[member], winners[member], member
            by_output = _list_by_output(above, won, n_out, n_positions)
            by_rows = _list_by_rows(above, won, n_out, n_positions, n_positions - n_taps + 1)
        width, corner = (
            starts[block + 1] - starts[block],
            member * n_taps * n_out * n_in + starts[block],
        )
        for first_tap in range(0, n_taps, 2):
            first, count = (job * n_rows + first_tap) * BLOCK, min(2, n_taps - first_tap)
            for output in range(n_out):
                if count == 2:
                    store(
                        sums, 0, _sum_rows(_splat_two_taps(0.0), features, first, by_output, output)
                    )
                else:
                    store(sums, 0, _sum_rows(splat_block(0.0), features, first, by_output, output))
                for tap in range(count):
                    row = (first_tap + tap) * n_out + output
                    at, gradient = corner + row * n_in, load_block(sums, tap * BLOCK)
                    store(panel, row * BLOCK, load_block_part(weight, at, width))
                    if len(sgd):
                        nesterov(weight, weight_gradient, at, width, gradient, sgd)
                    else:
                        store_part(weight_gradient, at, gradient, width)
                    for line in range(0, BLOCK, CACHE_LINE):
                        prefetch(weight, at + _ROWS_AHEAD * n_in + line)
                        prefetch(weight_gradient, at + _ROWS_AHEAD * n_in + line)
        for row in range(job * n_rows, (job + 1) * n_rows):
            store(features_gradient, row * BLOCK, splat_block(0.0))
        for tap in range(n_taps):
            first = (job * n_rows + tap) * BLOCK
            _sum_weights(panel, tap * n_out * BLOCK, by_rows, features_gradient, first)
