"""Fitting one network to slices of series, and predicting from all of them."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import torch
from tqdm import tqdm

from mcnn.data.preprocessing import Panel
from mcnn.errors import UserError
from mcnn.estimators.base import SeriesEstimator
from mcnn.estimators.checks import check_real, check_switch, check_whole
from mcnn.estimators.inspection import BranchResponses, filter_responses
from mcnn.nn.branches import Branch
from mcnn.nn.network import Architecture, SliceNetwork
from mcnn.training.devices import resolve_device
from mcnn.training.folds import stratified_folds
from mcnn.training.objectives import Objective
from mcnn.training.scheduling import train_all
from mcnn.training.slices import SlicedSeries
from mcnn.training.trainer import N_CHECKS, Member, Recipe, Trainer
from mcnn.training.voting import tally_slices

MAX_STEPS = 1_000_000
_MAX_SLICES = 50_000_000  # Their positions are drawn before training starts.
# The default budget, in slices for each square root of the number of training series.
_SLICES_PER_ROOT_CASE = 4480
_N_SETTLING_BATCHES = 40  # At a momentum of 0.1, these leave 1.5% of the old statistics.
_MAX_GRADIENT_NORM = 1.0  # Without normalisation, long filters make SGD blow up unless clipped.


@dataclass(repr=False, eq=False, kw_only=True)
class SlicingEstimator(SeriesEstimator):
    batch_size: int = 32
    max_steps: int | None = None
    slice_ratio: float = 0.9
    learning_rate: float = 0.1
    momentum: float = 0.9
    weight_decay: float = 1e-3
    # Held-out error keeps falling until the rate has decayed, and a held-out share costs data.
    early_stopping: bool = False
    validation_fraction: float = 0.2
    patience: int = 4
    cuda_graphs: bool = False

    _network_class: ClassVar[Any]

    def fit(self, X: Any, y: Any) -> Self:
        """Train on `X`: (n_cases, [n_channels,] n_timepoints), or a list of series."""
        self._check_settings()
        panel, y = self._fit_input(X, y)
        self._fit_network(self, panel, self._encode_targets(y))
        return self

    def filter_responses(self, X: Any) -> list[BranchResponses]:
        """Each branch's filters and their responses to the whole of each series."""
        panel = self._predict_input(X)
        return filter_responses(self.network_, panel)

    def export_weights(self) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
        return self.network_.state_dict(), asdict(self.network_.architecture)

    def import_weights(self, tensors: dict[str, torch.Tensor], layout: dict[str, Any]) -> None:
        branches = tuple(
            Branch(taps, rate, tuple(sizes)) for taps, rate, sizes in layout["branches"]
        )
        architecture = replace(Architecture(**layout), branches=branches)
        self.network_: SliceNetwork = self._network_class(architecture, [0])
        self.network_.load_state_dict(tensors)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def _architecture(self, panel: Panel, n_outputs: int) -> Architecture:
        raise NotImplementedError

    def _encode_targets(self, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _objective(self) -> Objective:
        raise NotImplementedError

    def _check_settings(self) -> None:
        resolve_device(self.device)
        check_whole("batch_size", self.batch_size, 2, 4096)
        if self.max_steps is not None:
            check_whole(
                "max_steps", self.max_steps, 1, min(MAX_STEPS, _MAX_SLICES // self.batch_size)
            )
        check_real("slice_ratio", self.slice_ratio, "(0, 1]")
        check_real("learning_rate", self.learning_rate, "(0, inf)")
        check_real("momentum", self.momentum, "[0, 1)")
        check_real("weight_decay", self.weight_decay, "[0, inf)")
        check_switch("early_stopping", self.early_stopping)
        check_real("validation_fraction", self.validation_fraction, "(0, 0.5]")
        check_whole("patience", self.patience, 1, N_CHECKS)
        check_switch("cuda_graphs", self.cuda_graphs)

    def _n_steps(self, n_cases: int) -> int:
        budget = _SLICES_PER_ROOT_CASE * math.sqrt(n_cases)
        return self.max_steps or math.ceil(budget / self.batch_size)

    def _lengths(self, panel: Panel, filter_ratio: float, n_segments: int) -> tuple[int, int]:
        """The slice's and the filters' length. The median length ignores a few odd series."""
        length = float(np.median(panel.lengths))
        n_taps = max(2, round(filter_ratio * length))
        return max(round(self.slice_ratio * length), n_taps + n_segments - 1), n_taps

    def _trainer(
        self, panel: Panel, targets: np.ndarray, objective: Objective, members: Sequence[Member]
    ) -> Trainer:
        architecture = self._architecture(panel, objective.n_outputs)
        network = self._network_class(architecture, [member.seed for member in members])
        data = SlicedSeries(panel, architecture.slice_length, resolve_device(self.device))
        recipe = Recipe(
            self._n_steps(len(targets)),
            int(self.batch_size),
            self.learning_rate,
            self.momentum,
            self.weight_decay,
            self.patience if self.early_stopping else None,
            _N_SETTLING_BATCHES if architecture.batch_norm else 0,
            None if architecture.batch_norm else _MAX_GRADIENT_NORM,
        )
        return Trainer(network, data, targets, members, objective, recipe)

    def _fit_network(self, settings: "SlicingEstimator", panel: Panel, targets: np.ndarray) -> None:
        """Train the network that `settings` describe, and keep it."""
        members = [Member(np.arange(len(targets)), np.arange(0), self.seed_)]
        if settings.early_stopping:
            strata = targets if targets.dtype.kind == "i" else np.zeros(len(targets), int)
            n_folds = round(1 / settings.validation_fraction)
            members = stratified_folds(strata, n_folds, self.seed_)[:1] or members
        trainer = settings._trainer(panel, targets, self._objective(), members)
        n_steps = trainer.recipe.n_steps
        with tqdm(total=n_steps, desc="Train", unit="step", disable=not self.verbose) as progress:
            for _ in train_all([trainer], progress.update, self.cuda_graphs):
                pass
        if not math.isfinite(trainer.history[-1]["train_loss"]):
            raise UserError(f"training diverged; try a learning_rate below {self.learning_rate}")
        self.history_, self.n_steps_ = trainer.history, trainer.history[-1]["step"]
        self.network_ = trainer.network.cpu()

    def _combine_slices(self, X: Any) -> np.ndarray:
        panel, device = self._predict_input(X), resolve_device(self.device)
        data, objective = SlicedSeries(panel, self.network_.slice_length, device), self._objective()
        rows = [np.arange(len(panel.values))]
        (tallies,) = tally_slices(self.network_.to(device), data, rows, objective)
        return objective.combine(tallies, data.n_slices)
