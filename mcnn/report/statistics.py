"""Ranks and significance tests over datasets, after Demšar (2006) and Benavoli et al. (2016)."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

# Up to this many non-zero differences the normal approximation is rough, and counting is cheap.
EXACT_WILCOXON_LIMIT = 25
N_BOOTSTRAPS = 4000


@dataclass(frozen=True)
class PairedTest:
    """How often one method is better than, tied with and worse than another; two-sided p-values."""

    better: int
    tie: int
    worse: int
    p_binomial: float
    p_wilcoxon: float


def to_units(errors: ArrayLike, decimals: int) -> NDArray[np.float64]:
    """Errors as whole numbers of the last decimal place, with halves rounded up as in print.

    Whole numbers subtract exactly, so round-off cannot hide a tie. NaN stays NaN.
    """
    # The nudge lifts a half that binary stores just short, such as 0.5005.
    return np.floor(np.asarray(errors, dtype=float) * 10**decimals + 0.5 + 1e-6)


def paired_test(method: ArrayLike, control: ArrayLike) -> PairedTest:
    """Test `method` against `control`, both from `to_units`, on the datasets that both have."""
    differences = np.subtract(method, control)
    better, worse = int(np.sum(differences < 0)), int(np.sum(differences > 0))
    p_binomial = min(1.0, 2 * float(stats.binom.cdf(min(better, worse), better + worse, 0.5)))
    tie = int(np.sum(differences == 0))
    return PairedTest(better, tie, worse, p_binomial, wilcoxon_p(differences))


def wilcoxon_p(differences: NDArray[np.float64]) -> float:
    """Two-sided signed-rank test. Zero and missing differences are dropped."""
    differences = differences[np.abs(differences) > 0]
    ranks = stats.rankdata(np.abs(differences))
    positive = ranks[differences > 0].sum()
    smaller_sum = min(positive, ranks.sum() - positive)
    if len(ranks) <= EXACT_WILCOXON_LIMIT:
        tail = _exact_rank_sum_tail(ranks, smaller_sum)
    else:
        # The variance from the ranks themselves already allows for ties; 0.5 is for continuity.
        tail = stats.norm.cdf((smaller_sum + 0.5 - ranks.sum() / 2) / np.sqrt(ranks @ ranks / 4))
    return min(1.0, 2 * float(tail))


def _exact_rank_sum_tail(ranks: NDArray[np.float64], rank_sum: float) -> float:
    # scipy's exact distribution assumes no ties, and rounded errors tie all the time.
    # Tied ranks end in .5, so sums are counted in halves.
    chance = np.zeros(int(2 * ranks.sum()) + 1)
    chance[0] = 1
    for halves in (2 * ranks).astype(int):
        chance = (chance + np.roll(chance, halves)) / 2
    return float(chance[: int(2 * rank_sum) + 1].sum())


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Holm's step-down adjustment of a family of p-values, in the order given."""
    p_values = np.asarray(p_values, dtype=float)
    order = np.argsort(p_values)
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def rank_rows(units: ArrayLike) -> NDArray[np.float64]:
    """Rank the methods (columns) on each dataset, ties averaged, among those that have a value."""
    return stats.rankdata(units, axis=1, nan_policy="omit")


def friedman_p(ranks: NDArray[np.float64]) -> float:
    """Friedman's test with the correction for ties, on the rows where no method is missing."""
    ranks = ranks[~np.isnan(ranks).any(axis=1)]
    n_methods = ranks.shape[1]
    centred = ranks - (n_methods + 1) / 2
    if not centred.any():
        return 1.0
    statistic = (n_methods - 1) * np.sum(centred.sum(axis=0) ** 2) / np.sum(centred**2)
    return float(stats.chi2.sf(statistic, n_methods - 1))


def critical_difference(n_methods: int, n_datasets: int, alpha: float) -> float:
    """The smallest gap between two mean ranks that Nemenyi's test calls significant."""
    q = stats.studentized_range.ppf(1 - alpha, n_methods, np.inf) / np.sqrt(2)
    return float(q * np.sqrt(n_methods * (n_methods + 1) / (6 * n_datasets)))


def wilcoxon_holm_matrix(units: NDArray[np.float64]) -> NDArray[np.float64]:
    """Wilcoxon p-values between all columns, Holm-adjusted as one family."""
    pairs = list(combinations(range(units.shape[1]), 2))
    adjusted = holm([wilcoxon_p(units[:, a] - units[:, b]) for a, b in pairs])
    matrix = np.ones((units.shape[1],) * 2)
    for (a, b), p_value in zip(pairs, adjusted, strict=True):
        matrix[a, b] = matrix[b, a] = p_value
    return matrix


def indistinct_groups(differs: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The first and last index of each longest run of methods in which no pair `differs`.

    Methods are in order of mean rank. Groups may overlap, but none lies inside another.
    """
    groups: list[tuple[int, int]] = []
    for first in range(len(differs)):
        last = first
        while last + 1 < len(differs) and not differs[first : last + 1, last + 1].any():
            last += 1
        if last > first and (not groups or last > groups[-1][1]):
            groups.append((first, last))
    return groups


def leaning(differences: NDArray[np.float64]) -> int:
    """The side that the signed-rank test favours: 1, -1 or 0."""
    differences = differences[np.abs(differences) > 0]
    return int(np.sign(stats.rankdata(np.abs(differences)) @ np.sign(differences)))


def bootstrap_mean(values: NDArray[np.float64], alpha: float) -> NDArray[np.float64]:
    """The ends of a percentile interval at the level 1 - `alpha`. NaN for a single value."""
    if len(values) < 2:
        return np.full(2, np.nan)
    # This generator's stream never changes between NumPy's versions.
    draws = np.random.RandomState(0).randint(len(values), size=(N_BOOTSTRAPS, len(values)))
    return np.quantile(values[draws].mean(axis=1), [alpha / 2, 1 - alpha / 2])
