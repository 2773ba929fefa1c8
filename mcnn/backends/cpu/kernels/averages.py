"""Fold moving averages into the filters that read them, and the gradient of that.

A moving sum is a difference of running sums, which costs the same for any window.
"""

import numpy as np

from mcnn.backends.cpu.kernels.layout import load_register, splat_register, transpose
from mcnn.backends.cpu.kernels.vectors import REGISTER, kernel, scratch, store


@kernel
def fold(filters: np.ndarray, windows: np.ndarray, folded: np.ndarray, backwards: bool) -> None:
    """From (filter, window * tap) to (filter, folded tap), or their gradients the other way."""
    (n_filters, n_values), n_folded, zero = filters.shape, folded.shape[1], np.intp(0)
    n_taps, width = n_values // len(windows), np.intp(REGISTER)
    taps, sums = scratch(n_values * REGISTER), scratch((n_folded + 1) * REGISTER)
    apart, joined = filters.reshape(-1), folded.reshape(-1)
    taps[:] = 0
    for first in range(0, n_filters, REGISTER):
        n_lanes = min(REGISTER, n_filters - first)
        sums[:] = 0
        if backwards:
            transpose(joined, first * n_folded, n_folded, n_lanes, n_folded, sums, width, width)
            _accumulate(sums, n_folded + 1)
        else:
            transpose(apart, first * n_values, n_values, n_lanes, n_values, taps, zero, width)
        for index, window in enumerate(windows):
            share = np.float32(1 / window)
            for tap in range(n_taps):
                at, start, end = (index * n_taps + tap) * width, tap * width, (tap + window) * width
                before, after = load_register(sums, start), load_register(sums, end)
                if backwards:
                    store(taps, at, (after - before) * share)
                else:
                    store(sums, start, before + load_register(taps, at) * share)
                    store(sums, end, after - load_register(taps, at) * share)
        if backwards:
            transpose(taps, zero, width, n_values, n_lanes, apart, first * n_values, n_values)
        else:
            _accumulate(sums, n_folded)
            transpose(sums, zero, width, n_folded, n_lanes, joined, first * n_folded, n_folded)


@kernel
def _accumulate(vectors: np.ndarray, count: int) -> None:
    total = splat_register(0.0)
    for at in range(0, count * REGISTER, REGISTER):
        total = total + load_register(vectors, at)
        store(vectors, at, total)
