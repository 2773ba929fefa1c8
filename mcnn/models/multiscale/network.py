"""The paper's network. It trains several members, such as a search's folds, as one batch."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np
import torch

from mcnn.kernels.threads import Program
from mcnn.models.multiscale.architecture import Architecture
from mcnn.models.multiscale.branches import Branch, fold_averages
from mcnn.models.multiscale.compiled import NO_STEP, Pullback, has_kernels, run_compiled, unblock
from mcnn.models.multiscale.convolve_pool import compiled_convolve_pool, convolve_pool
from mcnn.models.multiscale.head import Activation, compiled_convolve_max, convolve_max
from mcnn.models.multiscale.steps import CompiledSteps
from mcnn.models.weights import random_weights
from mcnn.training.members import SliceStack, Steps
from mcnn.training.optimisers import SGD
from mcnn.training.recipe import Recipe

_N_STARTING_SLICES = 128


class SliceNetwork(SliceStack):
    """A network that begins with the local convolution stage."""

    architecture: Architecture

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.slice_length, self.branches = architecture.slice_length, architecture.branches

    def filters(self) -> list[torch.Tensor]:
        """Each branch's filters on the raw series, as (member, filter, channel, tap)."""
        raise NotImplementedError

    def respond(
        self, series: torch.Tensor, filters: torch.Tensor, branch: Branch
    ) -> tuple[str, torch.Tensor]:
        """A branch's name, and one member's (case, filter, position) responses before pooling."""
        return branch.name, torch.conv1d(series, filters, dilation=branch.rate)

    def values_kept(self, n_slices: int, device: torch.device) -> int:
        shape, length = self.architecture, self.slice_length + n_slices
        pooled = n_slices * shape.pool_factor * len(shape.branches) * shape.n_local_filters
        if device.type == "cpu":
            return pooled + length * shape.n_channels
        # Plain torch holds a branch's windows and feature map, and a few copies of what it pools.
        n_taps = shape.n_channels * max(branch.n_folded_taps for branch in shape.branches)
        return length * (n_taps + 2 * shape.n_local_filters) + 4 * pooled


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
        return list(map(fold_averages, self._banks(), self.branches))

    def forward(self, series: torch.Tensor) -> torch.Tensor:
        if has_kernels(series):
            return run_compiled(
                partial(self._compiled, series.contiguous().numpy()), self._weights()
            )
        x = convolve_pool(series, self._banks(), *self._local_stage())
        # Bias, normalisation and ReLU come after each pooling, where they touch far fewer values.
        for activation, weight in self._head():
            x = convolve_max(weight, activation(x))
        return x.squeeze(2) + self.output_bias.mT

    @torch.no_grad()
    def standardise(self, batches: Iterator[torch.Tensor]) -> None:
        """Without batch normalisation, start each feature at a mean of 0 and a variance of 1.

        Where series are alike, a pooled feature's mean dwarfs its spread. SGD then silences the
        ReLUs, and the network answers with one class.
        """
        if self.architecture.batch_norm:
            return
        first = next(batches)
        rest = islice(batches, (_N_STARTING_SLICES - 1) // first.shape[1])
        x = convolve_pool(torch.cat([first, *rest], dim=1), self._banks(), *self._local_stage())
        feeding = self._banks()  # as (member, feature, ...)
        for activation, weight in self._head():
            gains = activation.standardise(x)
            for weights, gain in zip(feeding, gains.chunk(len(feeding), dim=1), strict=True):
                weights *= gain[..., None, None]
            x = convolve_max(weight, activation(x * gains[:, None, None]))
            feeding = [weight.transpose(1, 2)]

    def own_steps(self, recipe: Recipe) -> Steps | None:
        if not (has_kernels(self.full) and isinstance(recipe.optimiser, SGD)):
            return None
        return CompiledSteps(self._compiled, self._weights(), recipe)

    def _compiled(
        self,
        series: np.ndarray,
        program: Program,
        weights: list[np.ndarray],
        members: slice = slice(None),
        sgd: np.ndarray = NO_STEP,
    ) -> tuple[np.ndarray, Pullback]:
        """`forward` on the kernels, given `_weights` as arrays."""
        banks, rest = weights[: len(self.branches)], iter(weights[len(self.branches) :])
        x, to_banks = compiled_convolve_pool(program, series, banks, *self._local_stage())
        pullbacks = []
        for activation, _ in self._head():
            x, through_activation = activation.compiled(program, next(rest), x, members)
            x, through_weight = compiled_convolve_max(program, next(rest), x, sgd)
            pullbacks += [through_activation, through_weight]
        (rows, to_blocks), bias = unblock(program, x), next(rest)
        result = rows[:, :, 0]
        program.add(np.add, result, bias.swapaxes(1, 2), result)

        def pullback(upstream: np.ndarray) -> list[np.ndarray]:
            gradients = [np.empty_like(bias)]
            program.add(np.add.reduce, upstream, 1, None, gradients[0][..., 0])
            (upstream,) = to_blocks(upstream[:, :, None])
            for through in reversed(pullbacks):
                gradient, upstream = through(upstream)
                gradients.insert(0, gradient)
            return [*to_banks(upstream), *gradients]

        return result, pullback

    def _weights(self) -> list[torch.Tensor]:
        head = [tensor for stage, weight in self._head() for tensor in (stage.affine, weight)]
        return [*self._banks(), *head, self.output_bias]

    def _banks(self) -> list[torch.Tensor]:
        return [getattr(self, f"local_{index}") for index in range(len(self.branches))]

    def _local_stage(self) -> tuple[Sequence[Branch], int, int]:
        return self.branches, self.slice_length, self.architecture.pool_factor

    def _head(self) -> list[tuple[Activation, torch.Tensor]]:
        return [
            (self.local_activation, self.full),
            (self.full_activation, self.hidden),
            (self.hidden_activation, self.output),
        ]
