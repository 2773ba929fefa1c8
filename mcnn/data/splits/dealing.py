"""Deal series into folds that keep each group whole and each class evenly spread."""

from typing import Any

import numpy as np

from mcnn.errors import UserError

_N_TARGET_RANGES = 5


def group_codes(groups: Any, n_cases: int) -> np.ndarray:
    """Groups of any type as 0, 1, 2, ..."""
    import pandas as pd  # It is slow to import, and planning a sweep does without it.

    if np.shape(groups) != (n_cases,):
        raise UserError(f"groups has shape {np.shape(groups)}, but there are {n_cases} series")
    codes = pd.factorize(np.asarray(groups))[0]
    if (codes < 0).any():
        raise UserError(f"groups has no value for series {codes.argmin()} (NaN or None)")
    return codes


def strata_of(y: np.ndarray) -> np.ndarray:
    """Each label's class or, for real values, its range, as 0, 1, 2, ..."""
    if y.dtype.kind == "f":
        y = np.searchsorted(np.quantile(y, np.arange(1, _N_TARGET_RANGES) / _N_TARGET_RANGES), y)
    return np.unique(y, return_inverse=True)[1]


def n_groups_with(strata: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each stratum, how many groups hold it."""
    return np.bincount(np.unique(np.stack([strata, groups]), axis=1)[0])


def deal_groups(y: np.ndarray, groups: np.ndarray, shares: np.ndarray, seed: int) -> np.ndarray:
    """Each series' fold. Folds fill to their `shares`, and none stays empty while groups last."""
    strata, groups = strata_of(y), np.unique(groups, return_inverse=True)[1]
    counts = np.zeros((groups.max() + 1, strata.max() + 1))
    np.add.at(counts, (groups, strata), 1)
    parts, rng = counts / counts.sum(axis=0), np.random.default_rng(seed)
    # Large groups go first, while there is room to make up for them. Noise lets the seed matter.
    order = np.argsort(-parts.max(axis=1) * rng.uniform(0.5, 1, len(parts)))
    filled, folds = np.zeros((len(shares), parts.shape[1])), np.empty(len(parts), int)
    for place, group in enumerate(order.tolist()):
        crowding = (filled + parts[group] / 2) @ parts[group] + 1e-9 * filled.sum(axis=1)
        if len(order) - place <= np.count_nonzero(is_empty := ~filled.any(axis=1)):
            crowding[~is_empty] = np.inf
        folds[group] = np.argmin(crowding / shares)
        filled[folds[group]] += parts[group]
    return np.unique(folds, return_inverse=True)[1][groups]


def even_folds(y: np.ndarray, groups: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    return deal_groups(y, groups, np.ones(n_folds), seed)
