"""A random forest on moments and spectral figures: what a practitioner would try first."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import entr
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.utils import gen_batches

from mcnn.data.panel import Panel, resize
from mcnn.models.matching import MatchingEstimator

_BATCH_SIZE = 1024
_BAND_EDGES = (0, 1 / 8, 1 / 4, 1 / 2)  # as shares of the highest frequency
_MIN_LENGTH = 2


def summarise(series: np.ndarray) -> np.ndarray:
    """17 figures for each channel of (case, channel, time), as (case, figure)."""
    mean, deviation = series.mean(axis=2), series.std(axis=2)
    standard = (series - mean[..., None]) / np.where(deviation > 0, deviation, 1)[..., None]
    power = np.square(np.abs(np.fft.rfft(standard)))[..., 1:]
    shares = power / power.sum(axis=2, keepdims=True).clip(min=1e-12)
    frequencies = np.arange(1, shares.shape[2] + 1) / shares.shape[2]
    bands = np.searchsorted(_BAND_EDGES, frequencies) - 1
    figures = [
        mean,
        deviation,
        *np.quantile(series, [0, 0.25, 0.5, 0.75, 1], axis=2),
        *((standard**order).mean(axis=2) for order in (3, 4)),
        np.abs(np.diff(series)).mean(axis=2),
        np.diff(standard > 0).mean(axis=2),
        frequencies[shares.argmax(axis=2)],
        shares @ frequencies,
        entr(shares).sum(axis=2),
        *(shares @ (bands == band) for band in range(len(_BAND_EDGES) - 1)),
    ]
    return np.concatenate(figures, axis=1)


@dataclass(repr=False, eq=False, kw_only=True)
class _SummaryForest(MatchingEstimator):
    n_estimators: int = 300
    channels_last: bool | None = None
    random_state: Any = 0

    _forest_class: ClassVar[Any]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        panel, y, (sample_weight,) = self._match_training(X, y, sample_weight=sample_weight)
        self.length_ = max(_MIN_LENGTH, int(np.median(panel.lengths)))
        forest = self._forest_class(self.n_estimators, random_state=self.random_state)
        self.forest_ = forest.fit(self._features(panel), y, sample_weight)
        return self

    def predict(self, X: Any) -> np.ndarray:
        features = self._features(self._match_new(X)[0])
        return self.forest_.predict(features)

    def _features(self, panel: Panel) -> np.ndarray:
        series = resize(panel, self.length_)
        batches = gen_batches(len(series), _BATCH_SIZE)
        return np.concatenate([summarise(series[batch]) for batch in batches])


class ForestClassifier(ClassifierMixin, _SummaryForest):
    """`n_estimators` trees on each channel's figures. Series keep their level and amplitude."""

    _forest_class = RandomForestClassifier

    @property
    def classes_(self) -> np.ndarray:
        return self.forest_.classes_

    def predict_proba(self, X: Any) -> np.ndarray:
        features = self._features(self._match_new(X)[0])
        return self.forest_.predict_proba(features)


class ForestRegressor(RegressorMixin, _SummaryForest):
    """`ForestClassifier` for real-valued targets."""

    _forest_class = RandomForestRegressor
