"""Serve the MLflow UI of a local store on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from threading import Thread

from mcnn.errors import UserError
from mcnn.harness.tracking import local
from mcnn.harness.tracking.local import DATABASE, LOCAL_URI
from mcnn.harness.tracking.store import ENVIRONMENT_DEFAULTS, VIEW

LOOPBACK = "127.0.0.1"


def serve_ui(store: Path, port: int) -> int:
    """Until interrupted or killed."""
    if not (store / DATABASE).is_file():
        raise UserError(f"there is no MLflow store in {store}; `mcnn run` or `mcnn log` makes one")
    try:
        socket.create_server((LOOPBACK, port)).close()
    except (OSError, OverflowError) as error:
        raise UserError(f"cannot use port {port} ({error}); choose another with --port") from error
    local.follow_move(store)
    experiment, has_view = local.latest_experiment(store)
    # The front page is about language models and shows no runs.
    address = (
        f"http://{LOOPBACK}:{port}/#/experiments/{experiment}/runs?workflowType=machine_learning"
    )
    address += f"&viewStateShareKey={VIEW}" * has_view
    options = ["--backend-store-uri", LOCAL_URI, "--host", LOOPBACK, "--port", str(port)]
    options += ["--workers", "1", "--uvicorn-opts", "--log-level critical"]
    print("Starting MLflow...", file=sys.stderr, flush=True)
    # A keeper stands between. Its input closes however this process ends, even by SIGKILL.
    command = [
        sys.executable,
        "-P",
        "-m",
        __name__,
        sys.executable,
        "-m",
        "mlflow",
        "server",
        *options,
    ]
    environment = ENVIRONMENT_DEFAULTS | {"PYTHONWARNINGS": "ignore"} | dict(os.environ)
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, cwd=store, env=environment, start_new_session=True
        ) as keeper:
            while not _answers(port):
                if keeper.poll() is not None:
                    raise UserError("MLflow's server stopped before it answered")
                time.sleep(0.2)
            print(f"MLflow is at {address} (Ctrl-C stops it)", flush=True)
            return keeper.wait()
    finally:
        signal.signal(signal.SIGTERM, previous)


def _answers(port: int) -> bool:
    connection = HTTPConnection(LOOPBACK, port, timeout=2)
    with suppress(OSError), closing(connection):
        connection.request("GET", "/health")
        return connection.getresponse().status == HTTPStatus.OK
    return False


def _keep(command: list[str]) -> None:
    """Run `command` until standard input closes, then end it and all that it started."""
    server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)

    def stop() -> None:
        os.read(sys.stdin.fileno(), 1)
        if os.name == "posix":
            os.killpg(0, signal.SIGTERM)
        server.terminate()

    Thread(target=stop, daemon=True).start()
    sys.exit(server.wait())


if __name__ == "__main__":
    _keep(sys.argv[1:])
