"""Show a run record or a report as MLflow runs.

Logging twice is harmless: a run is found again by its key, a finished one is skipped, and one that
was cut short is completed in place.
"""

import csv
import re
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from time import time
from typing import Any

from mlflow.entities import Metric, Param, RunInfo, ViewType

from mcnn.data.reading import listed
from mcnn.files import read_json
from mcnn.harness.summary import changes_label, run_label
from mcnn.harness.tracking import flavor
from mcnn.records.format import CURVES, CV_RESULTS, MODEL, PREDICTIONS, Record, checksum
from mcnn.records.metrics import metrics_of

KEY_TAG = "mcnn.key"
PARENT_TAG = "mlflow.parentRunId"
CELL_METRICS = ("mean_error", "mean_loss", "score", "n_steps", "n_filters", "seconds")
CELL_PARAMS = ("filter_ratio", "pool_factor", "batch_size")
RESULT_METRICS = ("test_error", "fit_seconds", "predict_seconds")
CELL_NOTE = (
    "One cell of the search. `score` is the held-out error plus the held-out loss, and the lowest "
    "on the last rung is chosen. Each rung trains wider networks for longer, on fewer cells, so "
    "scores compare only within a rung."
)


def record_key(record: Record) -> str:
    return checksum(f"{record.content['id']} {record.content['finished']}".encode())


class RunLogger:
    def __init__(self, client: Any, experiment_id: str) -> None:
        self.client = client
        self.experiment_id = experiment_id

    def log_record(self, record: Record) -> None:
        folder, result, key = record.path.parent, record.content, record_key(record)
        end = round(datetime.fromisoformat(result["finished"]).timestamp() * 1000)
        span = end - round((record.fit_seconds + record.predict_seconds) * 1000), end
        name = run_label(record.model, record.dataset, record.seed, record.resample)
        name += changes_label(record)
        tags = {
            "mlflow.source.name": "mcnn run",
            "mlflow.source.git.commit": result["commit"] or "",
            **{f"version.{package}": version for package, version in result["versions"].items()},
        }
        parent, cells = self._find(key)
        run_id = self._open(parent, name, span[0], tags | {KEY_TAG: key})
        if run_id is None:
            return
        curves = read_json(folder / CURVES) if (folder / CURVES).exists() else {}
        metrics = [Metric(metric, result[metric], end, 0) for metric in RESULT_METRICS]
        metrics += _curve([metrics_of(record) | {"step": 0}], "", end)
        metrics += _curve(curves.get("refit", []), "refit/", end)
        self.client.log_batch(run_id, metrics, _params(_record_params(result)))
        family = {KEY_TAG: key, PARENT_TAG: run_id}
        self._log_cells(curves.get("search", []), result["best_params"], cells, span[0], family)
        # Under another name, or a report over the folder that holds the store would read it too.
        self.client.log_dict(run_id, result, "record.json")
        for file in (PREDICTIONS, CV_RESULTS):
            if (folder / file).exists():
                self.client.log_artifact(run_id, folder / file)
        if (folder / MODEL).exists():
            with TemporaryDirectory() as scratch:
                if flavor.write_model(folder / MODEL, Path(scratch), run_id):
                    self.client.log_artifacts(run_id, scratch, flavor.FOLDER)
                else:
                    self.client.log_artifact(run_id, folder / MODEL)
        self.client.set_terminated(run_id, end_time=end)

    def log_report(self, folder: Path) -> None:
        key = checksum((folder / "table1.csv").read_bytes())
        now = round(time() * 1000)
        tags = {"mlflow.source.name": "mcnn report", KEY_TAG: key}
        run_id = self._open(self._find(key)[0], "report", now, tags)
        if run_id is None:
            return
        with (folder / "ranks.csv").open(encoding="utf-8-sig", newline="") as file:
            means = {
                f"{column}/{row['method']}": row[column] or None
                for row in csv.DictReader(file)
                for column in row
                if column.startswith("mean_")
            }
        self.client.log_batch(run_id, _curve([means | {"step": 0}], "", now))
        for path in sorted(filter(Path.is_file, folder.iterdir())):
            self.client.log_artifact(run_id, path)
        self.client.set_terminated(run_id)

    def _log_cells(
        self,
        search: list[dict[str, Any]],
        best: dict[str, Any],
        existing: dict[str, RunInfo],
        start: int,
        tags: dict[str, str],
    ) -> None:
        """A child run for each cell, holding all its rungs and lasting as long as they did."""
        cells: dict[tuple[Any, ...], list[dict[str, Any]]] = {}
        for entry in search:
            cells.setdefault(tuple(entry["row"].get(key) for key in CELL_PARAMS), []).append(entry)
        for cell, entries in cells.items():
            params = dict(zip(CELL_PARAMS, cell, strict=True))
            is_chosen = bool(best) and best.items() <= params.items()
            name = "ratio {}, pool {}, batch {}".format(*cell) + " (chosen)" * is_chosen
            own = {"mlflow.note.content": CELL_NOTE, "chosen": str(is_chosen).lower()}
            run_id = self._open(existing.get(name), name, start, tags | own)
            start += round(1000 * sum(entry["row"].get("seconds", 0) for entry in entries))
            if run_id is None:
                continue
            metrics = []
            for rung, entry in enumerate(entries):
                scores = {key: value for key, value in entry["row"].items() if key in CELL_METRICS}
                metrics += _curve([scores | {"step": 0}], f"cv/rung{rung}/", start)
                metrics += _curve(entry["curve"], f"rung{rung}/", start)
            self.client.log_batch(run_id, metrics, _params(params))
            self.client.set_terminated(run_id, end_time=start)

    def _find(self, key: str) -> tuple[RunInfo | None, dict[str, RunInfo]]:
        """What earlier attempts made: the run with this key, and its children by name."""
        query = f"tags.`{KEY_TAG}` = '{key}'"
        runs = self.client.search_runs([self.experiment_id], query, ViewType.ALL)
        parent = next((run.info for run in runs if PARENT_TAG not in run.data.tags), None)
        return parent, {run.info.run_name: run.info for run in runs if PARENT_TAG in run.data.tags}

    def _open(
        self, info: RunInfo | None, name: str, start: int, tags: dict[str, str]
    ) -> str | None:
        """The id of the run to fill. None if it is whole already, or if the user deleted it."""
        info = info or self.client.create_run(self.experiment_id, start, tags, name).info
        return (
            None if info.status == "FINISHED" or info.lifecycle_stage == "deleted" else info.run_id
        )


