"""Series on a device, and slices of them. Only one batch of slices ever exists."""

from typing import Protocol

import numpy as np
import torch

from mcnn.data.panel import Panel, stretch_to
from mcnn.training.members import Member


class SlicedSeries:
    """A dataset whose every series is at least one slice long."""

    def __init__(self, panel: Panel, slice_length: int, device: torch.device) -> None:
        panel = stretch_to(panel, slice_length)
        self.values = torch.from_numpy(panel.values).to(device)
        self.slice_length = slice_length
        self.lengths = panel.lengths
        self.n_slices = panel.lengths - slice_length + 1

    def windows(self, cases: torch.Tensor, starts: torch.Tensor, length: int) -> torch.Tensor:
        """(..., channel, length) for `cases` and `starts` of any one shape."""
        return self.values.unfold(2, length, 1)[cases, :, starts]


def draw_cases(
    member: Member, n_steps: int, batch_size: int, rng: np.random.Generator
) -> np.ndarray:
    """(step, batch): shuffled epochs, so that a long series does not outweigh others.

    With weights, each row's share of the draws is its share of them.
    """
    rows, n_draws = member.train, n_steps * batch_size
    if member.weights is None:
        epochs = np.tile(rows, (-(-n_draws // len(rows)), 1))
        return rng.permuted(epochs, axis=1).ravel()[:n_draws].reshape(n_steps, batch_size)
    ends = np.cumsum(member.weights[rows])
    marks = (np.arange(n_draws) + 0.5) * ends[-1] / n_draws
    return rng.permutation(rows[ends.searchsorted(marks)]).reshape(n_steps, batch_size)


class Augmentation(Protocol):
    """How training cuts slices: with chance drawn before it starts, and applied on the device."""

    def draw(self, data: SlicedSeries, cases: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """What decides the slice of each of (step, batch) `cases`."""

    def cut(self, data: SlicedSeries, cases: torch.Tensor, draws: torch.Tensor) -> torch.Tensor:
        """(..., channel, time), from cases of any shape and their draws."""


class WindowSlicing:
    """The paper's augmentation: a slice that starts anywhere."""

    def draw(self, data: SlicedSeries, cases: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.integers(data.n_slices[cases])

    def cut(self, data: SlicedSeries, cases: torch.Tensor, draws: torch.Tensor) -> torch.Tensor:
        return data.windows(cases, draws, data.slice_length)
