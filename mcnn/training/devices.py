"""From a device's name to a device that is known to work."""

import logging
import os
import re
import warnings
from functools import cache

import torch
import torch.nn.functional as F

from mcnn.errors import UserError
from mcnn.training.optimisers import SGD

logger = logging.getLogger(__name__)

if hasattr(os, "register_at_fork"):
    # In a forked child, torch would wait for ever for threads that the fork did not copy.
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


def resolve_device(name: str | torch.device) -> torch.device:
    """`auto` is the first GPU that works, else the CPU."""
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", str(name)):
        raise UserError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}")
    if name == "auto":
        return torch.device(next(filter(_usable, _visible_gpus()), "cpu"))
    device = torch.device(name)
    if device.type == "cuda":
        if (device.index or 0) >= (n_gpus := len(_visible_gpus())):
            raise UserError(f"device {name} is not available: torch sees {n_gpus} GPU(s); try cpu")
        if fault := find_fault(str(device)):
            raise UserError(f"device {name} cannot train ({fault}); try cpu")
    return device


def working_gpus() -> list[str]:
    return list(filter(_usable, _visible_gpus()))


@cache
def find_fault(device: str) -> str | None:
    """Why a training step fails there. torch lists GPUs for which its build has no kernels."""
    try:
        with warnings.catch_warnings(action="ignore"):
            weights = _trial_step(device)
    except Exception as error:
        return (str(error).strip() or type(error).__name__).splitlines()[0]
    # Loose, since GPUs convolve in a shorter format by default.
    if not torch.allclose(weights, _trial_step("cpu"), rtol=0.02, atol=0.02):
        return "a trial step differs from the CPU's"
    return None


def _visible_gpus() -> list[str]:
    n_gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    return [f"cuda:{index}" for index in range(n_gpus)]


@cache
def _usable(gpu: str) -> bool:
    if fault := find_fault(gpu):
        logger.warning("%s is not used, since it cannot train (%s)", gpu, fault)
    return not fault


@torch.inference_mode(False)
def _trial_step(device: str) -> torch.Tensor:
    values = torch.arange(512, dtype=torch.float32).sin().to(device)
    weights = values[:24].view(4, 2, 3).clone().requires_grad_()
    with torch.enable_grad():
        features = F.conv1d(values.view(8, 2, 32), weights).mean(dim=2)
        (gradient,) = torch.autograd.grad((features.T @ features).tanh().sum(), weights)
    with torch.no_grad():
        SGD(0.9, 0.0).start([weights])([gradient.contiguous()], values[1])
    return weights.detach().cpu()