def _record_params(result: dict[str, Any]) -> dict[str, Any]:
    settings = result["settings"]
    return {
        **{key: result[key] for key in ("dataset", "model", "seed", "resample", "device")},
        **({"backend": result["backend"]} if result.get("backend") else {}),
        **{key: settings[key] for key in ("target", "search", "recipe_version")},
        **{f"data.{key}": _briefly(value) for key, value in result.get("schema", {}).items()},
        "data.fingerprint": result["data_fingerprint"],
        **{f"model.{key}": value for key, value in settings["params"].items()},
        **{f"best.{key}": value for key, value in result["best_params"].items()},
    }


def _briefly(value: Any) -> Any:
    """A wide table's columns would pass MLflow's limit on a value's length."""
    return (
        listed([str(_briefly(item))[:200] for item in value]) if isinstance(value, list) else value
    )


def _params(values: dict[str, Any]) -> list[Param]:
    return [Param(_name(key), str(value)) for key, value in values.items()]


def _curve(points: list[dict[str, Any]], prefix: str, timestamp: int) -> list[Metric]:
    return [
        Metric(_name(prefix + key), float(value), timestamp, int(point["step"]))
        for point in points
        for key, value in point.items()
        if key != "step" and value is not None
    ]


def _name(text: str) -> str:
    """MLflow's names admit letters, digits, spaces and _ - . /"""
    return re.sub(r"[^\w\-. /]", "_", text.replace("+", " plus"))
