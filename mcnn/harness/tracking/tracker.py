"""Hand finished records to MLflow without ever holding up or losing a run.

MLflow lives in a child process. Its slow import and the creation of its store then overlap with
training, and nothing that goes wrong in it can reach the run.
"""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import TracebackType
from typing import Self

from mcnn.harness.config import TrackingConfig


class Tracker:
    """A context manager that waits, on leaving, until all that was handed over is logged."""

    def __init__(self, config: TrackingConfig, warn: bool = True) -> None:
        self.problem: str | None = None
        self._warn = warn
        self._process = None
        self._sender = ThreadPoolExecutor(1)  # It waits on a full pipe, so that training does not.
        if config.enabled:
            module = "mcnn.harness.tracking.process"
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, config.store, config.experiment],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                # MLflow's own log lines quote the tracking URI, password and all.
                stderr=subprocess.DEVNULL,
                bufsize=0,
            )

    def log_record(self, folder: Path, unless_listed: bool = False) -> None:
        """`unless_listed` trusts the store's own list of what it has, and does not ask MLflow."""
        self._send("record", folder, unless_listed)

    def log_report(self, folder: Path) -> None:
        self._send("report", folder, False)

    def _send(self, kind: str, folder: Path, unless_listed: bool) -> None:
        if self._process and self._process.stdin:
            line = f"{json.dumps([kind, str(folder.absolute()), unless_listed])}\n"
            # A child that gave up makes this fail, and says why on leaving.
            self._sender.submit(self._process.stdin.write, line.encode())

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._process is None:
            return
        if error:
            self._process.kill()  # safe: logging resumes where it stopped
        try:
            self._sender.shutdown(cancel_futures=bool(error))
        except KeyboardInterrupt:
            self._process.kill()
            raise
        output, _ = self._process.communicate()
        if error or not self._process.returncode:
            return
        self.problem = output.decode().strip() or f"exit status {self._process.returncode}"
        if self._warn:
            print(
                f"warning: MLflow logging failed ({self.problem}). "
                "The records are safe, and `mcnn log` can send them later.",
                file=sys.stderr,
            )
