"""Learned shapelets as a special case of MCNN (section 3.2 of the paper)."""

from collections.abc import Sequence

import torch

from mcnn.nn.convolve_pool import convolve_pool
from mcnn.nn.dense import convolve
from mcnn.nn.network import Architecture, SliceNetwork, random_weights


class ShapeletNetwork(SliceNetwork):
    """A logistic regression on each shapelet's least distance to a slice. A branch is a length."""

    scale: torch.Tensor
    centre: torch.Tensor

    def __init__(self, architecture: Architecture, seeds: Sequence[int]) -> None:
        super().__init__(architecture)
        shape, n_members = architecture, len(seeds)
        generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        self.shapelets = torch.nn.ParameterList(
            torch.zeros(n_members, shape.n_local_filters, shape.n_channels, branch.n_taps)
            for branch in shape.branches
        )
        n_features = len(shape.branches) * shape.n_local_filters
        self.register_buffer("centre", torch.zeros(n_members, n_features, 1, 1))
        self.register_buffer("scale", torch.ones(n_members, n_features, 1, 1))
        self.output = random_weights(generators, (1, shape.n_outputs, n_features), n_features)
        self.output_bias = torch.nn.Parameter(torch.zeros(n_members, shape.n_outputs, 1))
        self.float()  # whatever torch's default type is

    def filters(self) -> list[torch.Tensor]:
        return list(self.shapelets)

    def distances(self, series: torch.Tensor) -> torch.Tensor:
        """The least mean squared distance, as (member, shapelet, 1, case * slice).

        By equation 5, -|t - f|^2 = 2 t.f - |t|^2 - |f|^2. With the squared series as one more
        channel under a filter of -1s, the part that depends on position is one convolution.
        """
        energy = series.square().sum(dim=2, keepdim=True)
        filters = [torch.cat([2 * f, -torch.ones_like(f[:, :, :1])], dim=2) for f in self.shapelets]
        channels = torch.cat([series, energy], dim=2)
        best = convolve_pool(channels, filters, self.branches, self.slice_length, 1)
        parts = [
            (f.square().sum(dim=(2, 3), keepdim=True) - part) / f[0, 0].numel()
            for f, part in zip(self.shapelets, best.chunk(len(filters), dim=1), strict=True)
        ]
        return torch.cat(parts, dim=1)

    @torch.no_grad()
    def start_from(self, slices: torch.Tensor, generator: torch.Generator) -> None:
        """Set shapelets to random windows of (member, case, channel, time), and the scaling."""
        for bank in self.shapelets:
            windows = slices.unfold(3, bank.shape[3], 1).transpose(2, 3)
            cases, starts = (
                torch.randint(count, bank.shape[1:2], generator=generator)
                for count in windows.shape[1:3]
            )
            bank.copy_(windows[:, cases, starts])
        deviation, mean = torch.std_mean(self.distances(slices), dim=3, keepdim=True)
        self.centre.copy_(mean)
        # The floor keeps a shapelet that fits every slice equally well from being amplified.
        self.scale.copy_(deviation + 0.1 * deviation.mean() + 1e-3)

    def forward(self, series: torch.Tensor) -> torch.Tensor:
        features = (self.distances(series) - self.centre) / self.scale
        return convolve(self.output, features).squeeze(2) + self.output_bias
