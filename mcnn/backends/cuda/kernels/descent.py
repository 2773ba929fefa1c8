"""The losses and the optimiser of `training/`, for steps that never leave the kernels."""

import triton
import triton.language as tl

from mcnn.backends.cuda.kernels.compiling import kernel


@kernel
def cross_entropy(
    outputs: tl.tensor, targets: tl.tensor, gradient: tl.tensor, losses: tl.tensor,
    n_cases: int, n_outputs: int, smoothing: float, CASES: tl.constexpr, OUTPUTS: tl.constexpr,
) -> None:  # fmt: skip
    """Add each case's share of its member's mean loss to `losses`.

    Arrays are (member, case, output), and the grid is (case tile, member).
    """
    case = tl.program_id(0) * CASES + tl.arange(0, CASES)
    row, exists = tl.program_id(1) * n_cases + case, case < n_cases
    starts, truth = row.to(tl.int64)[:, None] * n_outputs, tl.load(targets + row, exists, 0.0)
    largest, scale = tl.full((CASES,), float("-inf"), tl.float32), tl.zeros((CASES,), tl.float32)
    for first in range(0, n_outputs, OUTPUTS):
        o = first + tl.arange(0, OUTPUTS)[None, :]
        logits = tl.load(outputs + starts + o, exists[:, None] & (o < n_outputs), 0.0)
        logits = tl.where(o < n_outputs, logits, float("-inf"))
        before, largest = largest, tl.maximum(largest, tl.max(logits, 1))
        scale = scale * tl.exp(before - largest) + tl.sum(tl.exp(logits - largest[:, None]), 1)
    loss = tl.zeros((CASES,), tl.float32)
    for first in range(0, n_outputs, OUTPUTS):
        o = first + tl.arange(0, OUTPUTS)[None, :]
        is_inside = exists[:, None] & (o < n_outputs)
        logs = tl.load(outputs + starts + o, is_inside, 0.0) - largest[:, None]
        logs = tl.where(is_inside, logs - tl.log(scale)[:, None], 0.0)
        wanted = smoothing / n_outputs + tl.where(o == truth[:, None], 1 - smoothing, 0.0)
        tl.store(gradient + starts + o, (tl.exp(logs) - wanted) / n_cases, is_inside)
        loss -= tl.sum(wanted * logs, 1)
    _accumulate(losses + row, loss / n_cases, exists)


@kernel
def huber(
    outputs: tl.tensor, targets: tl.tensor, gradient: tl.tensor, losses: tl.tensor,
    n_cases: int, CASES: tl.constexpr,
) -> None:  # fmt: skip
    case = tl.program_id(0) * CASES + tl.arange(0, CASES)
    row, exists = tl.program_id(1) * n_cases + case, case < n_cases
    residual = tl.load(outputs + row, exists, 0.0) - tl.load(targets + row, exists, 0.0)
    slope = tl.minimum(tl.maximum(residual, -1.0), 1.0)
    tl.store(gradient + row, slope / n_cases, exists)
    _accumulate(losses + row, slope * (residual - slope / 2) / n_cases, exists)


@triton.jit
def _accumulate(totals: tl.tensor, values: tl.tensor, exists: tl.tensor) -> None:
    values += tl.load(totals, exists, 0.0)
    tl.debug_barrier()  # Several warps read each old value, and one writes the new.
    tl.store(totals, values, exists)


@triton.jit
def _chunk(chunks: tl.tensor, VALUES: tl.constexpr) -> tuple:
    """Pointers to this program's weights and their gradients, and which of them exist.

    A row of `chunks` is the addresses of a parameter and of its gradient, one member's size, and
    the chunk's start. The grid is (chunk, member).
    """
    row = chunks + 4 * tl.program_id(0)
    size, index = tl.load(row + 2), tl.load(row + 3) + tl.arange(0, VALUES)
    at = tl.program_id(1) * size + index
    weights = tl.load(row).to(tl.pointer_type(tl.float32))
    gradient = tl.load(row + 1).to(tl.pointer_type(tl.float32))
    return weights + at, gradient + at, index < size


@kernel
def sum_squares(chunks: tl.tensor, squares: tl.tensor, VALUES: tl.constexpr) -> None:
    """Fill (member, chunk) with the gradient's squared norms."""
    _, gradient, exists = _chunk(chunks, VALUES)
    slope = tl.load(gradient, exists, 0.0)
    to = tl.program_id(1) * tl.num_programs(0) + tl.program_id(0)
    tl.store(squares + to, tl.sum(slope * slope, 0))


@kernel
def descend(
    chunks: tl.tensor, velocities: tl.tensor, squares: tl.tensor, rate: tl.tensor,
    momentum: float, weight_decay: float, limit: float, VALUES: tl.constexpr,
) -> None:  # fmt: skip
    """Nesterov's step. Unless `limit` is zero, each member's gradient is clipped to that norm."""
    weights, gradient, exists = _chunk(chunks, VALUES)
    n_chunks = tl.num_programs(0)
    first_chunk = tl.program_id(1).to(tl.int64) * n_chunks
    velocities += (first_chunk + tl.program_id(0)) * VALUES + tl.arange(0, VALUES)
    values, slope = tl.load(weights, exists, 0.0), tl.load(gradient, exists, 0.0)
    speed = tl.load(velocities, exists, 0.0)
    if limit > 0:
        total = tl.zeros((VALUES,), tl.float32)
        for first in range(0, n_chunks, VALUES):
            chunk = first + tl.arange(0, VALUES)
            total += tl.load(squares + first_chunk + chunk, chunk < n_chunks, 0.0)
        slope *= limit / tl.maximum(tl.sqrt(tl.sum(total, 0)), limit)
    slope += weight_decay * values
    speed = momentum * speed + slope
    tl.store(velocities, speed, exists)
    tl.store(weights, values - tl.load(rate) * (slope + momentum * speed), exists)
