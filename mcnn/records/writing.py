"""Write a finished run's record."""

import json
import logging
import tempfile
from pathlib import Path
from typing import Any

from mcnn.data.files.spreadsheets import as_csv
from mcnn.files import write_files
from mcnn.records.contents import describe_files
from mcnn.records.format import CURVES, CV_RESULTS, FORMAT_VERSION, MODEL, RESULT
from mcnn.records.values import plain

logger = logging.getLogger(__name__)


def write_record(
    folder: Path, result: dict[str, Any], estimator: Any, files: dict[str, bytes]
) -> None:
    """An earlier record in `folder` stays whole until every new file is on the disk."""
    files = files | _training_files(estimator)
    result = {"format_version": FORMAT_VERSION, **result}
    if hasattr(estimator, "save"):
        try:
            files[MODEL] = _saved(estimator, folder)
        except Exception as error:
            if isinstance(error, OSError) and error.errno and hasattr(estimator, "export_weights"):
                raise  # Our own models fail only with the disk, and a later run can save them.
            result["model_not_saved"] = f"{type(error).__name__}: {error}".replace(str(folder), ".")
            logger.warning("the result is kept without its model: %s", result["model_not_saved"])
    # A folder is a record once it holds result.json, so that goes last.
    files[RESULT] = result_json(result | describe_files(files))
    write_files({folder / name: content for name, content in files.items()})
    for name in {CV_RESULTS, CURVES, MODEL} - files.keys():
        (folder / name).unlink(missing_ok=True)


def result_json(result: dict[str, Any]) -> bytes:
    return f"{json.dumps(result, indent=1)}\n".encode()


def _training_files(estimator: Any) -> dict[str, bytes]:
    files = {}
    cv_results = plain(getattr(estimator, "cv_results_", {}))
    rows = list(zip(*cv_results.values(), strict=True))
    if cv_results:
        files[CV_RESULTS] = as_csv([list(cv_results), *rows]).encode()
    history = getattr(estimator, "history_", [])
    if hasattr(estimator, "cv_curves_") or _is_curve(history):
        cells = [dict(zip(cv_results, row, strict=True)) for row in rows]
        curves = getattr(estimator, "cv_curves_", [])
        search = [{"row": row, "curve": curve} for row, curve in zip(cells, curves, strict=False)]
        files[CURVES] = f"{json.dumps(plain({'refit': history, 'search': search}))}\n".encode()
    return files


def _saved(estimator: Any, folder: Path) -> bytes:
    # In a folder of its own, since another package's `save` may leave anything behind.
    with tempfile.TemporaryDirectory(dir=folder, prefix=".", suffix=".partial") as scratch:
        estimator.save(Path(scratch, MODEL))
        if not Path(scratch, MODEL).is_file():
            raise ValueError("its save(path) wrote no file at that path")
        return Path(scratch, MODEL).read_bytes()


def _is_curve(history: Any) -> bool:
    """Other packages' estimators use the name `history_` for other things."""
    return (
        isinstance(history, list)
        and bool(history)
        and all(isinstance(point, dict) and "step" in point for point in history)
    )
