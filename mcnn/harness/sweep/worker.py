"""One job of a sweep, as a Hydra launcher calls it, perhaps on another machine."""

import hashlib
import os
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from itertools import cycle
from pathlib import Path
from threading import Thread
from typing import Any

from filelock import FileLock, Timeout
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from mcnn.files import read_json, write_json, write_text
from mcnn.harness.config import run_config
from mcnn.harness.loading import load_data
from mcnn.harness.messages import describe_error
from mcnn.harness.models import device_for
from mcnn.harness.run import Run


@dataclass(frozen=True)
class Outcome:
    """How a job ended: with a record's folder or with an error."""

    folder: str | None = None
    error: str | None = None


@dataclass(frozen=True)
class Noticeboard:
    """Files through which jobs tell the sweep how they are doing. They work across machines."""

    folder: Path

    def path(self, job: Sequence[str], kind: str) -> Path:
        return self.folder / f"{hashlib.sha256(repr(list(job)).encode()).hexdigest()[:16]}.{kind}"

    def has_started(self, job: Sequence[str]) -> bool:
        return self.path(job, "started").exists()

    def outcome(self, job: Sequence[str]) -> Outcome | None:
        path = self.path(job, "ended")
        return Outcome(**read_json(path)) if path.exists() else None


@dataclass(frozen=True)
class Worker:
    """The task function. Returns None for a job that another sweep holds, unless told to wait."""

    board: Noticeboard
    config_dir: str | None
    model_files: dict[str, dict[str, Any]]
    slots: tuple[str, ...]  # a GPU for each run that may be on one at a time
    wait: bool
    sweep_pid: int = field(default_factory=os.getpid)

    def __call__(self, composed: DictConfig) -> Outcome | None:
        if os.getppid() == self.sweep_pid:
            _exit_with_parent(self.sweep_pid)
        hydra = HydraConfig.get()
        job = list(hydra.overrides.task)
        try:
            self.board.path(job, "started").touch()
            name = hydra.runtime.choices["model"]
            config = run_config(composed, name, self.model_files[name], self.config_dir)
            config.verbose = False  # the sweep draws the only bar
            trial, facts = load_data(config)
            run = Run(config, facts)
            with self._device(device_for(run.estimator, config.device)) as device:
                run.complete(trial, device, self.wait)
            outcome = Outcome(folder=str(run.folder))
        except Timeout:
            self.board.path(job, "started").unlink(missing_ok=True)
            return None
        except Exception as error:
            outcome = Outcome(error=describe_error(error))
            with suppress(OSError):
                write_text(self.board.path(job, "log"), f"{job}\n{traceback.format_exc()}")
        # On a full disk the outcome still arrives, later, as the launcher's return value.
        with suppress(OSError):
            write_json(self.board.path(job, "ended"), asdict(outcome))
        return outcome

    @contextmanager
    def _device(self, requested: str) -> Iterator[str]:
        """Wait for a free GPU. One does the work of dozens of cores, so a core is no stand-in."""
        if not self.slots or requested not in ("auto", "cuda"):
            yield requested
            return
        for slot, device in cycle(enumerate(self.slots)):
            try:
                held = FileLock(self.board.folder / f"slot{slot}.lock", timeout=0).acquire()
            except Timeout:
                time.sleep(0.01)
                continue
            with held:
                yield device
            return


@cache
def _exit_with_parent(pid: int) -> None:
    """If the sweep is killed outright, its joblib workers would train on unseen."""

    def watch() -> None:
        while os.getppid() == pid:
            time.sleep(0.5)
        os._exit(1)

    Thread(target=watch, daemon=True).start()
