"""1-nearest neighbour with aeon's dynamic time warping, with a fixed or a learned window."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from aeon.distances import dtw_distance, dtw_pairwise_distance
from mcnn.baselines.neighbours import EuclideanClassifier
from numpy.typing import ArrayLike


class DTWClassifier(EuclideanClassifier):
    """Warps without constraint."""

    def _distances(self, series: np.ndarray) -> np.ndarray:
        return dtw_pairwise_distance(series, self.series_)


class DTWClassifierCV(EuclideanClassifier):
    """Warps within the narrowest window, of 0% to 100%, with the least leave-one-out error."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        super().fit(X, y)
        errors = {
            percent: np.count_nonzero(self.labels_[nearest] != self.labels_)
            for percent, nearest in nearest_by_window(self.series_)
        }
        self.best_params_ = {"window_percent": min(sorted(errors), key=errors.__getitem__)}
        return self

    def _distances(self, series: np.ndarray) -> np.ndarray:
        window = aeon_window(self.best_params_["window_percent"], series.shape[-1])
        return dtw_pairwise_distance(series, self.series_, window=window)


def nearest_by_window(series: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each window in percent, widest first, with every series' nearest other series under it.

    Narrowing the window never shortens a distance, so the distances known from wider windows are
    lower bounds. Only a pair that still looks nearest has to be warped again.
    """
    bounds = dtw_pairwise_distance(series)
    np.fill_diagonal(bounds, np.inf)
    exact_for = np.ones_like(bounds)
    for percent in range(100, -1, -1):
        window = aeon_window(percent, series.shape[-1])
        np.fill_diagonal(exact_for, window)
        for case, row in enumerate(bounds):
            while exact_for[case, other := row.argmin()] != window:
                distance = dtw_distance(series[case], series[other], window)
                bounds[case, other] = bounds[other, case] = distance
                exact_for[case, other] = exact_for[other, case] = window
        yield percent, bounds.argmin(axis=1)


def aeon_window(percent: int, length: int) -> float:
    """`percent` of `length`, rounded up as in the archive's table, for aeon, which rounds down."""
    radius = -(-percent * length // 100)
    return min(1.0, (radius + 0.5) / length)
