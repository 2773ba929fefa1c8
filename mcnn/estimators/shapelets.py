"""Learning time series shapelets (LTS), on MCNN's kernels and training loop."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from mcnn.data.preprocessing import Panel
from mcnn.errors import UserError
from mcnn.estimators.checks import as_list, check_real, check_whole
from mcnn.estimators.classifier import SliceVotingClassifier
from mcnn.nn.branches import Branch
from mcnn.nn.network import Architecture
from mcnn.nn.shapelets import ShapeletNetwork
from mcnn.training.objectives import Objective
from mcnn.training.trainer import Member, Trainer

_N_STARTING_SLICES = 256


@dataclass(repr=False, eq=False, kw_only=True)
class LTSClassifier(SliceVotingClassifier):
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

    _network_class = ShapeletNetwork

    def _check_settings(self) -> None:
        super()._check_settings()
        check_whole("n_shapelets", self.n_shapelets, 1, 4096)
        if not as_list(self.shapelet_ratios):
            raise UserError("shapelet_ratios is empty")
        for ratio in as_list(self.shapelet_ratios):
            check_real("each of shapelet_ratios", ratio, "(0, 1]")

    def _architecture(self, panel: Panel, n_outputs: int) -> Architecture:
        lengths = [self._lengths(panel, ratio, 1) for ratio in as_list(self.shapelet_ratios)]
        return Architecture(
            n_channels=panel.values.shape[1],
            n_outputs=n_outputs,
            slice_length=max(slice_length for slice_length, _ in lengths),
            branches=tuple(Branch(n_taps) for _, n_taps in lengths),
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
        ((rows, _, seed),), data = members, trainer.data
        draws = data.draw(rows, 1, _N_STARTING_SLICES, np.random.default_rng(seed))
        cases, starts = torch.from_numpy(draws).to(trainer.device).unbind(1)
        slices = data.windows(cases, starts, data.slice_length)
        trainer.network.start_from(slices, torch.Generator().manual_seed(seed))
        return trainer
