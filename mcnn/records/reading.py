"""Finding and reading the `result.json` that each run leaves."""

import json
import math
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcnn.errors import UserError
from mcnn.records.contents import EXTRAS, LostFileError, check_size, read_file
from mcnn.records.format import FORMAT_VERSION, MODEL, PREDICTIONS, RESULT, NewerFormatError, Record
from mcnn.records.migrations import migrate
from mcnn.records.packs import find_packs, read_pack
from mcnn.records.predictions import predictions_text

_FIELD_TYPES: dict[str, tuple[type, ...]] = {
    "dataset": (str,),
    "model": (str,),
    "seed": (int,),
    "resample": (int,),
    "test_error": (int, float),
    "n_test": (int,),
    "fit_seconds": (int, float),
    "predict_seconds": (int, float),
    "settings": (dict,),
    "data_fingerprint": (str,),
}


def all_records(folder: Path) -> list[Record]:
    """Every record at any depth under `folder`, packed ones included, in a fixed order.

    Predictions are checked here, so that no figure is passed on beside a file that denies it.
    """
    records = list(map(read_record, sorted(folder.rglob(RESULT))))
    for record in records:
        with suppress(LostFileError):
            predictions_text(record)
    for pack in find_packs(folder):
        for line, packed in enumerate(read_pack(pack), 1):
            record = _checked(pack / f"line {line}" / RESULT, packed.result)
            records.append(replace(record, packed=packed))
    return records


def read_records(folder: Path) -> list[Record]:
    """Read every record under `folder`. Raises `UserError` if there is none or one is corrupt."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder of runs.")
    if not (records := all_records(folder)):
        raise UserError(f"There is no {RESULT} under {folder}. `mcnn run` writes one a run.")
    return records


def read_record(path: Path) -> Record:
    """Read one record. Raises `UserError` if it is corrupt or in a newer format."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise _corrupt(path, str(error)) from error
    return _checked(path, content)


def _checked(path: Path, content: Any) -> Record:
    if not isinstance(content, dict) or not isinstance(content.get("format_version"), int):
        raise _corrupt(path, "it has no format_version")
    if content["format_version"] > FORMAT_VERSION:
        raise NewerFormatError(
            f"{path} is in record format {content['format_version']}, and this mcnn reads formats "
            f"up to {FORMAT_VERSION}. Upgrade mcnn."
        )
    for name, types in _FIELD_TYPES.items():
        if type(content.get(name)) not in types:
            raise _corrupt(path, f"{name} is missing or not a {types[-1].__name__}")
    highest = math.inf if content.get("task") == "regression" else 1
    if not 0 <= content["test_error"] <= highest:
        raise _corrupt(path, f"test_error is {content['test_error']}, not between 0 and {highest}")
    for name in ("fit_seconds", "predict_seconds"):
        if not 0 <= content[name] < math.inf:
            raise _corrupt(path, f"{name} is {content[name]}")
    content = migrate(content)
    if not isinstance(content.get("changes"), dict | None):
        raise _corrupt(path, "changes is not a dict")
    files = content.get("files", {})
    if not isinstance(files, dict) or not all(isinstance(file, dict) for file in files.values()):
        raise _corrupt(path, "files is not a dict of dicts")
    if content.get("task") not in ("classification", "regression"):
        raise _corrupt(path, "it has no task")
    fields = {name: content[name] for name in _FIELD_TYPES}
    fields |= {name: content.get(name) for name in ("changes", "archive_copy")}
    return Record(path, content, **fields)


def check_files(record: Record) -> None:
    """Raises `DamagedFileError` unless every file that the record still has is as written."""
    with suppress(LostFileError):
        predictions_text(record)
    for name in EXTRAS:
        read_file(record, name)


def finished_record(folder: Path, saves_model: bool = False) -> Record | None:
    """The record in `folder`, if it is whole. Raises `NewerFormatError` for a later release's.

    `saves_model` says whether the estimator has a `save`, which a record without `files` does not
    tell. Only the predictions are read in full, so that a large sweep resumes quickly.
    """
    try:
        record = read_record(folder / RESULT)
        predictions_text(record)
        present = set(os.listdir(folder))
        for name in present.intersection(EXTRAS):
            check_size(record, name)
    except NewerFormatError:
        raise
    except (UserError, FileNotFoundError):
        return None
    if "files" in record.content:
        saves_model = MODEL in record.content["files"]
    has_lost_model = (
        saves_model and MODEL not in present and "model_not_saved" not in record.content
    )
    return record if PREDICTIONS in present and not has_lost_model else None


def _corrupt(path: Path, cause: str) -> UserError:
    return UserError(f"{path} is not a usable run record ({cause}). Delete it and run it again.")
