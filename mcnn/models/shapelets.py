"""Learned shapelets (LTS), as a special case of MCNN (section 3.2 of the paper)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from sklearn.base import ClassifierMixin

from mcnn.backends.branch import Branch
from mcnn.data.panel import Panel
from mcnn.errors import UserError
from mcnn.models.checks import as_list, check_real, check_whole
from mcnn.models.multiscale.architecture import Architecture, lengths
from mcnn.models.multiscale.slice_network import SliceNetwork
from mcnn.models.multiscale.slicing import SlicingEstimator
from mcnn.models.weights import random_weights
from mcnn.training.loop import Trainer
from mcnn.training.members import Member
from mcnn.training.objectives import Objective
from mcnn.training.slices import draw_cases

_N_STARTING_SLICES = 256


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

    def respond(
        self, series: torch.Tensor, filters: torch.Tensor, branch: Branch
    ) -> tuple[str, torch.Tensor]:
        energies = torch.conv1d(series.square(), torch.ones_like(filters[:1]))
        norms = filters.square().sum(dim=(1, 2))[:, None]
        closeness = (2 * torch.conv1d(series, filters) - energies - norms) / filters[0].numel()
        return f"shapelets of length {branch.n_taps}", closeness

    def distances(self, series: torch.Tensor) -> torch.Tensor:
        """The least mean squared distance, as (member, shapelet, 1, case * slice).

        By equation 5, -|t - f|^2 = 2 t.f - |t|^2 - |f|^2. With the squared series as one more
        channel under a filter of -1s, the part that depends on position is one convolution.
        """
        energy = series.square().sum(dim=2, keepdim=True)
        filters = [torch.cat([2 * f, -torch.ones_like(f[:, :, :1])], dim=2) for f in self.shapelets]
        channels = torch.cat([series, energy], dim=2)
        best = self.convolve_pool(channels, filters).transpose(1, 3)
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
                torch.randint(count, bank.shape[1:2], generator=generator).to(slices.device)
                for count in windows.shape[1:3]
            )
            bank.copy_(windows[:, cases, starts])
        deviation, mean = torch.std_mean(self.distances(slices), dim=3, keepdim=True)
        self.centre.copy_(mean)
        # The floor keeps a shapelet that fits every slice equally well from being amplified.
        self.scale.copy_(deviation + 0.1 * deviation.mean(dim=1, keepdim=True) + 1e-3)

    def forward(self, series: torch.Tensor) -> torch.Tensor:
        features = (self.distances(series) - self.centre) / self.scale
        return (self.output[:, 0] @ features[:, :, 0] + self.output_bias).mT


@dataclass(repr=False, eq=False, kw_only=True)
class LTSClassifier(ClassifierMixin, SlicingEstimator):
    """Shapelets and a logistic regression on their distances, learned together.

    The method is that of Grabocka et al. (2014) in the form of section 3.2 of the MCNN paper, so
    the minimum over positions is exact, not soft. It takes `MCNNClassifier`'s training parameters.

    Parameters
    ----------
    n_shapelets : shapelets of each length.
    shapelet_ratios : their lengths, as shares of the series' length.
    """

    n_shapelets: int = 64
    shapelet_ratios: Sequence[float] = (0.1, 0.2, 0.3)
    slice_ratio: float = 1.0
    label_smoothing: float = 0.0
    learning_rate: float = 0.05
    class_weight: Any = None

    _network_class = ShapeletNetwork
    _width_setting = "n_shapelets"

    def _check_architecture(self) -> None:
        check_whole("n_shapelets", self.n_shapelets, 1, 4096)
        if not as_list(self.shapelet_ratios):
            raise UserError("shapelet_ratios is empty")
        for ratio in as_list(self.shapelet_ratios):
            check_real("each of shapelet_ratios", ratio, "(0, 1]")

    def _architecture(self, panel: Panel, n_outputs: int) -> Architecture:
        sizes = [
            lengths(panel, self.slice_ratio, ratio, 1) for ratio in as_list(self.shapelet_ratios)
        ]
        return Architecture(
            n_channels=panel.values.shape[1],
            n_outputs=n_outputs,
            slice_length=max(slice_length for slice_length, _ in sizes),
            branches=tuple(Branch(n_taps) for _, n_taps in sizes),
            pool_factor=1,
            n_local_filters=int(self.n_shapelets),
            n_full_filters=0,
            n_hidden=0,
            batch_norm=False,
        )

    def _trainer(
        self, panel: Panel, targets: np.ndarray, objective: Objective, members: Sequence[Member]
    ) -> Trainer:
        trainer = super()._trainer(panel, targets, objective, members)
        data, cut, network = trainer.data, trainer.recipe.augmentation, trainer.network
        assert isinstance(network, ShapeletNetwork)
        draws = []
        for member in members:
            rng = np.random.default_rng(member.seed)
            (cases,) = draw_cases(member, 1, _N_STARTING_SLICES, rng)
            draws.append([cases, cut.draw(data, cases, rng)])
        slices = cut.cut(data, *torch.from_numpy(np.stack(draws, axis=1)).to(trainer.device))
        network.start_from(slices, torch.Generator().manual_seed(members[0].seed))
        return trainer
