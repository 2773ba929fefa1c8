"""Batch normalisation or a bias, then ReLU, for a block of features at a time."""

import numpy as np

from mcnn.backends.cpu.kernels.layout import BLOCK, load_block, splat_block
from mcnn.backends.cpu.kernels.threads import ThreadedKernel, my_jobs
from mcnn.backends.cpu.kernels.vectors import peek, poke, scratch, store, where_greater
from mcnn.backends.statistics import EPSILON, MOMENTUM


@ThreadedKernel
def normalise_rectify(
    features: np.ndarray,
    starts: np.ndarray,
    affine: np.ndarray,
    running: np.ndarray,
    training: bool,
    out: np.ndarray,
    moments: np.ndarray,
    worker: int,
    n_workers: int,
) -> None:
    """For each feature, `affine` is (scale, shift) or a bias, and `running` (mean, variance).

    `moments` gets each block's means, inverse deviations and gains.
    """
    n_members, n_blocks = features.shape[:2]
    size, normalises = features.size // (n_members * n_blocks), affine.shape[2] == 2
    n_rows, shifts = size // BLOCK, scratch(BLOCK)
    for job in my_jobs(n_members * n_blocks, worker, n_workers):
        member, block = divmod(job, n_blocks)
        rows, mine = range(job * size, (job + 1) * size, BLOCK), moments[member, block]
        mine[:], shifts[:] = 0, 0
        if training and normalises:
            total = squares = splat_block(0.0)
            for at in rows:
                total = total + load_block(features, at)
            mean = total * (1 / n_rows)
            for at in rows:
                deviation = load_block(features, at) - mean
                squares = squares + deviation * deviation
            store(mine, 0, mean)
            store(mine, BLOCK, squares * (1 / n_rows))
        first, unbiased = (
            member * affine.shape[1] + starts[block],
            np.float32(n_rows / (n_rows - 1)),
        )
        for lane in range(starts[block + 1] - starts[block]):
            if not normalises:
                poke(mine, 2 * BLOCK + lane, 1)
                poke(shifts, lane, peek(affine, first + lane))
                continue
            at = 2 * (first + lane)
            old_mean, variance = peek(running, at), peek(running, at + 1)
            if training:
                old_variance, variance = variance, peek(mine, BLOCK + lane)
                poke(running, at, old_mean + MOMENTUM * (peek(mine, lane) - old_mean))
                poke(
                    running, at + 1, old_variance + MOMENTUM * (unbiased * variance - old_variance)
                )
            else:
                poke(mine, lane, old_mean)
            precision = np.float32(1) / np.sqrt(variance + np.float32(EPSILON))
            poke(mine, BLOCK + lane, precision)
            poke(mine, 2 * BLOCK + lane, peek(affine, at) * precision)
            poke(shifts, lane, peek(affine, at + 1))
        mean, gain, shift = load_block(mine, 0), load_block(mine, 2 * BLOCK), load_block(shifts, 0)
        for at in rows:
            value = (load_block(features, at) - mean) * gain + shift
            store(out, at, where_greater(0.0, value, 0.0, value))  # NaN stays NaN


@ThreadedKernel
def normalise_rectify_gradient(
    features: np.ndarray,
    starts: np.ndarray,
    moments: np.ndarray,
    out: np.ndarray,
    gradient: np.ndarray,
    affine_gradient: np.ndarray,
    worker: int,
    n_workers: int,
) -> None:
    """Turn `gradient` from that of `out` into that of `features`, as in training."""
    n_members, n_blocks = features.shape[:2]
    size, normalises = features.size // (n_members * n_blocks), affine_gradient.shape[2] == 2
    share, sums = BLOCK / size, scratch(2 * BLOCK)
    for job in my_jobs(n_members * n_blocks, worker, n_workers):
        member, block = divmod(job, n_blocks)
        rows, mine = range(job * size, (job + 1) * size, BLOCK), moments[member, block]
        mean, precision = load_block(mine, 0), load_block(mine, BLOCK)
        total = weighted = splat_block(0.0)
        for at in rows:
            passed = where_greater(load_block(out, at), 0.0, load_block(gradient, at), 0.0)
            store(gradient, at, passed)
            total = total + passed
            weighted = weighted + passed * (load_block(features, at) - mean)
        store(sums, 0, weighted * precision)
        store(sums, BLOCK, total)
        for lane in range(starts[block + 1] - starts[block]):
            # A bias is the only entry, and so the last.
            affine_gradient[member, starts[block] + lane, 0] = sums[lane]
            affine_gradient[member, starts[block] + lane, -1] = sums[BLOCK + lane]
        if normalises:
            gain, level = load_block(mine, 2 * BLOCK), total * share
            slope = weighted * precision * precision * share
            for at in rows:
                fitted = level + slope * (load_block(features, at) - mean)
                store(gradient, at, gain * (load_block(gradient, at) - fitted))
