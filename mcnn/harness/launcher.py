"""Hand jobs to the configured Hydra launcher, sized to this machine's cores or GPUs."""

import os
from collections.abc import Sequence
from copy import deepcopy
from shutil import which

from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from joblib import cpu_count, effective_n_jobs
from omegaconf import DictConfig

from mcnn.errors import UserError
from mcnn.harness.worker import Outcome, Worker

THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


class Launcher:
    def __init__(self, config: DictConfig, devices: set[str]) -> None:
        """`devices` are those asked for by the jobs whose models take one."""
        self.config = deepcopy(config)
        self.gpu_slots: tuple[str, ...] = ()
        self.threads: int | None = None
        settings = self.config.hydra.launcher
        if settings._target_.endswith("SlurmLauncher"):
            if not which("sbatch"):
                raise UserError("the Slurm launcher needs sbatch, which is not on the PATH")
            self.threads = settings.cpus_per_task or 1  # and Slurm hands out the GPUs
            return
        n_gpus = _count_gpus(devices)
        if settings._target_.endswith("JoblibLauncher"):
            if settings.n_jobs == 0:
                raise UserError("hydra.launcher.n_jobs must not be 0")
            if settings.n_jobs == -1 and n_gpus:
                settings.n_jobs = n_gpus
            n_workers = effective_n_jobs(settings.n_jobs)
            # One job at a time, in order: batches would leave a worker idle at the end.
            settings.batch_size = "1"
            self.threads = max(1, cpu_count() // n_workers)
            if n_gpus:
                self.gpu_slots = tuple(f"cuda:{slot % n_gpus}" for slot in range(n_workers))

    def launch(self, worker: Worker, jobs: Sequence[Sequence[str]]) -> list[Outcome | None]:
        if self.threads:
            # Workers inherit these. Left alone, a user's own setting would apply to each of them.
            os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(self.threads)))
        context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks(self.config))
        launcher = Plugins.instance().instantiate_launcher(context, worker, self.config)
        return [returned.return_value for returned in launcher.launch(jobs, initial_job_idx=0)]


def _count_gpus(devices: set[str]) -> int:
    """How many GPUs the sweep may spread over. Raises `UserError` if one asked for is missing."""
    if devices <= {"cpu"}:
        return 0
    import torch  # sweeps of other models need none

    from mcnn.training.devices import resolve_device

    named = {resolve_device(device) for device in devices - {"auto", "cuda"}}
    on_gpu = [resolve_device(device).type == "cuda" for device in devices & {"auto", "cuda"}]
    if any(on_gpu):
        return torch.cuda.device_count()
    return len({device for device in named if device.type == "cuda"})
