"""Fit a model on a trial's training series, and predict its test series or every fold."""

from collections.abc import MutableMapping
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from tqdm import tqdm

from mcnn.data.splits.trials import Trial
from mcnn.errors import UserError
from mcnn.harness import calling
from mcnn.records.predictions import FOLD, GROUP, own_columns, predictions_csv


class Scored(NamedTuple):
    predictions: str  # as CSV
    predict_seconds: float


def fit_and_predict(
    estimator: Any, trial: Trial, search_cache: MutableMapping[str, Any], verbose: bool
) -> Scored:
    """Leaves `estimator` fitted on all the training series."""
    (X, y, X_test, y_test), groups = trial.data, trial.train_groups
    X, X_test = calling.shaped_for(estimator, X, X_test)
    after = own_columns(trial.test_keys)
    after |= {} if trial.test_groups is None else {GROUP: trial.test_groups}
    if trial.folds is None:
        calling.fit(estimator, X, y.copy(), groups, search_cache)
        start = perf_counter()
        predicted, probabilities = calling.predict(estimator, X_test, y.dtype.kind == "f")
        seconds = perf_counter() - start
    else:
        predicted, probabilities, seconds = _out_of_fold(estimator, X, trial, verbose)
        calling.fit(estimator, X, y.copy(), groups, search_cache)
        after[FOLD] = trial.folds
    if y.dtype.kind == "f" and not np.isfinite(predicted).all():
        raise UserError("the model predicted NaN or an infinite value")
    classes = None if probabilities is None else np.asarray(estimator.classes_)
    labels = {
        "true": y_test,
        "predicted": np.asarray(predicted, float if classes is None else y.dtype),
    }
    return Scored(predictions_csv(labels, classes, probabilities, after), seconds)


def _out_of_fold(
    estimator: Any, X: np.ndarray, trial: Trial, verbose: bool
) -> tuple[np.ndarray, np.ndarray | None, float]:
    y, groups, seconds = trial.data.y_train, trial.train_groups, 0.0
    classes, is_regression = np.unique(y), y.dtype.kind == "f"
    predicted, chances = (
        np.empty_like(y),
        None if is_regression else np.zeros((len(y), len(classes))),
    )
    folds = list(trial.fold_rows())
    for train, test in tqdm(folds, desc="Folds", unit="fold", disable=not verbose):
        model = clone(estimator)
        if calling.is_ours(model) and "verbose" in model.get_params():
            model.set_params(verbose=False)
        calling.fit(model, X[train], y[train], None if groups is None else groups[train], {})
        start = perf_counter()
        # As a list, since the fold's training series may all have had another length.
        held_out: Any = list(X[test]) if calling.is_ours(model) else X[test]
        predicted[test], own = calling.predict(model, held_out, is_regression)
        seconds += perf_counter() - start
        if chances is not None:  # A fold may have lacked a class.
            chances[np.ix_(test, classes.searchsorted(model.classes_))] = own
    return predicted, chances, seconds
