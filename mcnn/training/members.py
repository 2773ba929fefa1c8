"""Members: the independent networks that one training can hold, such as a search's folds."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

from mcnn.backends.interface import Steps


class Member(NamedTuple):
    """The rows that one member trains on, those that it is scored on, and its sampling seed."""

    train: np.ndarray
    held_out: np.ndarray
    seed: int
    weights: np.ndarray | None = None  # of all rows

    def weights_of(self, rows: np.ndarray) -> np.ndarray:
        return np.ones(len(rows)) if self.weights is None else self.weights[rows]


class SliceStack(torch.nn.Module):
    """A network that saves time in two ways, which an ordinary module need not know of.

    It holds its members along the first axis of every tensor, and answers for all the slices of a
    series at once: (member, case, channel, time) to (member, case * slice, output).
    """

    def values_kept(self, n_slices: int) -> int:
        """About how many values one member holds while it reads `n_slices` of one series."""
        raise NotImplementedError

    def standardise(self, batches: Iterator[torch.Tensor]) -> None:
        """Fit the initial weights to the first batches of training, if the network needs that."""

    def own_steps(self, recipe: Any, cuda_graphs: bool) -> Steps | None:
        """A faster way than autograd to take the recipe's steps, if it has one."""
        return None


def run_members(network: torch.nn.Module, series: torch.Tensor) -> torch.Tensor:
    """(member, case, channel, time) to (member, output, case), for a stack or any other module."""
    outputs = network(series) if isinstance(network, SliceStack) else network(series[0])[None]
    return outputs.transpose(1, 2)


def by_member(network: torch.nn.Module, tensor: torch.Tensor) -> torch.Tensor:
    """A view of one of the network's tensors whose first axis is the member."""
    return tensor if isinstance(network, SliceStack) else tensor[None]
