"""Responses of one filter in each lane to a signal, by direct sums or by overlap-save.

A block of `2 * size` real values goes through a complex transform of `size` points: its halves are
the real and imaginary parts, and a twist by a quarter turn over the block keeps them apart
(Crandall and Fagin's right-angle convolution).
"""

import itertools
import math
from functools import cache

import numpy as np

from mcnn.backends.cpu.kernels.fft import (
    FIRST_RADICES,
    LAST_RADIX,
    MIDDLE_RADICES,
    Plan,
    plan,
    transform_product,
)
from mcnn.backends.cpu.kernels.layout import load_register, splat_register, transpose
from mcnn.backends.cpu.kernels.vectors import (
    REGISTER,
    ceil_div,
    kernel,
    peek,
    scratch,
    step,
    store,
    uncounted,
)

TILE = 8  # positions that direct sums keep in registers
DIRECT = Plan(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros((3, 0), np.float32))

# Measured costs, in cycles: of a tap of a direct sum; and for a point of a transform, of each
# channel's product and of each pass.
_TAP_COST = 0.55
_PRODUCT_COST = 2.5
_FIRST_PASS_COSTS = {2: 3.5, 3: 3.2, 4: 2.5, 5: 3.3, 6: 3.3, 7: 4.4, 8: 2.9, 10: 4.2}
_LATER_PASS_COSTS = {4: 2.3, 8: 3.3}
_LAST_PASS_COST = 5.8
# Past this many points with their spectra, each pass reads the second-level cache.
_CACHED_POINTS = 340
_UNCACHED_COST = 0.8
# A multiple of this size puts all the points of a butterfly in one set of the cache.
_CLASHING_SIZE = 512


