"""The fit loop, for any module from (batch, channel, time) to (batch, output)."""

import time
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from mcnn.backends.interface import Steps
from mcnn.training.early_stopping import EarlyStopping
from mcnn.training.members import Member, SliceStack
from mcnn.training.recipe import N_CHECKS, Recipe
from mcnn.training.slices import SlicedSeries, draw_cases
from mcnn.training.steps import AutogradSteps
from mcnn.training.voting import tally_slices

_N_SETTLING_BATCHES = 40  # At a momentum of 0.1, these leave 1.5% of the old statistics.
# The slices of a burst of steps are cut at once, up to this many values.
_BURST_VALUES = {"cpu": 1_000_000, "cuda": 8_000_000}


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
        self.history: list[dict[str, float]] = []
        self.scores = np.full((len(members), 2), np.inf)
        self.held_out_tallies: list[np.ndarray] = []
        self.seconds = 0.0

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

    def run(self, cuda_graphs: bool = False) -> Iterator[int]:
        """Train, yielding counts of steps so that a caller can show progress or interleave."""
        n_steps, patience, network = self.recipe.n_steps, self.recipe.patience, self.network
        stopping, done, start = None, 0, time.perf_counter()
        steps, losses = None, []
        if isinstance(network, SliceStack):
            network.standardise(self._slices(slice(n, n + 1))[0] for n in range(n_steps))
            steps = network.own_steps(self.recipe, cuda_graphs)
        steps = steps or AutogradSteps(network, self.recipe, cuda_graphs)
        if len(self.members[0].held_out):
            stopping = EarlyStopping(network, len(self.members), patience or N_CHECKS)
        for check in np.unique(np.ceil(np.linspace(0, n_steps, N_CHECKS + 1)[1:]).astype(int)):
            network.train()
            for burst in self._bursts(done, check, steps):
                targets = self._targets[self._cases[burst]]
                steps.take(self._slices(burst), targets, self._rates[burst])
                yield len(targets)
            # Left on the device, since waiting for it would starve the trainers beside this one.
            losses.append(steps.loss.sum() / (int(check - done) * len(self.members)))
            steps.loss.zero_()
            self.history.append({"step": int(check)})
            done = check
            if not (check == n_steps or (stopping and patience)):
                continue
            # Running statistics lag the weights. Where series barely differ, the lag swamps them.
            if self.recipe.settle_statistics:
                for burst in self._bursts(0, min(n_steps, _N_SETTLING_BATCHES), steps):
                    steps.settle(self._slices(burst))
                yield 0
            if stopping:
                self.held_out_tallies = self._tally_held_out()
                scores = self._score(self.held_out_tallies)
                error, loss = scores.mean(axis=0).tolist()
                self.history[-1] |= {"validation_error": error, "validation_loss": loss}
                if stopping.should_stop(scores):
                    break
        for point, loss in zip(self.history, torch.stack(losses).cpu().tolist(), strict=True):
            point["train_loss"] = loss
        if stopping:
            self.scores = stopping.restore_best()
            if patience:
                self.held_out_tallies = self._tally_held_out()
        network.eval()
        self.seconds = time.perf_counter() - start

    def _bursts(self, start: int, end: int, steps: Steps) -> Iterator[slice]:
        n_values = self._cases[0].numel() * self.data.values.shape[1] * self.data.slice_length
        limit = _BURST_VALUES["cuda" if self.device.type == "cuda" else "cpu"]
        size = min(steps.max_burst, -(-limit // n_values))
        return (slice(first, min(first + size, end)) for first in range(start, end, size))

    def _slices(self, steps: slice) -> torch.Tensor:
        """(step, member, case, channel, time)."""
        return self.recipe.augmentation.cut(self.data, self._cases[steps], self._draws[steps])

    def _tally_held_out(self) -> list[np.ndarray]:
        held_out = [member.held_out for member in self.members]
        return tally_slices(self.network, self.data, held_out, self.recipe.objective)

    def _score(self, tallies: list[np.ndarray]) -> np.ndarray:
        pairs, score = zip(tallies, self.members, strict=True), self.recipe.objective.score
        return np.array(
            [score(tally, self.targets[m.held_out], m.weights_of(m.held_out)) for tally, m in pairs]
        )
