"""Batch normalisation or a bias, then ReLU, on (member, row, feature)."""

import triton
import triton.language as tl

from mcnn.backends import statistics
from mcnn.backends.cuda.kernels.compiling import kernel

_EPSILON = tl.constexpr(statistics.EPSILON)
_MOMENTUM = tl.constexpr(statistics.MOMENTUM)


@triton.jit
def _tile(
    first: tl.tensor, n_rows: tl.tensor, n_features: tl.tensor, f: tl.tensor, ROWS: tl.constexpr
) -> tuple:
    """Where some rows of this program's member are, and which of them exist."""
    row = first + tl.arange(0, ROWS)[:, None]
    at = (tl.program_id(2).to(tl.int64) * n_rows + row) * n_features + f[None, :]
    return at, (row < n_rows) & (f[None, :] < n_features)


@kernel
def normalise_rectify(
    values: tl.tensor, affine: tl.tensor, running: tl.tensor, out: tl.tensor, moments: tl.tensor,
    n_rows: int, n_features: int, normalises: int, measures: int,
    ROWS: tl.constexpr, FEATURES: tl.constexpr,
) -> None:  # fmt: skip
    """If it `measures` the batch, `moments` gets each feature's mean and inverse deviation.

    The grid is (share of the rows, feature tile, member), with one share if it measures.
    """
    f = tl.program_id(1) * FEATURES + tl.arange(0, FEATURES)
    feature, exists = tl.program_id(2) * n_features + f, f < n_features
    mean, gain = tl.zeros((FEATURES,), tl.float32), tl.full((FEATURES,), 1, tl.float32)
    # A bias is the only entry, and so the last.
    shift = tl.load(affine + (1 + normalises) * feature + normalises, exists, 0.0)
    if normalises:
        mean = tl.load(running + 2 * feature, exists, 0.0)
        variance = tl.load(running + 2 * feature + 1, exists, 1.0)
        if measures:
            old_mean, sums = mean, tl.zeros((ROWS, FEATURES), tl.float32)
            for first in range(0, n_rows, ROWS):
                at, is_inside = _tile(first, n_rows, n_features, f, ROWS)
                sums += tl.load(values + at, is_inside, 0.0)
            mean, sums = tl.sum(sums, 0) / n_rows, tl.zeros((ROWS, FEATURES), tl.float32)
            for first in range(0, n_rows, ROWS):
                at, is_inside = _tile(first, n_rows, n_features, f, ROWS)
                deviations = tl.where(is_inside, tl.load(values + at, is_inside) - mean[None], 0.0)
                sums += deviations * deviations
            squares = tl.sum(sums, 0)
            tl.debug_barrier()  # Several warps read each old value, and one writes the new.
            tl.store(running + 2 * feature, old_mean + _MOMENTUM * (mean - old_mean), exists)
            variance += _MOMENTUM * (squares / (n_rows - 1) - variance)
            tl.store(running + 2 * feature + 1, variance, exists)
            variance = squares / n_rows
            tl.store(moments + 2 * feature, mean, exists)
            tl.store(moments + 2 * feature + 1, tl.rsqrt(variance + _EPSILON), exists)
        gain = tl.rsqrt(variance + _EPSILON) * tl.load(affine + 2 * feature, exists, 0.0)
    for first in range(tl.program_id(0) * ROWS, n_rows, tl.num_programs(0) * ROWS):
        at, is_inside = _tile(first, n_rows, n_features, f, ROWS)
        result = (tl.load(values + at, is_inside, 0.0) - mean[None]) * gain[None] + shift[None]
        tl.store(out + at, tl.where(result < 0, 0.0, result), is_inside)  # NaN stays NaN.


@kernel
def normalise_rectify_gradient(
    values: tl.tensor, affine: tl.tensor, out: tl.tensor, moments: tl.tensor, upstream: tl.tensor,
    of_values: tl.tensor, of_affine: tl.tensor, n_rows: int, n_features: int, normalises: int,
    ROWS: tl.constexpr, FEATURES: tl.constexpr,
) -> None:  # fmt: skip
    """As in training. The grid is (1, feature tile, member)."""
    f = tl.program_id(1) * FEATURES + tl.arange(0, FEATURES)
    feature, exists = tl.program_id(2) * n_features + f, f < n_features
    is_normalised = exists & (normalises > 0)
    mean = tl.load(moments + 2 * feature, is_normalised, 0.0)[None]
    precision = tl.load(moments + 2 * feature + 1, is_normalised, 1.0)[None]
    gain = precision * tl.load(affine + 2 * feature, is_normalised, 1.0)[None]
    sums, weighted = tl.zeros((ROWS, FEATURES), tl.float32), tl.zeros((ROWS, FEATURES), tl.float32)
    for first in range(0, n_rows, ROWS):
        at, is_inside = _tile(first, n_rows, n_features, f, ROWS)
        passed = _passed(out, upstream, at, is_inside)
        sums += passed
        weighted += passed * (tl.load(values + at, is_inside, 0.0) - mean) * precision
    of_shift, of_scale = tl.sum(sums, 0), tl.sum(weighted, 0)
    tl.store(of_affine + 2 * feature, of_scale, is_normalised)
    tl.store(of_affine + (1 + normalises) * feature + normalises, of_shift, exists)
    for first in range(0, n_rows, ROWS):
        at, is_inside = _tile(first, n_rows, n_features, f, ROWS)
        passed = _passed(out, upstream, at, is_inside)
        if normalises:
            standard = (tl.load(values + at, is_inside, 0.0) - mean) * precision
            passed -= (of_shift[None] + standard * of_scale[None]) / n_rows
        tl.store(of_values + at, gain * passed, is_inside)


@triton.jit
def _passed(out: tl.tensor, upstream: tl.tensor, at: tl.tensor, is_inside: tl.tensor) -> tl.tensor:
    is_active = tl.load(out + at, is_inside, 0.0) > 0
    return tl.where(is_active, tl.load(upstream + at, is_inside, 0.0), 0.0)
