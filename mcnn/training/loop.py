"""The fit loop, for any module from (batch, channel, time) to (batch, output)."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np
import torch

from mcnn.training.early_stopping import EarlyStopping
from mcnn.training.members import Member, SliceStack, by_member, run_members
from mcnn.training.optimisers import Update
from mcnn.training.recipe import N_CHECKS, Recipe
from mcnn.training.slices import SlicedSeries, draw_cases
from mcnn.training.voting import tally_slices

_N_SETTLING_BATCHES = 40  # At a momentum of 0.1, these leave 1.5% of the old statistics.
# A network's own steps go in bursts, which are short enough for Ctrl-C and light on memory.
_MAX_BURST = 32
_BURST_VALUES = 1_000_000


class Trainer:
    """Trains one member, or each member of a `SliceStack` exactly as if it were alone.

    Afterwards `history` holds the learning curve. If rows were held out, `scores` holds each
    member's error and loss on them, and `held_out_tallies` its votes.
    """

    def __init__(
        self,
        network: torch.nn.Module,
        data: SlicedSeries,
        targets: np.ndarray,
        members: Sequence[Member],
        recipe: Recipe,
    ) -> None:
        self.device = device = data.values.device
        self.network, self.data, self.targets = network.to(device), data, targets
        self.members, self.recipe = members, recipe
        self.parameters: list[torch.Tensor] = [p for p in network.parameters() if p.requires_grad]
        self.history: list[dict[str, float]] = []
        self.scores = np.full((len(members), 2), np.inf)
        self.held_out_tallies: list[np.ndarray] = []
        self.seconds = 0.0
        self._own_steps = network.own_steps(recipe) if isinstance(network, SliceStack) else None

        # Drawn up front, so that a step reads only device memory and every device sees the same
        # slices.
        cases, draws = [], []
        for member in members:
            rng = np.random.default_rng(member.seed)
            cases.append(draw_cases(member, recipe.n_steps, recipe.batch_size, rng))
            draws.append(recipe.augmentation.draw(data, cases[-1], rng))
        self._cases = torch.from_numpy(np.stack(cases, axis=1)).to(device)
        self._draws = torch.from_numpy(np.stack(draws, axis=1)).to(device)
        self._targets = torch.from_numpy(targets).to(device)
        self._rates = torch.from_numpy(recipe.schedule()).to(device, torch.float32)
        self._step_index = torch.zeros(1, dtype=torch.int64, device=device)
        self._loss_sum = torch.zeros((), device=device)

    @property
    def has_own_steps(self) -> bool:
        return self._own_steps is not None

    def step(self) -> None:
        """One update. It never waits for the device, so a CUDA graph can replay it."""
        cases, draws, rate = (
            plan.index_select(0, self._step_index)[0]
            for plan in (self._cases, self._draws, self._rates)
        )
        slices = self.recipe.augmentation.cut(self.data, cases, draws)
        with torch.enable_grad():
            outputs = run_members(self.network, slices)
            # Summed, so that a member's gradient does not depend on how many there are.
            loss = self.recipe.objective.loss(outputs, self._targets[cases]).sum()
            found = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        with torch.no_grad():
            gradients = list(map(_laid_out_like, self.parameters, self._clipped(found)))
            self._update(gradients, rate)
            self._loss_sum += loss
            self._step_index += 1

    def run(self, step: Callable[[], None] | None = None) -> Iterator[int]:
        """Train, yielding counts of steps so that a caller can show progress or interleave."""
        n_steps, patience = self.recipe.n_steps, self.recipe.patience
        stopping, done, start = None, 0, time.perf_counter()
        if isinstance(self.network, SliceStack):
            self.network.standardise(self._batches())
        if len(self.members[0].held_out):
            stopping = EarlyStopping(self.network, len(self.members), patience or N_CHECKS)
        for check in np.unique(np.ceil(np.linspace(0, n_steps, N_CHECKS + 1)[1:]).astype(int)):
            self.network.train()
            yield from self._advance(done, check, step or self.step)
            train_loss = self._loss_sum.item() / int(check - done) / len(self.members)
            self._loss_sum.zero_()
            self.history.append({"step": int(check), "train_loss": train_loss})
            done = check
            if not (check == n_steps or (stopping and patience)):
                continue
            if self.recipe.settle_statistics:
                self._settle_statistics()
            if stopping:
                self.held_out_tallies = self._tally_held_out()
                scores = self._score(self.held_out_tallies)
                error, loss = scores.mean(axis=0).tolist()
                self.history[-1] |= {"validation_error": error, "validation_loss": loss}
                if stopping.should_stop(scores):
                    break
        if stopping:
            self.scores = stopping.restore_best()
            if patience:
                self.held_out_tallies = self._tally_held_out()
        self.network.eval()
        self.seconds = time.perf_counter() - start

    @cached_property
    def _update(self) -> Update:
        return self.recipe.optimiser.start(self.parameters)

    def _advance(self, start: int, end: int, step: Callable[[], None]) -> Iterator[int]:
        if not self._own_steps:
            for _ in range(start, end):
                step()
                yield 1
            return
        n_values = self._cases[0].numel() * self.data.values.shape[1] * self.data.slice_length
        burst = min(_MAX_BURST, -(-_BURST_VALUES // n_values))
        for first in range(start, end, burst):
            steps = slice(first, min(first + burst, end))
            cases = self._cases[steps]
            slices = self.recipe.augmentation.cut(self.data, cases, self._draws[steps])
            given = slices.numpy(), self.targets[cases.numpy()], self._rates[steps].numpy()
            self._loss_sum += self._own_steps(*given)
            yield len(cases)

    def _clipped(self, gradients: Sequence[torch.Tensor]) -> Sequence[torch.Tensor]:
        """Each member's gradient, shrunk to the recipe's largest norm."""
        if not (limit := self.recipe.max_gradient_norm):
            return gradients
        n_members, stacked = len(self.members), [by_member(self.network, g) for g in gradients]
        parts = torch.stack([gradient.reshape(n_members, -1).norm(dim=1) for gradient in stacked])
        factors = limit / parts.norm(dim=0).clamp(min=limit)
        return [
            (gradient * factors.view(-1, *[1] * (gradient.ndim - 1))).view_as(original)
            for gradient, original in zip(stacked, gradients, strict=True)
        ]

    @torch.no_grad()
    def _settle_statistics(self) -> None:
        """Running statistics lag the weights. Where series barely differ, the lag swamps them."""
        for slices in islice(self._batches(), _N_SETTLING_BATCHES):
            run_members(self.network, slices)

    def _batches(self) -> Iterator[torch.Tensor]:
        for step in range(self.recipe.n_steps):
            yield self.recipe.augmentation.cut(self.data, self._cases[step], self._draws[step])

    def _tally_held_out(self) -> list[np.ndarray]:
        held_out = [member.held_out for member in self.members]
        return tally_slices(self.network, self.data, held_out, self.recipe.objective)

    def _score(self, tallies: list[np.ndarray]) -> np.ndarray:
        pairs, score = zip(tallies, self.members, strict=True), self.recipe.objective.score
        return np.array(
            [score(tally, self.targets[m.held_out], m.weights_of(m.held_out)) for tally, m in pairs]
        )


def _laid_out_like(parameter: torch.Tensor, gradient: torch.Tensor) -> torch.Tensor:
    """A fused optimiser walks memory in order, and would mix up values of another layout."""
    if gradient.stride() == parameter.stride():
        return gradient
    return torch.empty_like(parameter).copy_(gradient)