@cache
def choose_plan(n_outputs: int, n_taps: int, n_channels: int) -> Plan:
    """The transform that covers the outputs at the least cost, or DIRECT."""

    def cost(radices: tuple[int, ...]) -> float:
        size = LAST_RADIX * math.prod(radices)
        if 2 * size < n_taps or size % _CLASHING_SIZE == 0:
            return math.inf
        each = n_channels * _PRODUCT_COST + _FIRST_PASS_COSTS[radices[0]] + _LAST_PASS_COST
        each += sum(_LATER_PASS_COSTS[radix] for radix in radices[1:])
        if size * (1 + n_channels) > _CACHED_POINTS:
            each += _UNCACHED_COST * (n_channels + len(radices))
        # The transforms of the signals and of the filters add about a tenth each.
        return (math.ceil(n_outputs / (2 * size - n_taps + 1)) * 1.1 + 0.1) * size * each

    options = (
        (first, *middle)
        for n_passes in range(1 + n_taps.bit_length() // 3)
        for middle in itertools.combinations_with_replacement(MIDDLE_RADICES, n_passes)
        for first in FIRST_RADICES
    )
    best = min(options, key=cost)
    direct = (n_outputs + -n_outputs % TILE) * n_channels * (n_taps + n_taps % 2) * _TAP_COST
    return DIRECT if direct < cost(best) else plan(best)


@kernel
def filter_taps(filters: np.ndarray) -> np.ndarray:
    """Up to REGISTER filters, one in each lane, padded to an even number of taps."""
    n_filters, n_channels, n_taps = filters.shape
    each, flat = (n_taps + n_taps % 2) * REGISTER, filters.reshape(-1)
    taps = scratch(n_channels * each)
    taps[:] = 0
    for channel in range(n_channels):
        at, to = channel * n_taps, channel * each
        transpose(flat, at, n_channels * n_taps, n_filters, n_taps, taps, to, np.intp(REGISTER))
    return taps


@step
def correlate_directly(
    signals: np.ndarray,
    signal: int,
    taps: np.ndarray,
    n_taps: int,
    n_outputs: int,
    responses: np.ndarray,
) -> None:
    """A vector for each position. Signals and `responses` need room for a tile past their end."""
    _, n_channels, length = signals.shape
    for t in range(0, n_outputs, TILE):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat_register(0.0)
        used = 0
        for channel in range(n_channels):
            first = (signal * n_channels + channel) * length + t
            # Two taps share each value that is read.
            for at in range(first, first + n_taps, 2):
                one, other = load_register(taps, used), load_register(taps, used + REGISTER)
                s0 = s0 + one * peek(signals, at) + other * peek(signals, at + 1)
                s1 = s1 + one * peek(signals, at + 1) + other * peek(signals, at + 2)
                s2 = s2 + one * peek(signals, at + 2) + other * peek(signals, at + 3)
                s3 = s3 + one * peek(signals, at + 3) + other * peek(signals, at + 4)
                s4 = s4 + one * peek(signals, at + 4) + other * peek(signals, at + 5)
                s5 = s5 + one * peek(signals, at + 5) + other * peek(signals, at + 6)
                s6 = s6 + one * peek(signals, at + 6) + other * peek(signals, at + 7)
                s7 = s7 + one * peek(signals, at + 7) + other * peek(signals, at + 8)
                used += 2 * REGISTER
        to = t * REGISTER
        for total in (s0, s1, s2, s3, s4, s5, s6, s7):
            store(responses, to, total)
            to += REGISTER


@uncounted
def _spectrum(
    rows: np.ndarray,
    at: int,
    stride: int,
    n_lanes: int,
    count: int,
    plan: Plan,
    room: np.ndarray,
    out: np.ndarray,
    to: int,
    sign: float,
) -> None:
    """Of `count` values from each of `n_lanes` rows, by slot. A `sign` of -1 conjugates it."""
    radices, slots, tables = plan
    size, zero, one = len(slots), np.intp(0), np.intp(1)
    plane = size * REGISTER
    for index in range(0, 2 * plane, REGISTER):
        store(room, index, splat_register(0.0))
    transpose(rows, at, stride, n_lanes, count, room, zero, np.intp(REGISTER))
    ordered = room[2 * plane :]
    for k in range(size):
        target = peek(slots, k) * 2 * REGISTER
        store(ordered, target, load_register(room, k * REGISTER))
        store(ordered, target + REGISTER, load_register(room, k * REGISTER + plane))
    transform_product(ordered, tables[2], zero, one, radices, tables[1], room, zero)
    for k in range(size):
        source, target = (size - k if k else 0) * REGISTER, to + peek(slots, k) * 2 * REGISTER
        store(out, target, load_register(room, source))
        store(out, target + REGISTER, load_register(room, source + plane) * sign)


@kernel
def signal_spectra(signals: np.ndarray, n_outputs: int, n_taps: int, plan: Plan) -> np.ndarray:
    """As scalars: (signal, block, channel, 2 * slot)."""
    n_signals, n_channels, length = signals.shape
    width, flat, zero = 2 * len(plan.slots), signals.reshape(-1), np.intp(0)
    hop, stride = width - n_taps + 1, n_channels * length
    n_blocks = ceil_div(n_outputs, hop)
    spectra = np.empty((n_signals, n_blocks, n_channels, width), np.float32)
    room, lanes, out = scratch(2 * width * REGISTER), scratch(width * REGISTER), spectra.reshape(-1)
    for first in range(0, n_signals, REGISTER):
        n_lanes = min(REGISTER, n_signals - first)
        for block in range(n_blocks):
            for channel in range(n_channels):
                at, count = (
                    first * stride + channel * length + block * hop,
                    min(width, length - block * hop),
                )
                _spectrum(flat, at, stride, n_lanes, count, plan, room, lanes, zero, 1.0)
                transpose(
                    lanes, zero, np.intp(REGISTER), width, n_lanes,
                    out, ((first * n_blocks + block) * n_channels + channel) * width,
                    n_blocks * n_channels * width,
                )  # fmt: skip
    return spectra


@kernel
def filter_spectra(filters: np.ndarray, plan: Plan) -> np.ndarray:
    """Of up to REGISTER filters, one in each lane, channel after channel."""
    n_filters, n_channels, n_taps = filters.shape
    each, flat = 2 * len(plan.slots) * REGISTER, filters.reshape(-1)
    spectra, room = scratch(n_channels * each), scratch(2 * each)
    for channel in range(n_channels):
        _spectrum(
            flat, channel * n_taps, n_channels * n_taps, n_filters, n_taps,
            plan, room, spectra, channel * each, -1.0,
        )  # fmt: skip
    return spectra


@step
def correlate(
    signals: np.ndarray,
    signal: int,
    filters: np.ndarray,
    n_taps: int,
    plan: Plan,
    responses: np.ndarray,
) -> None:
    """From the two spectra, a vector for each position. The last block needs room in full."""
    _, n_blocks, n_channels, width = signals.shape
    # Each block overwrites the wrapped-round tail of the one before, so nothing is copied.
    for block in range(n_blocks):
        first, to = (signal * n_blocks + block) * n_channels * width, block * (width - n_taps + 1)
        transform_product(
            filters,
            signals,
            first,
            n_channels,
            plan.radices,
            plan.tables[0],
            responses,
            to * REGISTER,
        )
