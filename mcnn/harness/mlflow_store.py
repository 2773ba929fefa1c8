"""Where MLflow keeps its runs: the user's server, or a local SQLite store."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from mcnn.errors import UserError

DATABASE = "mlflow.db"
# Relative, and used from inside the store's folder, since a URL would mangle "?" and "%" in a path.
LOCAL_URI = f"sqlite:///{DATABASE}"
ENVIRONMENT_DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    # MLflow's own defaults would retry a dead server for minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
    # Its background job workers serve features that we do not use.
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}


def connect(store: Path, experiment: str) -> tuple[Any, str]:
    """An MLflow client and the experiment's id. Hold the store's lock: creating either can race.

    This changes the environment and the working directory, so call it in a process of its own.
    """
    os.environ.update(ENVIRONMENT_DEFAULTS | dict(os.environ))
    from mlflow import MlflowClient

    uri = os.environ.get("MLFLOW_TRACKING_URI")
    artifacts = None
    if not uri:
        os.chdir(store)
        if not Path(DATABASE).exists():
            _create_database(MlflowClient)
        uri, artifacts = LOCAL_URI, (store / "artifacts").as_uri()
    client = MlflowClient(uri)
    found = client.get_experiment_by_name(experiment)
    return client, found.experiment_id if found else client.create_experiment(experiment, artifacts)


def _create_database(client_class: type) -> None:
    # Under another name first: MLflow cannot open a database whose migrations were cut short.
    for leftover in Path().glob("new.db*"):
        leftover.unlink()
    client_class("sqlite:///new.db").search_experiments()
    Path("new.db").replace(DATABASE)


def serve_ui(store: Path, port: int) -> int:
    """Serve the local store on loopback until interrupted."""
    if not (store / DATABASE).is_file():
        raise UserError(f"there is no MLflow store in {store}; `mcnn run` or `mcnn log` makes one")
    print(f"MLflow is starting at http://127.0.0.1:{port} (Ctrl-C stops it)", flush=True)
    options = ["--backend-store-uri", LOCAL_URI, "--host", "127.0.0.1", "--port", str(port)]
    command = [sys.executable, "-m", "mlflow", "server", *options, "--workers", "1"]
    return subprocess.call(command, cwd=store, env=ENVIRONMENT_DEFAULTS | dict(os.environ))
