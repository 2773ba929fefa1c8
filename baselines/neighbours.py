"""1-nearest neighbour with Euclidean distance, the archive's first yardstick."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, column_or_1d, gen_batches
from sklearn.utils.validation import check_is_fitted

from mcnn.data.inputs import has_channels_last
from mcnn.data.panel import as_panel, moments, standardise
from mcnn.errors import UserError

_BATCH_SIZE = 512  # bounds the distance matrix


class EuclideanClassifier(ClassifierMixin, BaseEstimator):
    """Gives each series the label of the nearest training series; the first wins a tie.

    `normalize` z-normalises each series, as the archive did for its published errors. Series
    are padded with zeros, or cut, to the length of the longest training series.
    """

    def __init__(self, normalize: bool = True, channels_last: bool | None = None) -> None:
        self.normalize = normalize
        self.channels_last = channels_last

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_consistent_length(X, y)
        self.channels_last_ = (
            has_channels_last(X) if self.channels_last is None else self.channels_last
        )
        self.series_ = self._prepare(X)
        self.labels_ = column_or_1d(y)
        self.classes_ = np.unique(self.labels_)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        _, n_channels, length = self.series_.shape
        series = self._prepare(X)[..., :length]
        if series.shape[1] != n_channels:
            raise UserError(f"X has {series.shape[1]} channels; the model has {n_channels}")
        series = np.pad(series, [(0, 0), (0, 0), (0, length - series.shape[2])])
        batches = gen_batches(len(series), _BATCH_SIZE)
        nearest = [self._distances(series[batch]).argmin(axis=1) for batch in batches]
        return self.labels_[np.concatenate(nearest)]

    def _prepare(self, X: ArrayLike) -> np.ndarray:
        panel = as_panel(X, self.channels_last_)
        if self.normalize:
            panel = standardise(panel, *moments(panel, axis=2))
        return panel.values.astype(np.float64)

    def _distances(self, series: np.ndarray) -> np.ndarray:
        # Not scikit-learn's, whose dot-product form loses digits between close series.
        return cdist(series.reshape(len(series), -1), self.series_.reshape(len(self.series_), -1))
