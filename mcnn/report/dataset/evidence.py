"""Figures for one dataset, with intervals that treat each group of series as one observation."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from mcnn.records.format import Record
from mcnn.records.metrics import confusion
from mcnn.records.predictions import GROUP, Predictions

_N_FLIPS = 9999
_FLIPS_AT_ONCE = 500


class Estimate(NamedTuple):
    value: float
    low: float  # NaN where there is only one group
    high: float


@dataclass(frozen=True)
class Evidence:
    """One run's predictions."""

    name: str
    record: Record
    found: Predictions
    alpha: float

    @cached_property
    def groups(self) -> np.ndarray:
        return np.unique(
            self.found.keys.get(GROUP, np.arange(len(self.losses))), return_inverse=True
        )[1]

    @cached_property
    def losses(self) -> np.ndarray:
        return self.losses_of(self.found.predicted)

    @cached_property
    def guess(self) -> str | float:
        """The best single answer, which is known only with hindsight."""
        if self.record.is_regression:
            return float(self.found.true.mean())
        classes, counts = np.unique(self.found.true, return_counts=True)
        return str(classes[counts.argmax()])

    def losses_of(self, predicted: np.ndarray | str | float) -> np.ndarray:
        true = self.found.true
        if self.record.is_regression:
            return np.square(predicted - true)
        return (true != predicted).astype(float)

    def error(self, losses: np.ndarray) -> Estimate:
        """The share of mistakes, or the RMSE."""
        if self.record.is_regression:
            return Estimate(*np.sqrt(np.maximum(mean_of(losses, self.groups, self.alpha), 0)))
        return share_of(losses, self.groups, self.alpha)

    def per_class(self) -> pd.DataFrame:
        (true, predicted), rows = self.found[:2], {}
        for name in confusion(self.found)[0].tolist():
            sides = {"precision": predicted == name, "recall": true == name}
            rows[name] = {"n": np.count_nonzero(true == name)} | {
                f"{measure}{end}": value
                for measure, kept in sides.items()
                for end, value in zip(
                    ("", "_low", "_high"),
                    share_of(1 - self.losses[kept], self.groups[kept], self.alpha),
                    strict=True,
                )
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("class")


def mean_of(values: np.ndarray, groups: np.ndarray, alpha: float) -> Estimate:
    """With Student's interval on the variation between groups."""
    error, n_groups = _standard_error(values, groups)
    reach = stats.t.ppf(1 - alpha / 2, n_groups - 1) * error
    return Estimate(values.mean(), values.mean() - reach, values.mean() + reach)


def share_of(hits: np.ndarray, groups: np.ndarray, alpha: float) -> Estimate:
    """Wilson's interval, for as many independent series as the groups are worth.

    With no miss or no hit, nothing shows that a group's series differ, so each group counts once.
    """
    if not len(hits):
        return Estimate(np.nan, np.nan, np.nan)
    share, (error, n_groups) = hits.mean(), _standard_error(hits, groups)
    if n_groups < 2:
        return Estimate(share, np.nan, np.nan)
    spread = share * (1 - share)
    n = min(len(hits), spread / max(error**2, 1e-300)) if spread else n_groups
    t = stats.t.ppf(1 - alpha / 2, n_groups - 1)
    middle, reach = share + t**2 / (2 * n), t * np.sqrt(spread / n + (t / (2 * n)) ** 2)
    return Estimate(share, *np.clip((middle + np.array([-reach, reach])) / (1 + t**2 / n), 0, 1))


def paired_p(differences: np.ndarray, groups: np.ndarray) -> float:
    """Two-sided: how often swapping the two models within whole groups gives as large a gap."""
    sums = np.bincount(groups, differences)
    sums = sums[sums != 0]
    least = abs(sums.sum()) * (1 - 1e-9)
    if 2 ** len(sums) <= _N_FLIPS:
        signs = 1 - 2 * (np.arange(2 ** len(sums))[:, None] >> np.arange(len(sums)) & 1)
        return float(np.mean(np.abs(signs @ sums) >= least))
    generator, hits = np.random.RandomState(0), 1
    for size in np.diff([*range(0, _N_FLIPS, _FLIPS_AT_ONCE), _N_FLIPS]):
        signs = 1 - 2 * generator.randint(2, size=(size, len(sums)), dtype=np.int8)
        hits += int(np.count_nonzero(np.abs(signs @ sums) >= least))
    return hits / (_N_FLIPS + 1)


def _standard_error(values: np.ndarray, groups: np.ndarray) -> tuple[float, int]:
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], values - values.mean())
    return float(np.sqrt(sums @ sums * len(sums) / max(1, len(sums) - 1)) / len(values)), len(sums)
