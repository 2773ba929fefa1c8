"""One exact ridge regression on any number of cases, in fixed memory, with held-out scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import spotrf, spotrs

from mcnn.backends.cpu.kernels.lapack import invert_lower
from mcnn.models.plus import recipe


class Cases(NamedTuple):
    targets: np.ndarray  # (case, output)
    weights: np.ndarray  # with a mean of 1
    # Cases of one fold are held out together. If all are in fold 0, each is held out alone.
    folds: np.ndarray

    @property
    def are_real_valued(self) -> bool:
        return self.targets.shape[1] == 1

    def take(self, rows: np.ndarray) -> "Cases":
        return Cases(*(part[rows] for part in self))


class Solution(NamedTuple):
    coefficients: np.ndarray  # (feature, output), for features less their `Ridge.centre`
    intercept: np.ndarray
    held_out: np.ndarray  # (case, output): the first cases' scores from fits to other cases


class Ridge:
    """The first cases set each feature's centre and scale, and are kept. Others only add to sums.

    More may be added only if the first are at least as many as the features.
    """

    def __init__(self, features: np.ndarray, cases: Cases, damping: float) -> None:
        shares = (cases.weights / cases.weights.sum()).astype(np.float32)
        self.centre = np.einsum("n,n...->...", shares, features)
        self._first, self._cases = self._centred(features), cases
        centred = self._first[:, :-1]
        variances = np.einsum("nf,nf->f", centred, centred) / len(centred)
        spreads = np.sqrt(variances)
        spreads += damping * spreads.mean() or 1.0
        # So that a case's mean squared norm is 1. The last column is the intercept's.
        spreads *= np.sqrt((variances / np.square(spreads)).sum()) or 1.0
        self._scales = np.append(1 / spreads, np.float32(1))
        self._targets = self._weigh(self._first, cases)
        self._n_cases = len(features)
        # For each fold, the products of the features with themselves and with the targets.
        self._sums: dict[int, list[np.ndarray]] = {}
        if len(features) >= len(variances):
            self._add_products(self._first, self._targets, cases.folds)

    def add(self, features: np.ndarray, cases: Cases) -> None:
        design = self._centred(features)
        self._add_products(design, self._weigh(design, cases), cases.folds)
        self._n_cases += len(features)

    def solve(self, penalties: Sequence[float]) -> list[Solution]:
        growth = max(1, self._n_cases / recipe.CASES_PER_PENALTY)
        if self._sums:
            system, right = (
                sum(parts[1:], parts[0]) for parts in zip(*self._sums.values(), strict=True)
            )
            fits = [self._primal(system, right, growth * penalty) for penalty in penalties]
        else:
            system, folds = self._first @ self._first.T, self._cases.folds
            duals, scores = zip(
                *(_dual(system, self._targets, folds, growth * p) for p in penalties), strict=True
            )
            # One pass over the features serves every penalty.
            weights = np.split((np.hstack(duals).T @ self._first).T, len(duals), axis=1)
            fits = list(zip(weights, scores, strict=True))
        roots = np.sqrt(self._cases.weights, dtype=np.float32)[:, None]
        return [
            Solution(weights[:-1] * self._scales[:-1, None], weights[-1], scores / roots)
            for weights, scores in fits
        ]

    def _centred(self, features: np.ndarray) -> np.ndarray:
        design = np.empty((len(features), self.centre.size + 1), np.float32)
        np.subtract(features, self.centre, out=design[:, :-1].reshape(features.shape))
        design[:, -1] = 1
        return design

    def _weigh(self, design: np.ndarray, cases: Cases) -> np.ndarray:
        """Rows times the roots of their weights make it an ordinary regression. Returns targets."""
        roots = np.sqrt(cases.weights, dtype=np.float32)[:, None]
        design *= self._scales
        if (roots != 1).any():
            design *= roots
        return roots * cases.targets.astype(np.float32)

    def _add_products(self, design: np.ndarray, targets: np.ndarray, folds: np.ndarray) -> None:
        for fold in np.unique(folds).tolist():
            rows = folds == fold if folds.any() else slice(None)
            part = design[rows]
            products = [part.T @ part, (targets[rows].T @ part).T]
            if self._sums.setdefault(fold, products) is not products:
                for total, product in zip(self._sums[fold], products, strict=True):
                    total += product

    def _primal(
        self, system: np.ndarray, right: np.ndarray, penalty: float
    ) -> tuple[np.ndarray, np.ndarray]:
        factor, folds = _cholesky(system, penalty), self._cases.folds
        weights = _solve(factor, right)
        scores = self._first @ weights
        if not folds.any():
            whitened = _times_lower(self._first, invert_lower(factor))
            leverages = np.einsum("nf,nf->n", whitened, whitened)[:, None]
            return weights, self._targets - (self._targets - scores) / (1 - leverages).clip(1e-4)
        for fold in np.unique(folds).tolist():
            own_system, own_right = self._sums[fold]
            without = _solve(_cholesky(system - own_system, penalty), right - own_right)
            scores[folds == fold] = self._first[folds == fold] @ without
        return weights, scores


def kernel_ridge(kernel: np.ndarray, cases: Cases, penalties: Sequence[float]) -> list[Solution]:
    """Its features are a series' likenesses to `cases`. Overwrites `kernel`, which has theirs."""
    roots = np.sqrt(cases.weights, dtype=np.float32)[:, None]
    kernel += 1  # The intercept
    kernel *= roots
    kernel *= roots.T
    targets = roots * cases.targets.astype(np.float32)
    fits = (_dual(kernel, targets, cases.folds, penalty) for penalty in penalties)
    return [
        Solution(roots * duals, (roots * duals).sum(0), scores / roots) for duals, scores in fits
    ]


def _dual(
    system: np.ndarray, targets: np.ndarray, folds: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each case's coefficient, and its held-out scores."""
    root = invert_lower(_cholesky(system, penalty))
    duals = root.T @ (root @ targets)
    residuals = duals / np.einsum("mn,mn->n", root, root)[:, None]
    for fold in np.unique(folds).tolist() if folds.any() else ():
        own = root[:, folds == fold]
        residuals[folds == fold] = _solve(_cholesky(own.T @ own, 0), duals[folds == fold])
    return duals, targets - residuals


def _cholesky(system: np.ndarray, penalty: float) -> np.ndarray:
    """The lower factor of `system` plus `penalty` on its diagonal, or more if round-off asks."""
    while True:
        shifted = system.copy()
        shifted.flat[:: len(system) + 1] += penalty
        factor, failed = spotrf(shifted.T, lower=True, overwrite_a=True)
        if not failed:
            return factor
        penalty = max(10 * penalty, 1e-6 * np.asarray_chkfinite(system).diagonal().max(), 1e-30)


def _times_lower(rows: np.ndarray, lower: np.ndarray, step: int = 256) -> np.ndarray:
    """`rows @ lower.T`, without most of the products by zero."""
    result = np.empty_like(rows)
    for first in range(0, len(lower), step):
        last = first + step
        np.matmul(rows[:, :last], lower[first:last, :last].T, out=result[:, first:last])
    return result


def _solve(factor: np.ndarray, right: np.ndarray) -> np.ndarray:
    return spotrs(factor, right, lower=True)[0]
