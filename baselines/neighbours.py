"""1-nearest neighbour with Euclidean distance, the archive's first yardstick."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import ClassifierMixin
from sklearn.utils import gen_batches

from mcnn.data.panel import Panel, moments, standardise
from mcnn.models.matching import MatchingEstimator

_BATCH_SIZE = 512  # bounds the distance matrix


class EuclideanClassifier(ClassifierMixin, MatchingEstimator):
    """Gives each series the label of the nearest training series; the first wins a tie.

    `normalize` z-normalises each series, as the archive did for its published errors. Series
    are padded with zeros, or cut, to the length of the longest training series.
    """

    def __init__(self, normalize: bool = True, channels_last: bool | None = None) -> None:
        self.normalize = normalize
        self.channels_last = channels_last

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        panel, self.labels_, _ = self._match_training(X, y)
        self.series_ = self._prepare(panel)
        self.classes_ = np.unique(self.labels_)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        panel, _ = self._match_new(X)
        length = self.series_.shape[2]
        series = self._prepare(panel)[..., :length]
        series = np.pad(series, [(0, 0), (0, 0), (0, length - series.shape[2])])
        batches = gen_batches(len(series), _BATCH_SIZE)
        nearest = [self._distances(series[batch]).argmin(axis=1) for batch in batches]
        return self.labels_[np.concatenate(nearest)]

    def _prepare(self, panel: Panel) -> np.ndarray:
        if self.normalize:
            panel = standardise(panel, *moments(panel, axis=2))
        return panel.values.astype(np.float64)

    def _distances(self, series: np.ndarray) -> np.ndarray:
        # Not scikit-learn's, whose dot-product form loses digits between close series.
        return cdist(series.reshape(len(series), -1), self.series_.reshape(len(self.series_), -1))
