"""Hand jobs to the configured Hydra launcher, sized to this machine's cores or GPUs."""

import os
from collections.abc import Sequence
from copy import deepcopy
from itertools import cycle, islice
from shutil import which

from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from joblib import cpu_count, effective_n_jobs
from omegaconf import DictConfig

from mcnn.errors import UserError
from mcnn.harness.sweep.arrays import launch_arrays
from mcnn.harness.sweep.worker import Outcome, Worker

THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


class Launcher:
    def __init__(self, config: DictConfig, devices: set[str]) -> None:
        """`devices` are those that the jobs ask for."""
        self.config = deepcopy(config)
        self.slots: tuple[str, ...] = ()
        self.threads: int | None = None
        settings = self.config.hydra.launcher
        if settings._target_.endswith("SlurmLauncher"):
            if not which("sbatch"):
                raise UserError("the Slurm launcher needs sbatch, which is not on the PATH")
            self.threads = settings.cpus_per_task or 1  # and Slurm hands out the GPUs
            return
        gpus = _find_gpus(devices)
        if settings._target_.endswith("JoblibLauncher"):
            if settings.n_jobs == 0:
                raise UserError("hydra.launcher.n_jobs must not be 0")
            n_slots = len(gpus) if settings.n_jobs == -1 else effective_n_jobs(settings.n_jobs)
            self.slots = tuple(islice(cycle(gpus), n_slots))
            if settings.n_jobs == -1 and gpus:
                settings.n_jobs = max(len(gpus), cpu_count() if "cpu" in devices else 0)
            n_workers = effective_n_jobs(settings.n_jobs)
            # One job at a time, in order: batches would leave a worker idle at the end.
            settings.batch_size = "1"
            self.threads = max(1, cpu_count() // n_workers)

    def launch(self, worker: Worker, jobs: Sequence[Sequence[str]]) -> list[Outcome | None]:
        if self.threads:
            # Workers inherit these. Left alone, a user's own setting would apply to each of them.
            os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(self.threads)))
        context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks(self.config))
        launcher = Plugins.instance().instantiate_launcher(context, worker, self.config)
        if "submitit" in self.config.hydra.launcher._target_:
            return launch_arrays(launcher, jobs)
        return [returned.return_value for returned in launcher.launch(jobs, initial_job_idx=0)]


def _find_gpus(devices: set[str]) -> list[str]:
    """The GPUs that the sweep may spread over. Raises `UserError` if one asked for cannot train."""
    if devices <= {"cpu"}:
        return []
    from mcnn.training.devices import resolve_device, working_gpus  # other models need no torch

    resolved = {str(resolve_device(device)) for device in devices}
    return working_gpus() if devices & {"auto", "cuda"} else sorted(resolved - {"cpu"})
