"""What the two backends of kernels share: a pass is recorded once, and can be run many times.

An operation adds its calls to a program, and returns the buffer that they will fill. It also leaves
a pullback, which adds the calls that turn that buffer's gradient into its inputs' gradients.
"""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor

from mcnn.backends.branch import LocalStage
from mcnn.backends.interface import Backend, Stages

# Takes a program, and the gradient of an operation's output. Returns the gradient of its features,
# then those of its parameters.
Pullback = Callable[[Any, Any], Sequence[Any]]


class Tape(Backend):
    """A backend whose operations go into `forward`, and their gradients into `backward`."""

    _program_class: ClassVar[Any]

    def __init__(self) -> None:
        self.forward, self.backward = self._program_class(), self._program_class()
        self._pullbacks: list[tuple[Pullback, Sequence[Tensor]]] = []

    def on_the_way_back(self, pullback: Pullback, *parameters: Tensor) -> None:
        self._pullbacks.append((pullback, parameters))

    def pull_back(self, upstream: Any) -> dict[Tensor, Any]:
        """The buffer that each parameter's gradient will be in."""
        gradients: dict[Tensor, Any] = {}
        while self._pullbacks:
            pullback, parameters = self._pullbacks.pop()
            upstream, *found = pullback(self.backward, upstream)
            gradients |= zip(parameters, found, strict=True)
        return gradients

    def buffer(self, tensor: Tensor) -> Any:
        """`tensor` as the kernels take it."""
        return tensor.detach().contiguous()

    @classmethod
    def run(cls, stages: Stages, series: Tensor, parameters: Sequence[Tensor]) -> Tensor:
        return _Recorded.apply(cls(), stages, series, *parameters)


class _Recorded(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, tape: Tape, stages: Stages, series: Tensor, *parameters: Tensor) -> Any:
        result = stages(tape, series)
        tape.forward.run()
        ctx.tape, ctx.parameters = tape, parameters
        # A view, or the result would keep itself alive through the tape.
        return torch.as_tensor(result, device=series.device).detach()

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> Any:
        tape, device = ctx.tape, upstream[0].device
        gradients = tape.pull_back(tape.buffer(upstream[0]))
        tape.backward.run()
        found = (torch.as_tensor(gradients[each], device=device) for each in ctx.parameters)
        return None, None, None, *found


def check_banks(series: Tensor, banks: Sequence[Tensor], stage: LocalStage) -> None:
    """Kernels check no bounds."""
    n_members, _, n_channels, length = series.shape
    for bank, branch in zip(banks, stage.branches, strict=True):
        expected = n_members, banks[0].shape[1], n_channels, len(branch.windows) * branch.n_taps
        has_room = branch.n_outputs(stage.slice_length) >= stage.pool_factor
        if bank.shape != expected or length < stage.slice_length or not has_room:
            raise ValueError(f"filters {tuple(bank.shape)} do not fit series {tuple(series.shape)}")


def check_weight(weight: Tensor, n_members: int, n_positions: int, n_features: int) -> None:
    if (len(weight), weight.shape[3]) != (n_members, n_features) or weight.shape[1] > n_positions:
        raise ValueError(f"weights {tuple(weight.shape)} do not fit {n_features} features")
