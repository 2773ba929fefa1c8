"""MCNN+ as a classifier."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from scipy.special import softmax
from sklearn.base import ClassifierMixin

from mcnn.data.panel import Panel
from mcnn.data.splits.dealing import n_groups_with
from mcnn.models.checks import check_real, check_switch, check_whole
from mcnn.models.fitting import check_steps, train
from mcnn.models.plus import recipe
from mcnn.models.plus.calibration import calibrate
from mcnn.models.plus.deep import average_networks, make_trainer
from mcnn.models.plus.estimator import PlusEstimator
from mcnn.models.plus.network import PyramidNetwork
from mcnn.models.plus.ridge import Cases
from mcnn.models.plus.views import VIEWS
from mcnn.training.devices import resolve_device

_MAX_NETWORKS = 100


@dataclass(repr=False, eq=False, kw_only=True)
class MCNNPlusClassifier(ClassifierMixin, PlusEstimator):
    """Fixed multi-scale filter banks with stacked ridge heads, and optionally small networks.

    It needs no search. docs/mcnn-plus.md describes the model.

    Parameters
    ----------
    n_networks : how many networks to train and average. With 0, the banks predict alone.
    network_weight : the networks' share of the probabilities, if there are any.
    max_steps : training steps for each network. None grows with the number of training series.
    z_normalise : "auto" keeps a series' level and amplitude only where the labels depend on them.
    device : where the networks run: "auto", "cpu", "cuda" or "cuda:N". The banks use the CPU.

    Attributes
    ----------
    head_weights_ : for each view and pooling, the weight that its ridge head earned.
    """

    n_networks: int = 0
    network_weight: float = 0.4
    max_steps: int | None = None
    class_weight: Any = None
    cuda_graphs: bool = True

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Train on `X`: (n_cases, [n_channels,] n_timepoints), or a list of series.

        Series that share a value of `groups` are held out together.
        """
        self._check_settings()
        device = resolve_device(self.device)
        panel, codes, weights, groups = self._fit_input(X, y, sample_weight, groups)
        counts, one_hot = np.bincount(codes), np.eye(len(self.classes_))[codes]
        # Ridge heads fit their cases almost exactly, and so all but ignore a class's weight. By
        # Bayes' rule it is a factor on the calibrated probability.
        of_class = np.bincount(codes, weights) / counts
        within_class = np.ones(len(codes)) if weights is None else weights / of_class[codes]
        cases = Cases(one_hot, within_class, self._folds(codes, groups))
        bank_rng, network_rng = np.random.default_rng(self.seed_).spawn(2)
        # Leaving out all the cases of a class says nothing about a head.
        spread = n_groups_with(codes, cases.folds) if cases.folds.any() else counts
        readings, stack = self._fit_banks(panel, cases, spread[codes] > 1, bank_rng)
        stack.model.rescale(calibrate(stack.held_out, one_hot[stack.judges]), np.log(of_class))

        self.network_reading_ = max(readings, key=self._weight_of)
        series = readings[self.network_reading_]
        self.n_steps_ = n_steps = int(self.max_steps or recipe.default_steps(len(codes)))
        seeds = network_rng.integers(2**32, size=self.n_networks).tolist()
        builders = [
            partial(make_trainer, series, codes, weights, n_steps, seed, device) for seed in seeds
        ]
        trained = train(builders, n_steps, "Networks", self)
        self.networks_ = torch.nn.ModuleList(trainer.network for trainer in trained)
        self.wide_ = stack.model
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The weighted mean of the banks' calibrated probabilities and the networks'.

        A recording that is longer than the training series gets the mean over its windows.
        """
        return self._mean_over_windows(X)

    def export_weights(self) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
        tensors, layout = self._export_banks()
        return tensors | self.networks_.state_dict(), layout | {"n_networks": len(self.networks_)}

    def import_weights(self, tensors: dict[str, torch.Tensor], layout: dict[str, Any]) -> None:
        example = self._import_banks(tensors, layout, len(self.classes_))
        length = example[self.network_reading_].shape[2]
        self.networks_ = torch.nn.ModuleList(
            PyramidNetwork(self.n_channels_, length, len(self.classes_), seed=0)
            for _ in range(layout["n_networks"])
        )
        self.networks_.load_state_dict(
            {name: tensors[name] for name in self.networks_.state_dict()}
        )

    def _weight_of(self, reading: str) -> float:
        views = [view for view in self.head_weights_ if VIEWS[view].reading == reading]
        return sum(sum(self.head_weights_[view].values()) for view in views)

    def _outputs(self, panel: Panel) -> np.ndarray:
        readings = self._read(self._scale(panel))
        wide = softmax(self.wide_.scores(readings), axis=1)
        if not self.networks_:
            return wide
        networks: list[Any] = list(self.networks_)
        series, device = readings[self.network_reading_], resolve_device(self.device)
        deep = average_networks(networks, series, len(self.classes_), device)
        return (1 - self.network_weight) * wide + self.network_weight * deep

    def _check_settings(self) -> None:
        check_whole("n_networks", self.n_networks, 0, _MAX_NETWORKS)
        check_switch("cuda_graphs", self.cuda_graphs)
        check_real("network_weight", self.network_weight, "[0, 1]")
        if self.max_steps is not None:
            check_steps("max_steps", self.max_steps, recipe.BATCH_SIZE)
