"""Convolve and max-pool in cache, and the sparse gradient of that."""

from typing import Any

import numpy as np

from mcnn.backends.cpu.kernels.correlate import (
    TILE,
    correlate,
    correlate_directly,
    filter_spectra,
    filter_taps,
    signal_spectra,
)
from mcnn.backends.cpu.kernels.fft import Plan
from mcnn.backends.cpu.kernels.layout import BLOCK, load_register, splat_register
from mcnn.backends.cpu.kernels.threads import ThreadedKernel, my_jobs
from mcnn.backends.cpu.kernels.vectors import (
    REGISTER,
    ceil_div,
    inline,
    kernel,
    load_like,
    maximum,
    peek,
    poke,
    prefetch,
    scratch,
    step,
    store,
    store_part,
    store_whole,
    vectors_of,
    where_greater,
)

_, _, _splat_two_registers = vectors_of(2 * REGISTER)


@kernel
def split_phases(series: np.ndarray, rate: int, n_phases: int, signals: np.ndarray) -> None:
    """Down-sample each series from each of its first `n_phases` points."""
    n_members, n_cases, n_channels, n_timepoints = series.shape
    for phase in range(n_phases):
        count = ceil_div(n_timepoints - phase, rate)
        for case in range(n_members * n_cases):
            for channel in range(n_channels):
                at = (case * n_channels + channel) * n_timepoints + phase
                to = ((case * n_phases + phase) * n_channels + channel) * signals.shape[3]
                for t in range(count):
                    poke(signals, to + t, peek(series, at + t * rate))


@step
def _keep_best(
    responses: np.ndarray, start: int, width: int, out: np.ndarray, winners: np.ndarray, at: int
) -> None:
    """The maximum of a segment and its position. Two halves hide each other's latency."""
    gap = width // 2
    early = load_register(responses, start * REGISTER)
    late = load_register(responses, (start + gap) * REGISTER)
    early_at = late_at = position = splat_register(start)
    for t in range(start + 1, start + width - gap):
        position = position + 1.0
        one = load_register(responses, t * REGISTER)
        other = load_register(responses, (t + gap) * REGISTER)
        early_at = where_greater(one, early, position, early_at)
        late_at = where_greater(other, late, position, late_at)
        early, late = maximum(one, early), maximum(other, late)
    store(out, at, maximum(late, early))
    store(winners, at, where_greater(late, early, late_at + gap, early_at))


@step
def _running_maximum(
    responses: np.ndarray, start: int, width: int, count: int, out: np.ndarray, at: int, gap: int
) -> None:
    """The maxima of `count` consecutive windows, in about two reads a position (van Herk)."""
    for first in range(0, count, width):
        n_windows, border = min(width, count - first), (start + first + width) * REGISTER
        best = splat_register(-np.inf)
        for back in range(1, width + 1):
            best = maximum(best, load_register(responses, border - back * REGISTER))
            if width - back < n_windows:
                store(out, at + (first + width - back) * gap, best)
        best = splat_register(-np.inf)
        for window in range(1, n_windows):
            best = maximum(best, load_register(responses, border + (window - 1) * REGISTER))
            target = at + (first + window) * gap
            store(out, target, maximum(best, load_register(out, target)))


@inline
def _first_lane(features: np.ndarray, member: int, first_block: int, filter_index: int) -> int:
    _, n_blocks, n_cases, n_slices, n_segments, _ = features.shape
    block = member * n_blocks + first_block + filter_index // BLOCK
    return block * n_cases * n_slices * n_segments * BLOCK + filter_index % BLOCK


