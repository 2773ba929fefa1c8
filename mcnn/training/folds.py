"""Stratified splits of series. They are made before slicing, so no series is on both sides."""

import numpy as np

from mcnn.data.splits.dealing import even_folds, n_groups_with
from mcnn.training.members import Member


def stratified_folds(
    strata: np.ndarray,
    n_folds: int,
    seed: int,
    weights: np.ndarray | None = None,
    groups: np.ndarray | None = None,
) -> list[Member]:
    """Up to `n_folds` members; none if no class has two series, or is in two folds of `groups`.

    scikit-learn's splitter refuses or warns of classes smaller than the number of folds. Here a
    class of one is never held out, since no fold could then learn it.
    """
    folds = None if groups is None else even_folds(strata, groups, n_folds, seed)
    if strata.dtype.kind == "f":  # regression targets
        strata = np.zeros(len(strata), int)
    rng = np.random.default_rng(seed)
    if folds is not None:
        can_judge = n_groups_with(strata, folds)[strata] > 1
        sides = [(folds != fold, (folds == fold) & can_judge) for fold in range(folds.max() + 1)]
        return [
            Member(np.flatnonzero(kept), np.flatnonzero(out), int(rng.integers(2**31)), weights)
            for kept, out in sides
            if out.any()
        ]
    rows = rng.permutation(len(strata))
    rows = rows[np.bincount(strata)[strata[rows]] > 1]
    dealt = rows[np.argsort(strata[rows], kind="stable")]
    held_out = [np.sort(dealt[fold::n_folds]) for fold in range(min(n_folds, len(dealt)))]
    everything = np.arange(len(strata))
    return [
        Member(np.setdiff1d(everything, out), out, int(rng.integers(2**31)), weights)
        for out in held_out
    ]


def sole_member(
    targets: np.ndarray,
    held_out_share: float | None,
    seed: int,
    weights: np.ndarray | None = None,
    groups: np.ndarray | None = None,
) -> Member:
    """A member that trains on every row, or on all but about `held_out_share` of them."""
    everything = Member(np.arange(len(targets)), np.arange(0), seed, weights)
    if held_out_share is None:
        return everything
    return next(
        iter(stratified_folds(targets, round(1 / held_out_share), seed, weights, groups)),
        everything,
    )
