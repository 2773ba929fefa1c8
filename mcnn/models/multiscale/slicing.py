"""The paper's training and prediction: fit one network to slices, and let all slices vote."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self, cast

import numpy as np
import torch
from sklearn.base import is_classifier
from sklearn.utils.metaestimators import available_if

from mcnn.backends.branch import Branch
from mcnn.data.panel import Panel
from mcnn.models.base import SeriesEstimator, TrainingSet
from mcnn.models.checks import check_real, check_switch
from mcnn.models.fitting import check_training, train
from mcnn.models.multiscale.architecture import (
    Architecture,
    check_architecture,
    plan_architecture,
)
from mcnn.models.multiscale.calibration import fit_sharpness, probabilities
from mcnn.models.multiscale.inspection import BranchResponses, filter_responses
from mcnn.models.multiscale.network import MultiScaleNetwork
from mcnn.models.multiscale.slice_network import SliceNetwork
from mcnn.models.proof import proven_backend
from mcnn.training.devices import resolve_device
from mcnn.training.folds import sole_member, stratified_folds
from mcnn.training.loop import Trainer
from mcnn.training.members import Member
from mcnn.training.objectives import (
    Classification,
    Objective,
    Regression,
    mean_output,
    vote_shares,
)
from mcnn.training.optimisers import SGD
from mcnn.training.recipe import Recipe
from mcnn.training.search import SCHEDULES, Rung
from mcnn.training.slices import SlicedSeries, WindowSlicing
from mcnn.training.voting import tally_series

# The default budget, in slices for each square root of the number of training series.
_SLICES_PER_ROOT_CASE = 4480
_N_CALIBRATION_FOLDS = 3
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
    calibrate: bool = True
    cuda_graphs: bool = True

    _network_class: ClassVar[Any] = MultiScaleNetwork
    _width_setting: ClassVar[str] = "n_filters"

    @property
    def recipe_version(self) -> int:  # type: ignore[override]
        """The recipe without batch normalisation has changed once more than the other."""
        return super().recipe_version + (not getattr(self, "batch_norm", True))

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Train on `X`: (n_cases, [n_channels,] n_timepoints), or a list of series.

        Series that share a value of `groups` are held out together.
        """
        self._check_settings()
        data = self._fit_input(X, y, sample_weight, groups)
        self.sharpness_ = self._calibrate(self, data)
        self._fit_network(self, data)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The class that most slices vote for or, from a regressor, their mean."""
        tallies = self._tally(X)
        if is_classifier(self):
            return self.classes_[vote_shares(tallies).argmax(axis=1)]
        return self.sharpness_ * mean_output(tallies) * self.target_scale_ + self.target_mean_

    @available_if(is_classifier)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The slices' mean probabilities, sharpened or softened as held-out series showed."""
        return probabilities(self._tally(X), self.sharpness_)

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
        return plan_architecture(self, panel, n_outputs)

    def _check_architecture(self) -> None:
        check_architecture(self)

    def _check_settings(self) -> None:
        resolve_device(self.device)
        check_training(self)
        check_real("momentum", self.momentum, "[0, 1)")
        check_switch("calibrate", self.calibrate)
        self._check_architecture()

    def _backend(self) -> str:
        return proven_backend(resolve_device(self.device), self.cuda_graphs)

    def _fit_input(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> TrainingSet:
        data = super()._fit_input(X, y, sample_weight, groups)
        self.backend_ = self._backend()
        return data

    def _objective(self) -> Objective:
        if is_classifier(self):
            return Classification(len(self.classes_), self.label_smoothing)
        return Regression()

    def _n_steps(self, n_cases: int) -> int:
        budget = _SLICES_PER_ROOT_CASE * math.sqrt(n_cases)
        return self.max_steps or math.ceil(budget / self.batch_size)

    def _trainer(
        self, panel: Panel, targets: np.ndarray, objective: Objective, members: Sequence[Member]
    ) -> Trainer:
        architecture = self._architecture(panel, objective.n_outputs)
        network = self._network_class(architecture, [member.seed for member in members])
        network.backend = self._backend()
        data = SlicedSeries(panel, architecture.slice_length, resolve_device(self.device))
        recipe = Recipe(
            objective,
            SGD(self.momentum, self.weight_decay),
            WindowSlicing(),
            self._n_steps(len(targets)),
            int(self.batch_size),
            self.learning_rate,
            patience=self.patience if self.early_stopping else None,
            settle_statistics=architecture.batch_norm,
            max_gradient_norm=None if architecture.batch_norm else _MAX_GRADIENT_NORM,
        )
        return Trainer(network, data, targets, members, recipe)

    def _for_rung(self, rung: Rung, n_cases: int) -> Self:
        """A narrower copy that trains for fewer steps."""
        width = math.ceil(rung.width_share * getattr(self, self._width_setting))
        n_steps = math.ceil(rung.step_share * self._n_steps(n_cases))
        return copy(self).set_params(**{self._width_setting: width}, max_steps=n_steps)

    def _calibrate(self, settings: "SlicingEstimator", data: TrainingSet) -> float:
        """How far to trust the network's outputs, from a small cross-validation of `settings`."""
        folds = stratified_folds(
            data.targets, _N_CALIBRATION_FOLDS, self.seed_, data.weights, data.groups
        )
        if not (self.calibrate and folds):
            return 1.0
        small = settings._for_rung(SCHEDULES["halving"][-1], len(data.targets))
        return fit_sharpness(small._train(data, self._objective(), folds, "Calibrate"))

    def _fit_network(self, settings: "SlicingEstimator", data: TrainingSet) -> None:
        """Train the network that `settings` describe, and keep it."""
        held_out_share = self.validation_fraction if self.early_stopping else None
        member = sole_member(data.targets, held_out_share, self.seed_, data.weights, data.groups)
        trainer = settings._train(data, self._objective(), [member], "Train")
        self.network_, self.history_ = cast(SliceNetwork, trainer.network), trainer.history
        self.n_steps_ = trainer.history[-1]["step"]

    def _train(
        self, data: TrainingSet, objective: Objective, members: Sequence[Member], title: str
    ) -> Trainer:
        build = partial(self._trainer, data.panel, data.targets, objective, members)
        (trainer,) = train([build], self._n_steps(len(data.targets)), title, self)
        return trainer

    def _tally(self, X: Any) -> np.ndarray:
        panel, device = self._predict_input(X), resolve_device(self.device)
        network = self.network_
        network.backend = self._backend()
        return tally_series(network, panel, network.slice_length, self._objective(), device)
