"""The few lines that tell a user how a run went."""

import numpy as np

from mcnn.baselines.published import paper_error
from mcnn.harness.provenance import other_versions
from mcnn.records.format import Record
from mcnn.records.metrics import confusion, metrics_of
from mcnn.records.predictions import read_predictions
from mcnn.records.values import list_changes

_UNEVEN = 1.5  # the largest class over the smallest


def run_label(model: str, dataset: str, seed: int, resample: int) -> str:
    return f"{model} on {dataset}, seed {seed}" + (f", resample {resample}" if resample else "")


def changes_label(record: Record) -> str:
    """What tells this run from one of the model's defaults, to put after its label."""
    return f" [{list_changes(record.changes)}]" if record.changes else ""


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    minutes = round(seconds / 60)
    return f"{seconds / 60:.1f} min" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def error_beside_paper(record: Record) -> str:
    # The paper's figure is for the archive's own split only.
    comparable = record.resample == 0 and record.archive_copy is not False
    published = paper_error(record.dataset) if comparable else None
    beside = "" if published is None else f" (the paper's MCNN: {published:.3f})"
    return (
        f"{record.test_error:.4g}" if record.is_regression else f"{record.test_error:.4f}{beside}"
    )


def _beyond_the_error(record: Record) -> dict[str, str]:
    """What one figure hides: how a constant guess does, and whether a small class is missed."""
    found, metrics = read_predictions(record), metrics_of(record)
    if record.is_regression:
        guessing = f"{found.true.std():.4g} is the RMSE of always saying the mean"
        return {"guessing": guessing, "R²": f"{metrics['r2']:.3f}"}
    classes, counts = confusion(found)
    present = np.flatnonzero(totals := counts.sum(axis=1))
    if totals.max() < _UNEVEN * totals[present].min():
        return {}
    weakest = present[np.argmin(counts.diagonal()[present] / totals[present])]
    names, n_found, n_series = classes.tolist(), counts[weakest, weakest], totals[weakest]
    guess, error = names[totals.argmax()], 1 - totals.max() / totals.sum()
    recall = f"{n_found} of {n_series} found (recall {n_found / n_series:.2f})"
    return {
        "guessing": f"{error:.4f} is the error of always saying {guess!r}",
        "classes": f"balanced accuracy {metrics['balanced_accuracy']:.4f}; the weakest class is "
        f"{names[weakest]!r}, with {recall}",
    }


def summarise(record: Record, reused: bool) -> str:
    chosen = ", ".join(f"{key}={value}" for key, value in record.content["best_params"].items())
    cv, split_by = record.content["cv"], record.content.get("split_by")
    rows = {
        "test RMSE" if record.is_regression else "test error": error_beside_paper(record)
        + (f", out of {cv} folds" + f" by {split_by}" * bool(split_by) if cv else ""),
        **_beyond_the_error(record),
        "changed": list_changes(record.changes or {}),
        "chosen": chosen,
        "time": f"fit {duration(record.fit_seconds)}, predict {duration(record.predict_seconds)}"
        f" on {record.content['device']}",
        "made with": reused and other_versions([record]),
        "files": str(record.path.parent),
    }
    title = run_label(record.model, record.dataset, record.seed, record.resample)
    if reused:
        title += " (an earlier run's record; rerun=true trains again)"
    return "\n".join([title, *(f"  {name:<11} {text}" for name, text in rows.items() if text)])
