"""MCNN for real-valued targets (section 2.1 of the paper)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from mcnn.errors import UserError
from mcnn.estimators.multiscale import MultiScaleEstimator
from mcnn.training.objectives import Objective, Regression


@dataclass(repr=False, eq=False, kw_only=True)
class MCNNRegressor(RegressorMixin, MultiScaleEstimator):
    """MCNN with one linear output, averaged over all slices.

    It takes the parameters of `MCNNClassifier`. `z_normalise` is off, since a real-valued target
    often depends on a series' level or amplitude.
    """

    z_normalise: bool = False
    learning_rate: float = 0.01

    def predict(self, X: Any) -> np.ndarray:
        return self._combine_slices(X) * self.target_scale_ + self.target_mean_

    def _encode_targets(self, y: np.ndarray) -> np.ndarray:
        try:
            y = y.astype(np.float64)
        except ValueError as error:
            raise UserError(f"y must hold numbers: {error}") from error
        if not (finite := np.isfinite(y)).all():
            raise UserError(f"y is NaN or infinite for series {finite.argmin()}")
        self.target_mean_, self.target_scale_ = float(y.mean()), float(y.std())
        return ((y - self.target_mean_) / (self.target_scale_ or 1)).astype(np.float32)

    def _objective(self) -> Objective:
        return Regression()
