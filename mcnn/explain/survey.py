"""Every filter's strongest response to every series, and which filters tell the classes apart."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

# A batch's responses take about 5 kB for each of its time points.
_TIMEPOINTS_PER_BATCH = 8192
# Filters whose pooled values correlate more than this have found the same thing.
_SAME_PATTERN = 0.95


class Filter(NamedTuple):
    branch: int
    branch_name: str
    number: int  # within the branch
    rate: int
    weights: np.ndarray  # (n_channels, n_taps)

    @property
    def name(self) -> str:
        return f"filter {self.number} ({self.branch_name})"

    @property
    def span(self) -> int:
        """The distance from the first to the last time point that one response covers."""
        return (self.weights.shape[1] - 1) * self.rate


@dataclass(frozen=True)
class Survey:
    """`pooled` and `positions` are (n_cases, n_filters): each maximum, and its window's centre."""

    filters: list[Filter]
    pooled: np.ndarray
    positions: np.ndarray


def survey_filters(model: Any, X: np.ndarray) -> Survey:
    """Max-pool each response over the whole series, a few series at a time."""
    batch_size = max(1, _TIMEPOINTS_PER_BATCH // X.shape[-1])
    pooled, starts = [], []
    for first in range(0, len(X), batch_size):
        branches = model.filter_responses(X[first : first + batch_size])
        pooled.append(np.hstack([np.nanmax(branch.responses, axis=2) for branch in branches]))
        starts.append(np.hstack([np.nanargmax(branch.responses, axis=2) for branch in branches]))
    filters = [
        Filter(index, branch.name, number, branch.rate, weights)
        for index, branch in enumerate(branches)
        for number, weights in enumerate(branch.filters)
    ]
    centres = np.vstack(starts) + np.array([item.span / 2 for item in filters])
    return Survey(filters, np.vstack(pooled).astype(float), centres)


def separation(pooled: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each filter, the share of its pooled value's variance that lies between the groups."""
    centred = pooled - pooled.mean(axis=0)
    members = [centred[groups == group] for group in np.unique(groups)]
    between = sum(len(rows) * rows.mean(axis=0) ** 2 for rows in members)
    total = np.sum(centred**2, axis=0)
    share = np.divide(between, total, out=np.zeros_like(total), where=np.ptp(pooled, axis=0) > 0)
    # Rounded, so that filters are not put in order by round-off where all separate alike.
    return share.round(9)


def most_telling_first(pooled: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Filters by falling score. On a tie, as with one class only, the stronger response wins."""
    return np.lexsort((-pooled.mean(axis=0), -scores))


def pick_distinct(pooled: np.ndarray, order: np.ndarray, n_filters: int) -> list[int]:
    """The first `n_filters` in `order`, with near-copies of earlier ones only as a last resort."""
    centred = pooled - pooled.mean(axis=0)
    directions = centred / np.maximum(np.linalg.norm(centred, axis=0), np.finfo(float).tiny)
    distinct: list[int] = []
    copies: list[int] = []
    for index in order.tolist():
        is_copy = np.any(directions[:, index] @ directions[:, distinct] > _SAME_PATTERN)
        (copies if is_copy else distinct).append(index)
        if len(distinct) == n_filters:
            break
    return (distinct + copies)[:n_filters]


def best_threshold(values: np.ndarray, is_first: np.ndarray) -> tuple[float, int]:
    """The cut that best splits two classes by one value, and how many cases it gets right."""
    order = np.argsort(values)
    values, is_first = values[order], is_first[order]
    # With the first class below the cut after each case; the other way round gets the rest right.
    right = np.cumsum(is_first) + np.sum(~is_first) - np.cumsum(~is_first)
    right = np.maximum(right, len(values) - right)
    above = np.append(values[1:], values[-1])
    # Equal values cannot be cut apart, but a cut above them all is always possible.
    right[:-1][values[1:] == values[:-1]] = 0
    best = int(right.argmax())
    return float(values[best] + above[best]) / 2, int(right[best])
