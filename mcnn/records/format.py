"""The files and fields of a run record. docs/running.md describes them."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from mcnn.errors import UserError

FORMAT_VERSION = 3

RESULT = "result.json"
PREDICTIONS = "predictions.csv"
CV_RESULTS = "cv_results.csv"
CURVES = "curves.json"
MODEL = "model.safetensors"
MISTAKES = "mistakes.npz"
ARCHIVED_LABELS = "labels.csv.gz"
REPORT = "report"  # a folder
SEARCH_CACHE = "search_cache.json"


class NewerFormatError(UserError):
    """A record that a later release wrote. It is not damaged, and must not be replaced."""


class Packed(NamedTuple):
    """What an archived record keeps."""

    result: dict[str, Any]
    labels: str | None  # the `true` and `predicted` columns, as CSV
    cv_results: str | None


@dataclass(frozen=True)
class Record:
    """One finished run: the fields that reports use, and all the others in `content`.

    `changes` and `archive_copy` are None where a record of format 1 does not tell.
    """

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
    changes: dict[str, Any] | None
    archive_copy: bool | None
    packed: Packed | None = None  # Then `path` leads into a pack, and to no file.

    @property
    def is_regression(self) -> bool:
        """Then `test_error` is the RMSE."""
        return self.content["task"] == "regression"


def folder_name(result: dict[str, Any]) -> Path:
    """Where a record belongs, relative to `out`."""
    run = "seed{seed}-resample{resample}-{id}".format(**result)
    parts = (result["model"], result["dataset"], run)
    return Path(*(re.sub(r"^\.|[^\w.+-]", "_", part) for part in parts))


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