@ThreadedKernel
def convolve_pool(
    signals: np.ndarray,
    filters: np.ndarray,
    first_block: int,
    rate: int,
    stride: int,
    width: int,
    n_outputs: int,
    radices: np.ndarray,
    slots: np.ndarray,
    tables: np.ndarray,
    out: np.ndarray,
    winners: np.ndarray,
    worker: int,
    n_workers: int,
) -> None:
    """Fill one branch's blocks of `out`, whose rows are (case, slice, segment).

    With one slice a case, `winners` gets each maximum's position, in the same layout.
    """
    n_members, n_filters, _, n_taps = filters.shape
    _, _, n_cases, n_slices, n_segments, _ = out.shape
    n_phases, n_groups = min(rate, n_slices), ceil_div(n_filters, REGISTER)
    responses = scratch((n_outputs + TILE + 2 * len(slots)) * REGISTER)
    plan, is_direct, done = Plan(radices, slots, tables), len(slots) == 0, -1
    spectra = np.empty((0, 0, 0, 0), np.float32)
    for job in my_jobs(n_members * n_groups, worker, n_workers):
        member, first = job // n_groups, job % n_groups * REGISTER
        mine, group = signals[member], filters[member, first : first + REGISTER]
        if member != done and not is_direct:
            spectra, done = signal_spectra(mine, n_outputs, n_taps, plan), member
        prepared = filter_taps(group) if is_direct else filter_spectra(group, plan)
        lane = _first_lane(out, member, first_block, first)
        for case in range(n_cases):
            for phase in range(n_phases):
                signal = case * n_phases + phase
                # These rows are far apart, and can arrive while the responses are worked out.
                row = case * n_slices + phase
                while row < (case + 1) * n_slices:  # A `range` with a step would divide.
                    for segment in range(n_segments):
                        prefetch(out, lane + (row * n_segments + segment) * BLOCK)
                        prefetch(winners, lane + (row * n_segments + segment) * BLOCK)
                    row += n_phases
                if is_direct:
                    correlate_directly(mine, signal, prepared, n_taps, n_outputs, responses)
                else:
                    correlate(spectra, signal, prepared, n_taps, plan, responses)
                for segment in range(n_segments):
                    at = lane + ((case * n_slices + phase) * n_segments + segment) * BLOCK
                    if n_slices == 1:
                        _keep_best(responses, segment * stride, width, out, winners, at)
                        continue
                    count, gap = ceil_div(n_slices - phase, rate), rate * n_segments * BLOCK
                    _running_maximum(responses, segment * stride, width, count, out, at, gap)


@ThreadedKernel
def filter_gradient(
    signals: np.ndarray,
    winners: np.ndarray,
    upstream: np.ndarray,
    first_block: int,
    out: np.ndarray,
    worker: int,
    n_workers: int,
) -> None:
    """Sum each filter's winning windows, weighted by its lane of `upstream`, into `out`.

    Each signal needs a register's length of padding.
    """
    n_members, n_filters, n_channels, n_taps = out.shape
    length, (_, _, n_cases, _, n_segments, _) = signals.shape[3], winners.shape
    n_rows, n_groups = n_cases * n_segments, ceil_div(n_filters, REGISTER)
    starts, weights = np.empty(n_rows * REGISTER, np.int32), scratch(n_rows * REGISTER)
    for job in my_jobs(n_members * n_groups, worker, n_workers):
        member, first = job // n_groups, job % n_groups * REGISTER
        lane = _first_lane(winners, member, first_block, first)
        for case in range(n_cases):
            for row in range(case * n_segments, (case + 1) * n_segments):
                store(weights, row * REGISTER, load_register(upstream, lane + row * BLOCK))
                positions = load_register(winners, lane + row * BLOCK)
                store_whole(starts, row * REGISTER, positions, case * n_channels * length)
        for four in range(0, min(REGISTER, n_filters - first), 4):
            for channel in range(n_channels):
                for tap in range(0, n_taps, 2 * REGISTER):
                    at = (member * n_cases * n_channels + channel) * length + tap
                    to = ((member * n_filters + first + four) * n_channels + channel) * n_taps + tap
                    windows = signals, at, starts, weights, four
                    target = out, to, n_channels * n_taps, n_filters - first - four, n_taps - tap
                    if n_taps - tap > REGISTER:
                        _sum_windows(_splat_two_registers(0.0), windows, target)
                    else:
                        _sum_windows(splat_register(0.0), windows, target)


@step
def _sum_windows(zero: Any, windows: Any, target: Any) -> None:
    """As many taps as `zero` is wide, for four filters, which hide the latency of the additions."""
    signals, at, starts, weights, first = windows
    out, to, gap, n_filters, n_taps = target
    s0 = s1 = s2 = s3 = zero
    for n in range(first, len(starts), REGISTER):
        s0 = s0 + load_like(zero, signals, at + peek(starts, n)) * peek(weights, n)
        s1 = s1 + load_like(zero, signals, at + peek(starts, n + 1)) * peek(weights, n + 1)
        s2 = s2 + load_like(zero, signals, at + peek(starts, n + 2)) * peek(weights, n + 2)
        s3 = s3 + load_like(zero, signals, at + peek(starts, n + 3)) * peek(weights, n + 3)
    for index, total in enumerate((s0, s1, s2, s3)):
        store_part(out, to + index * gap, total, n_taps if index < n_filters else 0)
