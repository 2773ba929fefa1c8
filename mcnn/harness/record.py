"""The files of a run record. docs/running.md describes them."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mcnn.harness.files import replacing, write_json, write_text
from mcnn.harness.models import plain
from mcnn.report.records import RECORD_NAME
from mcnn.report.table_formats import guard_formula

PREDICTIONS = "predictions.csv"
CV_RESULTS = "cv_results.csv"
CURVES = "curves.json"
MODEL = "model.safetensors"
SEARCH_CACHE = "search_cache.json"


def write_record(
    folder: Path,
    result: dict[str, Any],
    estimator: Any,
    true: np.ndarray,
    predicted: np.ndarray,
    probabilities: np.ndarray,
) -> None:
    """A folder is a finished record exactly when it holds result.json, so that goes last."""
    (folder / RECORD_NAME).unlink(missing_ok=True)
    labels = {"true": true, "predicted": predicted}
    write_text(folder / PREDICTIONS, predictions_csv(labels, estimator.classes_, probabilities))

    cv_results = plain(getattr(estimator, "cv_results_", {}))
    rows = list(zip(*cv_results.values(), strict=True))
    if cv_results:
        write_text(folder / CV_RESULTS, as_csv([list(cv_results), *rows]))
    history = getattr(estimator, "history_", [])
    if hasattr(estimator, "cv_curves_") or _is_curve(history):
        cells = [dict(zip(cv_results, row, strict=True)) for row in rows]
        curves = getattr(estimator, "cv_curves_", [])
        search = [{"row": row, "curve": curve} for row, curve in zip(cells, curves, strict=False)]
        write_json(folder / CURVES, plain({"refit": history, "search": search}))
    if hasattr(estimator, "save"):
        with replacing(folder / MODEL) as partial:
            estimator.save(partial)
    write_json(folder / RECORD_NAME, result, indent=1)


def predictions_csv(
    labels: dict[str, np.ndarray], classes: np.ndarray, probabilities: np.ndarray
) -> str:
    """A row a series: the given columns of labels, then `p_<class>` for each class."""
    header = [*labels, *(f"p_{label}" for label in classes)]
    columns = [column.tolist() for column in labels.values()] + probabilities.T.round(8).tolist()
    return as_csv([header, *zip(*columns, strict=True)])


def as_csv(rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.8g}"
    return guard_formula(value) if isinstance(value, str) else value


def _is_curve(history: Any) -> bool:
    """Other packages' estimators use the name `history_` for other things."""
    return (
        isinstance(history, list)
        and bool(history)
        and all(isinstance(point, dict) and "step" in point for point in history)
    )
