"""Steps through autograd, for any module on any device."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from mcnn.backends.graphs import MAX_BURST, Replay, has_graphs
from mcnn.errors import warn_once
from mcnn.training.audit import Audit
from mcnn.training.members import SliceStack, by_member, run_members
from mcnn.training.recipe import Recipe


class AutogradSteps:
    def __init__(self, network: torch.nn.Module, recipe: Recipe, cuda_graphs: bool) -> None:
        self._network, self._recipe = network, recipe
        self._parameters: list[Tensor] = [p for p in network.parameters() if p.requires_grad]
        self._update = recipe.optimiser.start(self._parameters)
        device = self._parameters[0].device
        self.loss = torch.zeros((), device=device)
        # With or without graphs, so that both see the same buffers and round alike.
        self._is_queued = has_graphs(device)
        self.max_burst = MAX_BURST if self._is_queued else 1
        is_ours = isinstance(network, SliceStack)
        self._audit = Audit(network, device) if cuda_graphs and not is_ours else None
        self._stepping, self._settling = Replay(cuda_graphs and is_ours), Replay(False)
        if self._is_queued:
            torch.cuda.empty_cache()  # Nothing else frees the memory of earlier graphs in time.

    def take(self, slices: Tensor, targets: Tensor, rates: Tensor) -> None:
        each = self._stepping if self._is_queued else _each
        each(partial(self._audited_step, targets.dtype), slices, targets, rates)

    @torch.no_grad()
    def settle(self, slices: Tensor) -> None:
        self._settling.may_capture = bool(self._stepping.graph and not self._settling.graph)
        each = self._settling if self._is_queued else _each
        each(partial(run_members, self._network), slices)

    def _audited_step(
        self, dtype: torch.dtype, slices: Tensor, targets: Tensor, rate: Tensor
    ) -> None:
        step, audit = partial(self._step, slices, targets.to(dtype), rate), self._audit
        if not audit or audit.is_over:
            step()
            return
        audit.watch(step)
        if audit.fault:
            name = type(self._network).__name__
            warn_once(f"{name} trains without CUDA graphs, since {audit.fault}")
        self._stepping.may_capture = audit.is_over and not audit.fault

    def _step(self, slices: Tensor, targets: Tensor, rate: Tensor) -> None:
        """It never waits for the device, so a graph can replay it."""
        with torch.enable_grad():
            outputs = run_members(self._network, slices)
            # Summed, so that a member's gradient does not depend on how many there are.
            loss = self._recipe.objective.loss(outputs, targets).sum()
            found = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        with torch.no_grad():
            gradients = self._clipped(found, len(slices))
            self._update(list(map(_laid_out_like, self._parameters, gradients)), rate)
            self.loss += loss

    def _clipped(self, gradients: Sequence[Tensor], n_members: int) -> Sequence[Tensor]:
        """Each member's gradient, shrunk to the recipe's largest norm."""
        if not (limit := self._recipe.max_gradient_norm):
            return gradients
        stacked = [by_member(self._network, gradient) for gradient in gradients]
        parts = torch.stack([gradient.reshape(n_members, -1).norm(dim=1) for gradient in stacked])
        factors = limit / parts.norm(dim=0).clamp(min=limit)
        return [
            (gradient * factors.view(-1, *[1] * (gradient.ndim - 1))).view_as(original)
            for gradient, original in zip(stacked, gradients, strict=True)
        ]


def _each(work: Callable[..., object], *columns: Tensor) -> None:
    for index in range(len(columns[0])):
        work(*(column[index] for column in columns))


def _laid_out_like(parameter: Tensor, gradient: Tensor) -> Tensor:
    """A fused optimiser walks memory in order, and would mix up values of another layout."""
    if gradient.stride() == parameter.stride():
        return gradient
    return torch.empty_like(parameter).copy_(gradient)
