"""From a device's name to the device."""

import re

import torch

from mcnn.errors import UserError


def resolve_device(name: str | torch.device) -> torch.device:
    """`auto` is the first GPU if there is one, else the CPU."""
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", str(name)):
        raise UserError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}")
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= (n_gpus := torch.cuda.device_count()):
        raise UserError(f"device {name} is not available: torch sees {n_gpus} GPU(s); try cpu")
    return device
