"""Where MLflow keeps its runs: the user's server, or a local SQLite store."""

import json
import os
from pathlib import Path

from mcnn.files import flush_to_disk
from mcnn.harness.tracking import local
from mcnn.harness.tracking.local import ARTIFACTS, DATABASE, LOCAL_URI

_DATABASES = ("sqlite", "postgresql", "mysql", "mssql")
# A shared view of the table of runs. Only cells of a search have no source.
VIEW = local.VIEW_TAG.rpartition(".")[2]
_VIEW_STATE = {
    "searchFilter": "tags.`mlflow.source.name` LIKE 'mcnn %'",
    "selectedColumns": [
        "params.`dataset`",
        "params.`model`",
        "metrics.`test_error`",
    ],
}
ENVIRONMENT_DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    # MLflow's own defaults would retry a dead server for minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
    # Its background job workers serve features that we do not use.
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}


class Store:
    """An MLflow client and its experiment. Hold the store's lock: creating either can race.

    This changes the environment and the working directory, so use it in a process of its own.
    """

    def __init__(self, folder: Path, experiment: str) -> None:
        os.environ.update(ENVIRONMENT_DEFAULTS | dict(os.environ))
        from mlflow import MlflowClient

        uri = os.environ.get("MLFLOW_TRACKING_URI")
        self._is_local = not uri
        if self._is_local:
            os.chdir(folder)
            local.defer_flushes()
            if not Path(DATABASE).exists():
                local.create_database()
            local.follow_move(folder)
        self.client = MlflowClient(uri or LOCAL_URI)
        if not (found := self.client.get_experiment_by_name(experiment)):
            artifacts = _artifact_folder(uri or LOCAL_URI, folder)
            found = self.client.get_experiment(self.client.create_experiment(experiment, artifacts))
        self.experiment_id = found.experiment_id
        if local.VIEW_TAG not in found.tags:
            self.client.set_experiment_tag(
                self.experiment_id, local.VIEW_TAG, json.dumps(_VIEW_STATE)
            )
        # Asking MLflow about each of thousands of finished runs would take minutes.
        self._list = folder / f".logged-{found.experiment_id}-{found.creation_time}"
        self.listed = set(
            self._list.read_text(encoding="ascii").split() if self._list.exists() else ()
        )

    def flush(self, key: str | None) -> None:
        """See that what was logged is on the disk, and list its `key` as done."""
        if self._is_local:
            flush_to_disk(Path(DATABASE))
        if key and key not in self.listed:
            self.listed.add(key)
            with self._list.open("a", encoding="ascii") as file:
                file.write(f"{key}\n")


def _artifact_folder(uri: str, store: Path) -> str | None:
    """None leaves it to a server. Straight on a database, MLflow would choose ./mlruns."""
    scheme = uri.partition(":")[0].partition("+")[0]
    if scheme == "sqlite":
        from sqlalchemy import make_url

        store = Path(make_url(uri).database or "").resolve().parent
    return (store / ARTIFACTS).as_uri() if scheme in _DATABASES else None
