"""The wide model of MCNN+: parts that each turn one view into features, and a linear map of all."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from mcnn.models.plus.banks import Bank
from mcnn.models.plus.threads import in_threads
from mcnn.models.plus.values import Likeness, Values
from mcnn.models.plus.views import RESIZED, VIEWS, Readings

Extractor = Bank | Values | Likeness

_EXTRACTORS = {kind.__name__: kind for kind in (Bank, Values, Likeness)}
_CASES_PER_JOB = 32  # Their features stay in the cache.
_POINTS_WORTH_THREADS = 300


class Part(NamedTuple):
    view: str
    extractor: Extractor
    centre: np.ndarray  # shaped as one case's features
    coefficients: np.ndarray  # (output, feature)

    def scores(self, readings: Readings, cases: slice) -> np.ndarray:
        features = self.extractor.features(VIEWS[self.view].of(readings, cases))
        features -= self.centre
        return features.reshape(len(features), -1) @ self.coefficients.T


@dataclass(frozen=True)
class WideModel:
    parts: list[Part]
    intercept: np.ndarray

    def scores(self, readings: Readings) -> np.ndarray:
        n_cases, _, length = readings[RESIZED].shape
        chunks = [slice(n, n + _CASES_PER_JOB) for n in range(0, n_cases, _CASES_PER_JOB)]
        scores = np.tile(self.intercept, (n_cases, 1))
        # A few chunks at a time, so that the parts' scores take little room.
        for first in range(0, len(chunks), 64):
            pairs = [(part, chunk) for part in self.parts for chunk in chunks[first : first + 64]]
            jobs = [partial(part.scores, readings, chunk) for part, chunk in pairs]
            found = in_threads(jobs, are_small=n_cases * length < _POINTS_WORTH_THREADS)
            for (_, chunk), part_scores in zip(pairs, found, strict=True):
                scores[chunk] += part_scores
        return scores

    def rescale(self, factor: float, offsets: np.ndarray) -> None:
        """From now on, scores are `factor` times what they were, plus `offsets`."""
        for part in self.parts:
            part.coefficients[:] *= factor
        self.intercept[:] = factor * self.intercept + offsets

    def to_arrays(self) -> tuple[dict[str, np.ndarray], list[list[str]]]:
        """Its arrays, and each part's view and kind."""
        arrays = {"intercept": self.intercept}
        for index, (_, extractor, centre, coefficients) in enumerate(self.parts):
            own = extractor._asdict() | {"centre": centre, "coefficients": coefficients}
            arrays |= {f"part{index}.{name}": array for name, array in own.items()}
        return arrays, [[part.view, type(part.extractor).__name__] for part in self.parts]

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], layout: list[list[str]]) -> Self:
        parts = []
        for index, (view, kind) in enumerate(layout):
            names = [*_EXTRACTORS[kind]._fields, "centre", "coefficients"]
            *own, centre, coefficients = (arrays[f"part{index}.{name}"] for name in names)
            parts.append(Part(view, _EXTRACTORS[kind](*own), centre, coefficients))
        return cls(parts, arrays["intercept"])

    def check(self, example: Readings, n_outputs: int) -> None:
        """Raises `ValueError` unless every array fits series like these."""
        for part in self.parts:
            view = VIEWS[part.view].of(example, slice(1))
            part.extractor.check(*view.shape[1:])
            [features] = part.extractor.features(view)
            if (part.centre.shape, part.coefficients.shape) != (
                features.shape,
                (n_outputs, features.size),
            ):
                raise ValueError(f"the coefficients of {part.view} do not fit its features")
        if self.intercept.shape != (n_outputs,) or not self.parts:
            raise ValueError("the banks do not fit the outputs")
