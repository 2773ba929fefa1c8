"""What the layers that run on the kernels share, and how they meet torch's autograd.

Such a layer adds its calls to a program. It returns the array that they will fill, and a pullback,
which adds the calls that turn that array's gradient into its inputs'.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch

from mcnn.kernels.threads import Program

# glibc hands freed memory back to the system, and a step or vote then spends up to half its time
# faulting the same pages in again. Freeing one large block makes it keep up to twice that much.
torch.empty(30 * 2**20, dtype=torch.uint8, device="cpu")

Pullback = Callable[[np.ndarray], Sequence[Any]]
NO_STEP = np.zeros(0, np.float32)  # in place of the settings of SGD


class Features(NamedTuple):
    """A layer's output, laid out as `kernels/layout.py` says."""

    values: np.ndarray  # (member, block, case, slice, position, BLOCK)
    starts: np.ndarray  # each block's first feature, then their number
    lags: np.ndarray  # for each block, how many slices apart its values are most alike


def has_kernels(tensor: torch.Tensor) -> bool:
    """Float32 on a CPU takes the Numba kernels. All else, CUDA included, takes plain torch."""
    return tensor.is_cpu and tensor.dtype == torch.float32


def unblock(program: Program, features: Features) -> tuple[np.ndarray, Pullback]:
    """As (member, case * slice, position, feature)."""
    values, starts, _ = features
    rows = values.reshape(*values.shape[:2], -1, *values.shape[4:])
    result = np.empty((len(rows), *rows.shape[2:4], starts[-1]), np.float32)
    spans = list(enumerate(pairwise(starts)))
    for block, (start, end) in spans:
        program.add(np.copyto, result[..., start:end], rows[:, block, ..., : end - start])

    def pullback(upstream: np.ndarray) -> list[np.ndarray]:
        gradient = np.zeros_like(rows)
        for block, (start, end) in spans:
            program.add(np.copyto, gradient[:, block, ..., : end - start], upstream[..., start:end])
        return [gradient.reshape(values.shape)]

    return result, pullback


def run_compiled(
    layers: Callable[[Program, list[np.ndarray]], tuple[np.ndarray, Pullback]],
    parameters: Sequence[torch.Tensor],
) -> torch.Tensor:
    """`layers` takes the parameters as arrays, and its pullback gives their gradients."""
    return _Compiled.apply(layers, *parameters)


class _Compiled(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, layers: Any, *parameters: torch.Tensor) -> torch.Tensor:
        ctx.program = Program()
        arrays = [np.ascontiguousarray(p.detach().numpy()) for p in parameters]
        result, ctx.pullback = layers(ctx.program, arrays)
        ctx.program.flush()
        return torch.from_numpy(result)

    @staticmethod
    def backward(ctx: Any, *upstream: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        gradients = ctx.pullback(upstream[0].numpy())
        ctx.program.flush()
        return None, *map(torch.from_numpy, gradients)
