"""MCNN+ for real-valued targets."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import RegressorMixin

from mcnn.data.panel import Panel, moments, resize
from mcnn.models.checks import check_real
from mcnn.models.plus.estimator import PlusEstimator
from mcnn.models.plus.forest import Forest, fit_forest, summarise_intervals
from mcnn.models.plus.ridge import Cases
from mcnn.training.devices import resolve_device


@dataclass(repr=False, eq=False, kw_only=True)
class MCNNPlusRegressor(RegressorMixin, PlusEstimator):
    """MCNN+'s banks with stacked ridge heads, mixed with extra trees on interval summaries.

    It needs no search, and runs on the CPU. docs/mcnn-plus.md describes the model.

    Parameters
    ----------
    forest_weight : the trees' share of the prediction.
    z_normalise : "auto" is False if the targets depend on any level or amplitude, and else True.
    """

    forest_weight: float = 0.5

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Train on `X`: (n_cases, [n_channels,] n_timepoints), or a list of series.

        Series that share a value of `groups` are held out together.
        """
        resolve_device(self.device)
        check_real("forest_weight", self.forest_weight, "[0, 1]")
        raw, targets, weights, groups = self._unscaled_training_set(X, y, sample_weight, groups)
        weights = np.ones(len(targets)) if weights is None else weights
        cases = Cases(targets[:, None].astype(float), weights, self._folds(targets, groups))
        rng = np.random.default_rng(self.seed_)
        if getattr(self, "scaling_", None) is not None:
            # Where level or amplitude tells at all, targets tend to follow the values themselves.
            del self.scaling_
            self.channel_mean_, self.channel_scale_ = moments(raw, axis=(0, 2))
        panel = self._scale(raw)
        _, stack = self._fit_banks(panel, cases, np.full(len(targets), len(targets) > 1), rng)
        self.forest_ = fit_forest(self._summaries(panel), targets, weights, self.seed_)
        self.wide_ = stack.model
        return self

    def predict(self, X: Any) -> np.ndarray:
        """A recording that is longer than the training series gets the mean over its windows."""
        return self._mean_over_windows(X)[:, 0] * self.target_scale_ + self.target_mean_

    def export_weights(self) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
        trees = {f"forest.{name}": torch.tensor(a) for name, a in self.forest_._asdict().items()}
        tensors, layout = self._export_banks()
        return tensors | trees, layout

    def import_weights(self, tensors: dict[str, torch.Tensor], layout: dict[str, Any]) -> None:
        self._import_banks(tensors, layout, n_outputs=1)
        self.forest_ = Forest(*(tensors[f"forest.{name}"].numpy() for name in Forest._fields))

    def _outputs(self, panel: Panel) -> np.ndarray:
        panel = self._scale(panel)
        wide = self.wide_.scores(self._read(panel))
        trees = self.forest_.predict(self._summaries(panel))[:, None]
        return (1 - self.forest_weight) * wide + self.forest_weight * trees

    def _summaries(self, panel: Panel) -> np.ndarray:
        summaries = summarise_intervals(resize(panel, self.length_))
        return np.column_stack([summaries, panel.lengths.astype(np.float32)])
