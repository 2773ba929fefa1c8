"""Copy finished records in a form that is small and safe to publish."""

import csv
import gzip
from pathlib import Path

from mcnn.data.spreadsheets import as_csv
from mcnn.errors import UserError
from mcnn.files import write_files
from mcnn.records.format import ARCHIVED_LABELS, CV_RESULTS, PREDICTIONS, RESULT, folder_name
from mcnn.records.metrics import metrics_of
from mcnn.records.reading import read_records
from mcnn.records.writing import result_json

MACHINE_KEYS = ("out", "data", "config_dir")


def archive_records(runs: Path, out: Path) -> int:
    """Copy every record without its weights, curves, probabilities or paths. Returns how many."""
    if out.resolve().is_relative_to(runs.resolve()) or runs.resolve().is_relative_to(out.resolve()):
        raise UserError(f"--out {out} must lie apart from {runs}")
    records = read_records(runs)
    for record in records:
        source, target = record.path.parent, out / folder_name(record.content)
        files = {}
        if (source / CV_RESULTS).exists():
            files[CV_RESULTS] = (source / CV_RESULTS).read_bytes()
        if (source / PREDICTIONS).exists():
            files[ARCHIVED_LABELS] = _compressed_labels(source / PREDICTIONS)
        config = {k: v for k, v in record.content["config"].items() if k not in MACHINE_KEYS}
        result = record.content | {"config": config | {"dataset": record.dataset}}
        result["metrics"] = metrics_of(record)
        result.pop("model_not_saved", None)  # An error's text may hold paths.
        files[RESULT] = result_json(result)
        target.mkdir(parents=True, exist_ok=True)
        write_files({target / name: content for name, content in files.items()})
    return len(records)


def _compressed_labels(predictions: Path) -> bytes:
    """Keep `true` and `predicted`, from which anyone can check the error."""
    with predictions.open(encoding="utf-8", newline="") as file:
        text = as_csv(row[:2] for row in csv.reader(file))
    # No time stamp, so that copying again changes nothing under version control.
    return gzip.compress(text.encode(), mtime=0)
