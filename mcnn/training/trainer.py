"""The fit loop: SGD with momentum on random slices, for all members of a network at once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.optim.sgd import sgd

from mcnn.training.early_stopping import EarlyStopping
from mcnn.training.objectives import Objective
from mcnn.training.slices import SlicedSeries
from mcnn.training.voting import tally_slices

N_CHECKS = 10  # points on a learning curve
_WARM_UP_SHARE = 0.1


@dataclass(frozen=True)
class Recipe:
    n_steps: int
    batch_size: int
    learning_rate: float
    momentum: float
    weight_decay: float
    # Checks without a better held-out score before a member stops. None scores only the end.
    patience: int | None = None
    # Batches that refresh batch normalisation's statistics before the network is used.
    n_settling_batches: int = 0
    max_gradient_norm: float | None = None

    def schedule(self) -> np.ndarray:
        """The learning rate of each step: a linear warm-up, then a linear decay to zero."""
        progress = (np.arange(self.n_steps) + 0.5) / self.n_steps
        return self.learning_rate * np.interp(progress, [0, _WARM_UP_SHARE, 1], [0, 1, 0])


class Member(NamedTuple):
    """The rows that one member trains on, those that it is scored on, and its sampling seed."""

    train: np.ndarray
    held_out: np.ndarray
    seed: int


def _clip(gradients: Sequence[torch.Tensor], limit: float) -> tuple[torch.Tensor, ...]:
    """Shrink each member's gradient to a norm of at most `limit`."""
    parts = torch.stack([gradient.flatten(1).norm(dim=1) for gradient in gradients])
    factors = limit / parts.norm(dim=0).clamp(min=limit)
    return tuple(g * factors.view(-1, *[1] * (g.ndim - 1)) for g in gradients)


class Trainer:
    """Trains each member exactly as if it were alone.

    Afterwards `history` holds the learning curve, and `scores` each member's held-out error and
    loss, if rows were held out.
    """

    def __init__(
        self,
        network: Any,
        data: SlicedSeries,
        targets: np.ndarray,
        members: Sequence[Member],
        objective: Objective,
        recipe: Recipe,
    ) -> None:
        self.device = device = data.values.device
        self.network, self.data, self.members = network.to(device), data, members
        self.objective, self.recipe = objective, recipe
        self.targets = torch.as_tensor(targets, device=device)
        self.parameters = list(network.parameters())
        self.velocities = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.history: list[dict[str, float]] = []
        self.scores = np.full((len(members), 2), np.inf)
        # Drawn up front, so that a step reads only device memory and every device sees the same
        # slices.
        draws = [
            data.draw(rows, recipe.n_steps, recipe.batch_size, np.random.default_rng(seed))
            for rows, _, seed in members
        ]
        self._draws = torch.from_numpy(np.stack(draws, axis=2)).to(device)
        self._rates = torch.from_numpy(recipe.schedule()).to(device, torch.float32)
        self._step_index = torch.zeros(1, dtype=torch.int64, device=device)
        self._loss_sum = torch.zeros((), device=device)

    def step(self) -> None:
        """One update. It never waits for the device, so a CUDA graph can replay it."""
        cases, starts = self._draws.index_select(0, self._step_index)[0]
        with torch.enable_grad():
            outputs = self.network(self.data.windows(cases, starts, self.data.slice_length))
            # Summed, so that a member's gradient does not depend on how many there are.
            loss = self.objective.loss(outputs, self.targets[cases]).sum()
        gradients = torch.autograd.grad(loss, self.parameters)
        with torch.no_grad():
            if self.recipe.max_gradient_norm:
                gradients = _clip(gradients, self.recipe.max_gradient_norm)
            self.update(gradients, self._rates.index_select(0, self._step_index)[0])
            self._loss_sum += loss
            self._step_index += 1

    def update(self, gradients: Sequence[torch.Tensor], rate: Any) -> None:
        # The functional form spares the second that `torch.optim.SGD` takes to import its compiler.
        # The fused kernel walks memory in order, so gradients need their parameters' layout.
        momentum = self.recipe.momentum
        sgd(
            self.parameters,
            [gradient.contiguous() for gradient in gradients],
            list(self.velocities) if momentum else [],
            fused=True,
            lr=rate,
            momentum=momentum,
            nesterov=momentum > 0,
            weight_decay=self.recipe.weight_decay,
            dampening=0.0,
            maximize=False,
        )

    def run(self, step: Callable[[], None] | None = None) -> Iterator[None]:
        """Train, yielding after each step so that a caller can show progress or interleave."""
        n_steps, patience = self.recipe.n_steps, self.recipe.patience
        validates = len(self.members[0].held_out) > 0
        stopping = EarlyStopping(self.network, len(self.members), patience or N_CHECKS)
        done = 0
        for check in np.unique(np.ceil(np.linspace(0, n_steps, N_CHECKS + 1)[1:]).astype(int)):
            self.network.train()
            for _ in range(check - done):
                (step or self.step)()
                yield
            train_loss = self._loss_sum.item() / int(check - done) / len(self.members)
            self._loss_sum.zero_()
            self.history.append({"step": int(check), "train_loss": train_loss})
            done = check
            if not (check == n_steps or (validates and patience)):
                continue
            self._settle_statistics()
            if validates:
                scores = self._score_held_out()
                error, loss = scores.mean(axis=0).tolist()
                self.history[-1] |= {"validation_error": error, "validation_loss": loss}
                if stopping.should_stop(scores):
                    break
        if validates:
            self.scores = stopping.restore_best()
        self.network.eval()

    @torch.no_grad()
    def _settle_statistics(self) -> None:
        """Running statistics lag the weights. Where series barely differ, the lag swamps them."""
        for cases, starts in self._draws[: self.recipe.n_settling_batches]:
            self.network(self.data.windows(cases, starts, self.data.slice_length))

    def _score_held_out(self) -> np.ndarray:
        held_out = [member.held_out for member in self.members]
        tallies = tally_slices(self.network, self.data, held_out, self.objective)
        targets = self.targets.cpu().numpy()
        return np.array(
            [
                self.objective.score(tally, self.data.n_slices[rows], targets[rows])
                for tally, rows in zip(tallies, held_out, strict=True)
            ]
        )
