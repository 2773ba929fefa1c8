"""The paper's network. It trains several members, such as a search's folds, as one batch."""

from collections.abc import Iterator, Sequence
from itertools import islice

import torch
from torch import Tensor

from mcnn.backends.branch import fold_averages
from mcnn.backends.interface import Backend, Features, Steps
from mcnn.backends.reference import Reference
from mcnn.backends.statistics import EPSILON
from mcnn.models.multiscale.architecture import Architecture
from mcnn.models.multiscale.slice_network import SliceNetwork
from mcnn.models.weights import random_weights
from mcnn.training.recipe import Recipe

_N_STARTING_SLICES = 128


class MultiScaleNetwork(SliceNetwork):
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

    def stages(self, backend: Backend, series: Tensor) -> Tensor:
        """Section 2 of the paper. ReLU follows each pooling, where it touches far fewer values."""
        # The transformation and local convolution stages, with their branches concatenated deeply.
        x = backend.convolve_pool(series, self._banks(), self.architecture.local_stage)
        x = self.local_activation(backend, x)
        # The full convolution stage: convolution and pooling, then two fully connected layers.
        x = self.full_activation(backend, backend.convolve_max(x, self.full))
        x = self.hidden_activation(backend, backend.convolve_max(x, self.hidden))
        return backend.finish(backend.convolve_max(x, self.output), self.output_bias)

    def forward(self, series: Tensor) -> Tensor:
        return self._backend().run(self.stages, series, list(self.parameters())).squeeze(2)

    def own_steps(self, recipe: Recipe, cuda_graphs: bool) -> Steps | None:
        descent, parameters = recipe.as_descent(), list(self.parameters())
        return descent and self._backend().steps(self.stages, parameters, descent, cuda_graphs)

    def filters(self) -> list[Tensor]:
        return list(map(fold_averages, self._banks(), self.branches))

    @torch.no_grad()
    def standardise(self, batches: Iterator[Tensor]) -> None:
        """Without batch normalisation, start each feature at a mean of 0 and a variance of 1.

        Where series are alike, a pooled feature's mean dwarfs its spread. SGD then silences the
        ReLUs, and the network answers with one class.
        """
        if self.architecture.batch_norm:
            return
        first, plain = next(batches), Reference()
        rest = islice(batches, (_N_STARTING_SLICES - 1) // first.shape[1])
        feeding = self._banks()  # as (member, feature, ...)
        x = self.convolve_pool(torch.cat([first, *rest], dim=1), feeding)
        for activation, weight in (
            (self.local_activation, self.full),
            (self.full_activation, self.hidden),
            (self.hidden_activation, self.output),
        ):
            gains = activation.standardise(x)
            for weights, gain in zip(feeding, gains.chunk(len(feeding), dim=1), strict=True):
                weights *= gain[..., None, None]
            x = plain.convolve_max(activation(plain, x * gains[:, None, None]), weight)
            feeding = [weight.transpose(1, 2)]

    def _banks(self) -> list[Tensor]:
        return [getattr(self, f"local_{index}") for index in range(len(self.branches))]


class Activation(torch.nn.Module):
    """Batch normalisation, or a bias, then ReLU."""

    running: Tensor | None

    def __init__(self, n_members: int, n_features: int, batch_norm: bool) -> None:
        super().__init__()
        initial = torch.tensor([1.0, 0.0] if batch_norm else [0.0])  # scale and shift, or a bias
        self.affine = torch.nn.Parameter(initial.repeat(n_members, n_features, 1))
        mean_and_variance = torch.tensor([0.0, 1.0]).repeat(n_members, n_features, 1)
        self.register_buffer("running", mean_and_variance if batch_norm else None)

    def forward(self, backend: Backend, features: Features) -> Features:
        return backend.activate(features, self.affine, self.running, self.training)

    def standardise(self, features: Tensor) -> Tensor:
        """The gains that give `features` a variance of 1. The bias is set to centre the result."""
        variance, mean = torch.var_mean(features, dim=(1, 2), correction=0)
        gains = (variance + EPSILON).rsqrt()
        self.affine[..., 0] = -mean * gains
        return gains
