"""Copy finished records in a form that is small and safe to publish."""

import csv
import gzip
from pathlib import Path

from mcnn.errors import UserError
from mcnn.harness.files import replacing, write_json, write_text
from mcnn.harness.record import CV_RESULTS, PREDICTIONS, as_csv
from mcnn.harness.run import folder_name
from mcnn.report.records import RECORD_NAME, read_records

MACHINE_KEYS = ("out", "data")


def archive_records(runs: Path, out: Path) -> int:
    """Copy every record without its weights, curves, probabilities or paths. Returns how many."""
    if out.resolve().is_relative_to(runs.resolve()) or runs.resolve().is_relative_to(out.resolve()):
        raise UserError(f"--out {out} must lie apart from {runs}")
    records = read_records(runs)
    for record in records:
        source, target = record.path.parent, out / folder_name(record.content)
        target.mkdir(parents=True, exist_ok=True)
        if (source / CV_RESULTS).exists():
            write_text(target / CV_RESULTS, (source / CV_RESULTS).read_text(encoding="utf-8"))
        if (source / PREDICTIONS).exists():
            _compress_labels(source / PREDICTIONS, target / "labels.csv.gz")
        config = {k: v for k, v in record.content["config"].items() if k not in MACHINE_KEYS}
        config["dataset"] = record.dataset
        write_json(target / RECORD_NAME, record.content | {"config": config}, indent=1)
    return len(records)


def _compress_labels(predictions: Path, target: Path) -> None:
    """Keep `true` and `predicted`, from which anyone can check the error."""
    with predictions.open(encoding="utf-8", newline="") as file:
        text = as_csv(row[:2] for row in csv.reader(file))
    with replacing(target) as partial:
        # No time stamp, so that copying again changes nothing under version control.
        partial.write_bytes(gzip.compress(text.encode(), mtime=0))
