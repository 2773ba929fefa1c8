"""Copy finished records in a form that is small and safe to publish."""

import csv
import gzip
import io
from pathlib import Path

from mcnn.data.files.spreadsheets import as_csv
from mcnn.errors import UserError
from mcnn.files import write_files
from mcnn.records.contents import LostFileError, read_file
from mcnn.records.format import (
    ARCHIVED_LABELS,
    CV_RESULTS,
    MODEL,
    PREDICTIONS,
    RESULT,
    Packed,
    Record,
    folder_name,
)
from mcnn.records.metrics import metrics_of
from mcnn.records.packs import SUFFIX, pack_bytes, read_pack
from mcnn.records.predictions import predictions_text
from mcnn.records.reading import read_records
from mcnn.records.writing import result_json

MACHINE_KEYS = ("out", "data", "config_dir")


def archive_records(runs: Path, out: Path, pack: bool = False) -> int:
    """Copy every record without its weights, curves, probabilities or paths. Returns how many.

    With `pack`, each model's records join those in its one file.
    """
    if out.resolve().is_relative_to(runs.resolve()) or runs.resolve().is_relative_to(out.resolve()):
        raise UserError(f"--out {out} must lie apart from {runs}")
    records = {folder_name(record.content): _archived(record) for record in read_records(runs)}
    for folder in () if pack else (out / folder for folder in records):
        is_original = any((folder / name).exists() for name in (PREDICTIONS, MODEL))
        if is_original or folder.resolve().is_relative_to(runs.resolve()):
            raise UserError(f"--out {out} would overwrite the run record in {folder}")
    (_write_packs if pack else write_folders)(records, out)
    return len(records)


def write_folders(records: dict[Path, Packed], out: Path) -> None:
    """Each record in the folder that is its key."""
    for folder, (result, labels, cv_results) in records.items():
        files = {CV_RESULTS: cv_results.encode()} if cv_results else {}
        if labels:
            # No time stamp, so that copying again changes nothing under version control.
            files[ARCHIVED_LABELS] = gzip.compress(labels.encode(), mtime=0)
        files[RESULT] = result_json(result)
        (out / folder).mkdir(parents=True, exist_ok=True)
        write_files({out / folder / name: content for name, content in files.items()})


def _write_packs(records: dict[Path, Packed], out: Path) -> None:
    files = {}
    for model in {folder.parts[0] for folder in records}:
        path = out / f"{model}{SUFFIX}"
        kept = {folder_name(old.result): old for old in read_pack(path)} if path.exists() else {}
        kept |= {folder: new for folder, new in records.items() if folder.parts[0] == model}
        files[path] = pack_bytes(kept[folder] for folder in sorted(kept))
    out.mkdir(parents=True, exist_ok=True)
    write_files(files)


def _archived(record: Record) -> Packed:
    if record.packed:
        return record.packed
    config = {k: v for k, v in record.content["config"].items() if k not in MACHINE_KEYS}
    result = record.content | {"config": config | {"dataset": record.dataset}}
    result["metrics"] = metrics_of(record)
    result.pop("model_not_saved", None)  # An error's text may hold paths.
    cv_results = read_file(record, CV_RESULTS)
    return Packed(result, _labels(record), None if cv_results is None else cv_results.decode())


def _labels(record: Record) -> str | None:
    """`true` and `predicted`, from which anyone can check the error."""
    try:
        text = predictions_text(record)
    except LostFileError:
        return None
    return as_csv(row[:2] for row in csv.reader(io.StringIO(text, newline="")))
