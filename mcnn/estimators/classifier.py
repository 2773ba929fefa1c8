"""MCNN and the plain CNN as classifiers with one fixed setting."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mcnn.data.preprocessing import Panel
from mcnn.estimators.base import SeriesClassifierMixin
from mcnn.estimators.checks import check_real
from mcnn.estimators.multiscale import MultiScaleEstimator
from mcnn.estimators.slicing import SlicingEstimator
from mcnn.nn.network import Architecture
from mcnn.training.objectives import Classification, Objective


@dataclass(repr=False, eq=False, kw_only=True)
class SliceVotingClassifier(SeriesClassifierMixin, SlicingEstimator):
    label_smoothing: float = 0.1

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's share of the votes of all slices; the mean probability breaks ties."""
        return self._combine_slices(X)

    def _check_settings(self) -> None:
        super()._check_settings()
        check_real("label_smoothing", self.label_smoothing, "[0, 1)")

    def _objective(self) -> Objective:
        return Classification(len(self.classes_), self.label_smoothing)


@dataclass(repr=False, eq=False, kw_only=True)
class MCNNClassifier(SliceVotingClassifier, MultiScaleEstimator):
    """The multi-scale convolutional neural network of Cui, Chen and Chen (2016).

    It trains one network. `MCNNClassifierCV` searches the paper's grid first.
    docs/library.md lists every parameter.

    Parameters
    ----------
    filter_ratio : the length of the local filters, as a share of the series' length.
    pool_factor : how many values each local filter is max-pooled to.
    batch_size : slices in each step of SGD.
    max_steps : steps of SGD. None grows with the number of training series.
    z_normalise : scale each series on its own. Turn it off where the level matters.
    device : "auto", "cpu", "cuda" or "cuda:N".
    """


class CNNClassifier(MCNNClassifier):
    """The paper's control: one identity branch, widened to MCNN's number of parameters."""

    def _architecture(self, panel: Panel, n_outputs: int) -> Architecture:
        return super()._architecture(panel, n_outputs).as_plain_cnn()
