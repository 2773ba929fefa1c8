"""Finding and reading the `result.json` that each run leaves."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcnn.errors import UserError

FORMAT_VERSION = 1
RECORD_NAME = "result.json"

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


@dataclass(frozen=True)
class Record:
    """One finished run: the fields that reports use, and all the others in `content`."""

    path: Path
    content: dict[str, Any]
    dataset: str
    model: str
    seed: int
    resample: int
    test_error: float
    n_test: int
    fit_seconds: float
    predict_seconds: float
    settings: dict[str, Any]
    data_fingerprint: str


def find_records(folder: Path) -> list[Path]:
    """Every record at any depth under `folder`, in a fixed order."""
    return sorted(folder.rglob(RECORD_NAME))


def read_records(folder: Path) -> list[Record]:
    """Read every record under `folder`. Raises `UserError` if there is none or one is corrupt."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder of runs.")
    paths = find_records(folder)
    if not paths:
        raise UserError(f"There is no {RECORD_NAME} under {folder}. `mcnn run` writes one a run.")
    return [read_record(path) for path in paths]


def read_record(path: Path) -> Record:
    """Read one record. Raises `UserError` if it is corrupt or in a newer format."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise _corrupt(path, str(error)) from error
    if not isinstance(content, dict) or not isinstance(content.get("format_version"), int):
        raise _corrupt(path, "it has no format_version")
    if content["format_version"] > FORMAT_VERSION:
        raise UserError(
            f"{path} is in record format {content['format_version']}, and this mcnn reads formats "
            f"up to {FORMAT_VERSION}. Upgrade mcnn."
        )
    for name, types in _FIELD_TYPES.items():
        if type(content.get(name)) not in types:
            raise _corrupt(path, f"{name} is missing or not a {types[-1].__name__}")
    if not 0 <= content["test_error"] <= 1:
        raise _corrupt(path, f"test_error is {content['test_error']}, not between 0 and 1")
    for name in ("fit_seconds", "predict_seconds"):
        if not 0 <= content[name] < math.inf:
            raise _corrupt(path, f"{name} is {content[name]}")
    return Record(path, content, **{name: content[name] for name in _FIELD_TYPES})


def _corrupt(path: Path, cause: str) -> UserError:
    return UserError(f"{path} is not a usable run record ({cause}). Delete it and run it again.")
