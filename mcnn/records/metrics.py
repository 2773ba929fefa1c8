"""The measures of a run, each as scikit-learn computes it."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mcnn.records.contents import LostFileError
from mcnn.records.format import Record
from mcnn.records.predictions import Predictions, read_predictions


class Metric(NamedTuple):
    name: str
    label: str  # as a sentence names it
    compute: Callable[[Predictions], float | None]
    higher_is_better: bool = False
    is_for_regression: bool = False
    has_unit: bool = False  # the target's, so that only ratios compare across datasets


def confusion(found: Predictions) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and the count of each true one (row) as each predicted one."""
    classes, codes = np.unique([found.true, found.predicted], return_inverse=True)
    true, predicted = codes.reshape(2, -1)
    counts = np.bincount(true * len(classes) + predicted, minlength=len(classes) ** 2)
    return classes, counts.reshape(len(classes), -1)


def chances_of(found: Predictions, classes: np.ndarray) -> np.ndarray | None:
    """(series, class) probabilities. A class that the model never saw has 0."""
    if found.probabilities is None:
        return None
    known = dict(zip(found.classes, found.probabilities.T, strict=True))
    return np.array([known.get(name, np.zeros(len(found.true))) for name in classes.tolist()]).T


def _balanced_accuracy(found: Predictions) -> float:
    counts = confusion(found)[1]
    totals = counts.sum(axis=1)
    return np.mean(counts.diagonal()[totals > 0] / totals[totals > 0])


def _f1_macro(found: Predictions) -> float:
    counts = confusion(found)[1]
    return np.mean(2 * counts.diagonal() / (counts.sum(axis=0) + counts.sum(axis=1)))


def _auroc(found: Predictions) -> float | None:
    """One class against the rest, averaged over those in the test split."""
    classes = np.unique(found.true)
    if (chances := chances_of(found, classes)) is None or len(classes) < 2:
        return None
    areas = []
    for name, scores in zip(classes, chances.T, strict=True):
        own, others = scores[found.true == name], np.sort(scores[found.true != name])
        beaten = others.searchsorted(own) + others.searchsorted(own, side="right")
        areas.append(beaten.mean() / (2 * len(others)))
    return float(np.mean(areas))


def _log_loss(found: Predictions) -> float | None:
    classes, codes = np.unique(found.true, return_inverse=True)
    if (chances := chances_of(found, classes)) is None:
        return None
    return -np.log(chances[np.arange(len(codes)), codes].clip(np.finfo(float).eps)).mean()


def _r2(found: Predictions) -> float:
    unexplained, total = np.square(found.predicted - found.true).mean(), found.true.var()
    return 1 - unexplained / total if total else float(not unexplained)


ERROR = Metric("error", "error", lambda p: np.mean(p.true != p.predicted))
RMSE = Metric(
    "rmse", "RMSE", lambda p: np.sqrt(np.square(p.predicted - p.true).mean()), False, True, True
)
METRICS = {
    metric.name: metric
    for metric in (
        ERROR,
        Metric("accuracy", "accuracy", lambda p: np.mean(p.true == p.predicted), True),
        Metric("balanced_accuracy", "balanced accuracy", _balanced_accuracy, True),
        Metric("f1_macro", "macro F1", _f1_macro, True),
        Metric("auroc", "AUROC", _auroc, True),
        Metric("log_loss", "log loss", _log_loss),
        RMSE,
        Metric("mae", "MAE", lambda p: np.abs(p.predicted - p.true).mean(), False, True, True),
        Metric("r2", "R²", _r2, True, True),
    )
}


def compute_metrics(found: Predictions) -> dict[str, float | None]:
    """Those that a record holds. None where the predictions do not determine one."""
    is_regression = found.true.dtype.kind == "f"
    fitting = [m for m in METRICS.values() if m.is_for_regression == is_regression and m != ERROR]
    values = {metric.name: metric.compute(found) for metric in fitting}
    return {name: None if value is None else float(value) for name, value in values.items()}


def metrics_of(record: Record) -> dict[str, float | None]:
    """A record of an earlier format gets them from its predictions, if it still has those."""
    if "metrics" not in record.content:
        with suppress(LostFileError):
            return compute_metrics(read_predictions(record))
    return record.content.get("metrics", {})


def value_of(record: Record, metric: Metric) -> float | None:
    if metric in (ERROR, RMSE):
        return record.test_error
    if metric.name == "accuracy":
        return 1 - record.test_error
    if "metrics" in record.content:
        return record.content["metrics"].get(metric.name)
    with suppress(LostFileError):
        return metric.compute(read_predictions(record))
    return None
