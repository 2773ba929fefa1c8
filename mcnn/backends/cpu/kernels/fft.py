"""Fourier transforms of one signal in each lane.

A library transform would have to write every feature map to memory; this one leaves it in cache
for pooling. The one transform, `out[t] = sum(x[k] * exp(2j * pi * k * t / size))`, serves both
ways: read backwards, its output is the forward transform. All real parts come before all
imaginary ones.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from mcnn.backends.cpu.kernels.butterflies import first_pass, later_pass
from mcnn.backends.cpu.kernels.vectors import peek, step

# Many first radices let a transform fit its signal closely.
FIRST_RADICES = (2, 3, 4, 5, 6, 7, 8, 10)
MIDDLE_RADICES = (4, 8)
LAST_RADIX = 8

_from_2, _from_3, _from_4, _from_5, _from_6, _from_7, _from_8, _from_10 = map(
    first_pass, FIRST_RADICES
)
_by_4, _by_8 = map(later_pass, MIDDLE_RADICES)
_last = later_pass(LAST_RADIX, twists=True)


class Plan(NamedTuple):
    radices: np.ndarray  # of each pass but the last
    slots: np.ndarray  # where input k goes before the first pass
    # Cosines and sines in the order of their use: for a transform that ends by dividing output t
    # by size * exp(2j * pi * t / (4 * size)), and for a plain one. Then that twist, by slot.
    tables: np.ndarray


@cache
def plan(radices: tuple[int, ...]) -> Plan:
    slots, twiddles = np.arange(radices[0]), []
    for radix in (*radices[1:], LAST_RADIX):
        span = len(slots)
        turns = np.outer(np.arange(span), np.arange(1, radix)) / (span * radix)
        twiddles.append(np.exp(2j * np.pi * turns))
        slots = (slots[:, None] + span * np.arange(radix)).ravel()
    size = len(slots)
    twist = np.exp(2j * np.pi * np.arange(size) / (4 * size))
    tables = np.zeros((3, 3 * size), np.complex64)
    for table, ends in zip(tables, (twist.conj() / size, np.ones(size)), strict=False):
        passes = *twiddles[:-1], np.hstack([twiddles[-1], ends.reshape(LAST_RADIX, -1).T])
        values = np.concatenate(passes, axis=None)
        table[: len(values)] = values
    tables[2, slots] = twist
    return Plan(np.array(radices), slots, tables.view(np.float32))


@step
def transform_product(
    spectra: np.ndarray,
    factors: np.ndarray,
    first: int,
    n_channels: int,
    radices: np.ndarray,
    twiddles: np.ndarray,
    out: np.ndarray,
    to: int,
) -> None:
    """Transform the sum over channels of `spectra`, in lanes, times complex scalar `factors`."""
    size, span, used = len(twiddles) // 6, peek(radices, 0), 0
    call = spectra, 0, factors, first, out, to, n_channels, size
    if span == 2:
        _from_2(*call)
    elif span == 3:
        _from_3(*call)
    elif span == 4:
        _from_4(*call)
    elif span == 5:
        _from_5(*call)
    elif span == 6:
        _from_6(*call)
    elif span == 7:
        _from_7(*call)
    elif span == 8:
        _from_8(*call)
    else:
        _from_10(*call)
    for index in range(1, len(radices)):
        radix = peek(radices, index)
        if radix == 4:
            _by_4(out, to, twiddles, used, span, size)
        else:
            _by_8(out, to, twiddles, used, span, size)
        used += 2 * (radix - 1) * span
        span *= radix
    _last(out, to, twiddles, used, span, size)
