"""The paper's network, and the plain CNN of the same size.

A network holds several independent members, such as the folds of a cross-validation, along the
first axis of every parameter. They are trained as one batch.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch

from mcnn.nn.activation import Activation
from mcnn.nn.branches import Branch, fold_averages
from mcnn.nn.convolve_pool import convolve_pool
from mcnn.nn.dense import convolve


@dataclass(frozen=True)
class Architecture:
    n_channels: int
    n_outputs: int
    slice_length: int
    branches: tuple[Branch, ...]
    pool_factor: int
    n_local_filters: int  # in each branch
    n_full_filters: int
    n_hidden: int
    batch_norm: bool

    @property
    def n_full_taps(self) -> int:
        """2 at pooling factors 2 and 3, and 3 at 5."""
        return self.pool_factor // 2 + 1

    def as_plain_cnn(self) -> "Architecture":
        """The identity branch alone, widened to the same number of parameters."""

        def parameters_per_filter(branch: Branch) -> int:
            taps = self.n_channels * len(branch.windows) * branch.n_taps
            return taps + (2 if self.batch_norm else 1) + self.n_full_taps * self.n_full_filters

        total = self.n_local_filters * sum(map(parameters_per_filter, self.branches))
        width = round(total / parameters_per_filter(self.branches[0]))
        return replace(self, branches=self.branches[:1], n_local_filters=width)


def random_weights(
    generators: Sequence[torch.Generator], shape: Sequence[int], fan_in: int
) -> torch.nn.Parameter:
    """torch's default initialisation, with each member drawn from its own generator."""
    bound = 1 / math.sqrt(fan_in)
    members = [
        torch.empty(shape, dtype=torch.float32).uniform_(-bound, bound, generator=generator)
        for generator in generators
    ]
    return torch.nn.Parameter(torch.stack(members))


class SliceNetwork(torch.nn.Module):
    """Maps (member, case, channel, time) to (member, output, case * slice), over all slices."""

    architecture: Architecture

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.slice_length, self.branches = architecture.slice_length, architecture.branches

    def filters(self) -> list[torch.Tensor]:
        """Each branch's filters on the raw series, as (member, filter, channel, tap)."""
        raise NotImplementedError


class MultiScaleNetwork(SliceNetwork):
    """Local convolution, deep concatenation, full convolution, a hidden layer and the output."""

    def __init__(self, architecture: Architecture, seeds: Sequence[int]) -> None:
        super().__init__(architecture)
        shape = architecture
        generators, n_members = [torch.Generator().manual_seed(seed) for seed in seeds], len(seeds)

        def layer(n_taps: int, n_out: int, n_in: int) -> torch.nn.Parameter:
            return random_weights(generators, (n_taps, n_out, n_in), n_taps * n_in)

        for index, branch in enumerate(shape.branches):
            n_taps = len(branch.windows) * branch.n_taps
            size = (shape.n_local_filters, shape.n_channels, n_taps)
            bank = random_weights(generators, size, shape.n_channels * n_taps)
            self.register_parameter(f"local_{index}", bank)
        n_local = len(shape.branches) * shape.n_local_filters
        self.local_activation = Activation(n_members, n_local, shape.batch_norm)
        self.full = layer(shape.n_full_taps, shape.n_full_filters, n_local)
        self.full_activation = Activation(n_members, shape.n_full_filters, shape.batch_norm)
        self.hidden = layer(1, shape.n_hidden, shape.n_full_filters)
        self.hidden_activation = Activation(n_members, shape.n_hidden, shape.batch_norm)
        self.output = layer(1, shape.n_outputs, shape.n_hidden)
        self.output_bias = torch.nn.Parameter(torch.zeros(n_members, shape.n_outputs, 1))
        self.float()  # whatever torch's default type is

    def filters(self) -> list[torch.Tensor]:
        return [
            fold_averages(getattr(self, f"local_{index}"), branch)
            for index, branch in enumerate(self.branches)
        ]

    def forward(self, series: torch.Tensor) -> torch.Tensor:
        pool_factor = self.architecture.pool_factor
        # Bias, normalisation and ReLU come after the pooling, where they touch far fewer values.
        x = convolve_pool(series, self.filters(), self.branches, self.slice_length, pool_factor)
        x = convolve(self.full, self.local_activation(x))
        x = self.full_activation(x.amax(dim=2, keepdim=True) if x.shape[2] > 1 else x)
        x = self.hidden_activation(convolve(self.hidden, x))
        return convolve(self.output, x).squeeze(2) + self.output_bias
