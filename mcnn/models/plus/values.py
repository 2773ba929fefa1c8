"""Features that keep each value in its place: the values themselves, and likeness to examples.

The banks forget where things happen, and their heads are linear. These two make up for both.
"""

from typing import NamedTuple

import numpy as np

from mcnn.backends.cpu.kernels.ranks import rank_among, rank_distances
from mcnn.models.plus import recipe


class Values(NamedTuple):
    columns: np.ndarray  # among a view's rows, end to end

    def features(self, view: np.ndarray) -> np.ndarray:
        return view.reshape(len(view), -1).take(self.columns, axis=1)

    def check(self, n_rows: int, length: int) -> None:
        if (
            self.columns.ndim != 1
            or not 0 <= self.columns.min() <= self.columns.max() < n_rows * length
        ):
            raise ValueError(f"the values are not among those of {length} points")


class Likeness(NamedTuple):
    """A Laplace kernel on ranks, which is what a forest of wholly random trees would tend to."""

    columns: np.ndarray
    knots: np.ndarray  # (knot, column): quantiles of the training values
    landmarks: np.ndarray  # (landmark, column): the ranks of training series among those
    decay: np.ndarray

    def features(self, view: np.ndarray) -> np.ndarray:
        ranks = rank_among(Values(self.columns).features(view), self.knots)
        distances = rank_distances(ranks, self.landmarks)
        return np.exp(np.multiply(distances, -self.decay, out=distances), out=distances)

    def check(self, n_rows: int, length: int) -> None:
        Values(self.columns).check(n_rows, length)
        found = [(array.shape[1:], array.dtype) for array in (self.knots, self.landmarks)]
        if found != [(self.columns.shape, np.float32), (self.columns.shape, np.uint8)]:
            raise ValueError("the landmarks do not fit their values")


def draw_values(view: np.ndarray, shares: np.ndarray, rng: np.random.Generator) -> Values:
    """All of them or, if they are too many, a sample that favours channels by their `shares`."""
    chances = np.repeat(shares, view.shape[2])
    count = min(recipe.MAX_VALUES, round(view.shape[2] / np.square(shares).sum()))
    return Values(
        np.sort(rng.choice(len(chances), count, replace=False, p=chances / chances.sum()))
    )


def draw_likeness(view: np.ndarray, values: Values) -> Likeness:
    """With every series of `view` as a landmark."""
    features = values.features(view)
    places = np.linspace(0, len(features) - 1, recipe.N_KNOTS + 2).astype(int)[1:-1]
    knots = np.ascontiguousarray(np.sort(np.ascontiguousarray(features.T))[:, places].T)
    ranks = rank_among(features, knots)
    mean_distance = rank_distances(ranks[:64], ranks).mean() or 1
    return Likeness(
        values.columns, knots, ranks, np.array([recipe.LIKENESS_DECAY / mean_distance], np.float32)
    )
