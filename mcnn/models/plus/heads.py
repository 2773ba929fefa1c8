"""Draw one part of MCNN+ from the training series, and fit its ridge heads."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mcnn.models.plus import recipe
from mcnn.models.plus.banks import POOLINGS, draw_band
from mcnn.models.plus.ridge import Cases, Ridge, Solution, kernel_ridge
from mcnn.models.plus.values import draw_likeness, draw_values
from mcnn.models.plus.views import VIEWS, Readings
from mcnn.models.plus.wide import Extractor


class Training(NamedTuple):
    readings: Readings
    cases: Cases
    batches: list[np.ndarray]  # of rows, in a random order. The first batch judges the heads.
    shares: np.ndarray  # each channel's chance to be read

    def penalties(self, usual: Sequence[float]) -> list[float]:
        factor = recipe.REGRESSION_PENALTY_FACTOR if self.cases.are_real_valued else 1
        return [factor * penalty for penalty in usual]


class Head(NamedTuple):
    name: str
    columns: slice  # along the last axis of its part's features
    centre: np.ndarray
    solutions: list[Solution]  # one for each penalty


class Fitted(NamedTuple):
    view: str
    extractor: Extractor
    heads: list[Head]


def fit_band(training: Training, view: str, rng: np.random.Generator, band: int) -> Fitted:
    rows = rng.permutation(training.batches[0])[: recipe.N_SOURCE_CASES]
    source = VIEWS[view].of(training.readings, rows)
    bank = draw_band(source, VIEWS[view].smoothed, band, training.shares, rng)
    dampings = dict.fromkeys(POOLINGS, recipe.DAMPING) | {"words": recipe.WORD_DAMPING}
    layout = {name: (POOLINGS[name], dampings[name]) for name in POOLINGS}
    return Fitted(view, bank, _fit(training, view, bank.features, layout, recipe.PENALTIES))


def fit_values(training: Training, view: str, rng: np.random.Generator) -> Fitted:
    values = draw_values(VIEWS[view].of(training.readings, slice(1)), training.shares, rng)
    layout = {"values": (slice(None), recipe.DAMPING)}
    return Fitted(
        view, values, _fit(training, view, values.features, layout, recipe.VALUE_PENALTIES)
    )


def fit_likeness(training: Training, view: str, rng: np.random.Generator) -> Fitted:
    """Its cost is cubic, so cases beyond the first few thousand are left to the other heads."""
    rows = np.concatenate(training.batches)[: recipe.MAX_LANDMARKS]
    landmarks = VIEWS[view].of(training.readings, rows)
    likeness = draw_likeness(landmarks, draw_values(landmarks, training.shares, rng))
    penalties = training.penalties(recipe.PENALTIES)
    fits = kernel_ridge(likeness.features(landmarks), training.cases.take(rows), penalties)
    solutions = [fit._replace(held_out=fit.held_out[: recipe.N_JUDGES]) for fit in fits]
    centre = np.zeros(len(rows), np.float32)
    return Fitted(view, likeness, [Head("likeness", slice(None), centre, solutions)])


def _fit(
    training: Training,
    view: str,
    extract: Callable[[np.ndarray], np.ndarray],
    layout: Mapping[str, tuple[slice, float]],
    penalties: Sequence[float],
) -> list[Head]:
    """A head for each name in `layout`, which gives its columns and its damping."""
    ridges: dict[str, Ridge] = {}
    heads = []
    for rows in training.batches:
        features, cases = (
            extract(VIEWS[view].of(training.readings, rows)),
            training.cases.take(rows),
        )
        for name, (columns, damping) in layout.items():
            if name in ridges:
                ridges[name].add(features[..., columns], cases)
            else:
                ridges[name] = Ridge(features[..., columns], cases, damping)
            if rows is training.batches[-1]:  # Solved at once, while it is in the cache.
                ridge = ridges.pop(name)
                heads.append(
                    Head(name, columns, ridge.centre, ridge.solve(training.penalties(penalties)))
                )
    return heads
