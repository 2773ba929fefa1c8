"""The losses and the optimiser of `training/`, for steps that never leave the kernels."""

from typing import Any

import numpy as np

from mcnn.backends.cpu.kernels.layout import BLOCK, load_block_part, splat_block
from mcnn.backends.cpu.kernels.threads import ThreadedKernel, my_jobs
from mcnn.backends.cpu.kernels.vectors import (
    ceil_div,
    kernel,
    peek,
    scratch,
    step,
    store,
    store_part,
)


@kernel
def cross_entropy(
    outputs: np.ndarray,
    targets: np.ndarray,
    smoothing: float,
    gradient: np.ndarray,
    total: np.ndarray,
) -> None:
    """Add each member's mean loss to `total`. Arrays are (member, case, output)."""
    n_members, n_cases, n_outputs = outputs.shape
    for member in range(n_members):
        for case in range(n_cases):
            largest, scale = -np.inf, 0.0
            for output in range(n_outputs):
                largest = max(largest, outputs[member, case, output])
            for output in range(n_outputs):
                gradient[member, case, output] = np.exp(outputs[member, case, output] - largest)
                scale += gradient[member, case, output]
            for output in range(n_outputs):
                wanted = smoothing / n_outputs + (1 - smoothing) * (output == targets[member, case])
                gradient[member, case, output] = (
                    gradient[member, case, output] / scale - wanted
                ) / n_cases
                total[0] -= wanted * (outputs[member, case, output] - largest) / n_cases
            total[0] += np.log(scale) / n_cases


@kernel
def huber(
    outputs: np.ndarray, targets: np.ndarray, gradient: np.ndarray, total: np.ndarray
) -> None:
    n_members, n_cases, _ = outputs.shape
    for member in range(n_members):
        for case in range(n_cases):
            residual = outputs[member, case, 0] - targets[member, case]
            slope = min(max(residual, -1.0), 1.0)
            gradient[member, case, 0] = slope / n_cases
            total[0] += slope * (residual - slope / 2) / n_cases


@kernel
def add_squares(gradient: np.ndarray, sums: np.ndarray) -> None:
    """Add the squared norm of each row of (member, value) to `sums`."""
    (n_members, size), lanes = gradient.shape, scratch(BLOCK)
    for member in range(n_members):
        total = splat_block(0.0)
        for at in range(0, size, BLOCK):
            values = load_block_part(gradient, member * size + at, size - at)
            total = total + values * values
        store(lanes, 0, total)
        for lane in range(BLOCK):
            sums[member] += lanes[lane]


@step
def nesterov(
    weights: np.ndarray, velocity: np.ndarray, at: int, count: int, gradient: Any, sgd: np.ndarray
) -> None:
    """Update up to a block of weights. `sgd` is the rate, the momentum and the weight decay."""
    values, momentum = load_block_part(weights, at, count), peek(sgd, 1)
    slope = gradient + values * peek(sgd, 2)
    speed = load_block_part(velocity, at, count) * momentum + slope
    store_part(velocity, at, speed, count)
    store_part(weights, at, values - (slope + speed * momentum) * peek(sgd, 0), count)


@ThreadedKernel
def descend(
    weights: np.ndarray,
    gradient: np.ndarray,
    velocity: np.ndarray,
    squares: np.ndarray,
    limit: float,
    sgd: np.ndarray,
    worker: int,
    n_workers: int,
) -> None:
    """A step on (member, value), with each member's norm clipped to `limit`."""
    n_members, size = weights.shape
    for member in range(n_members):
        factor = limit / max(np.sqrt(squares[member]), limit)
        for block in my_jobs(ceil_div(size, BLOCK), worker, n_workers):
            at, count = member * size + block * BLOCK, size - block * BLOCK
            nesterov(
                weights, velocity, at, count, load_block_part(gradient, at, count) * factor, sgd
            )
