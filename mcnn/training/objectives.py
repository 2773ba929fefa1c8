"""What a network is trained for, and how its slices combine into one answer a series."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
import torch.nn.functional as F


class Objective(Protocol):
    @property
    def n_outputs(self) -> int: ...

    def loss(self, outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """Each member's mean loss, from (member, output, slice) and (member, slice)."""

    def ballots(self, outputs: torch.Tensor) -> torch.Tensor:
        """What each slice adds to its series' tally, as (member, entry, slice)."""

    def combine(self, tallies: np.ndarray, n_slices: np.ndarray) -> np.ndarray:
        """The prediction for each series, from (series, entry)."""

    def score(
        self, tallies: np.ndarray, n_slices: np.ndarray, targets: np.ndarray
    ) -> tuple[float, float]:
        """The error, and a smoother loss that breaks its ties."""


@dataclass(frozen=True)
class Classification:
    """Cross-entropy and a majority vote. A tally is the votes, then the summed probabilities."""

    n_outputs: int
    label_smoothing: float

    def loss(self, outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        smoothing = self.label_smoothing
        return F.cross_entropy(outputs, targets, reduction="none", label_smoothing=smoothing).mean(
            1
        )

    def ballots(self, outputs: torch.Tensor) -> torch.Tensor:
        votes = torch.zeros_like(outputs).scatter_(1, outputs.max(1, keepdim=True).indices, 1.0)
        return torch.cat([votes, outputs.softmax(dim=1)], dim=1)

    def combine(self, tallies: np.ndarray, n_slices: np.ndarray) -> np.ndarray:
        """Vote shares. The mean probability counts as one more vote, so it only breaks ties."""
        votes, probabilities = np.split(tallies, 2, axis=1)
        shares = votes + probabilities / probabilities.sum(axis=1, keepdims=True)
        return shares / (n_slices[:, None] + 1)

    def score(
        self, tallies: np.ndarray, n_slices: np.ndarray, targets: np.ndarray
    ) -> tuple[float, float]:
        wrong = self.combine(tallies, n_slices).argmax(axis=1) != targets
        truth = tallies[np.arange(len(targets)), self.n_outputs + targets] / n_slices
        return float(wrong.mean()), float(-np.log(np.maximum(truth, 1e-12)).mean())


class Regression:
    """Squared error on standardised targets, and the mean over slices."""

    n_outputs = 1

    def loss(self, outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        # Huber's loss is the squared error for typical residuals, but cannot make SGD diverge.
        return F.huber_loss(outputs[:, 0], targets, reduction="none").mean(1)

    def ballots(self, outputs: torch.Tensor) -> torch.Tensor:
        return outputs

    def combine(self, tallies: np.ndarray, n_slices: np.ndarray) -> np.ndarray:
        return tallies[:, 0] / n_slices

    def score(
        self, tallies: np.ndarray, n_slices: np.ndarray, targets: np.ndarray
    ) -> tuple[float, float]:
        error = float(np.square(self.combine(tallies, n_slices) - targets).mean())
        return error, error
