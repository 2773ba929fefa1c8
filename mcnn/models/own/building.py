"""Build a user's network, check that it is a classifier, and find it again for a saved model."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from importlib import import_module
from inspect import signature
from threading import RLock
from typing import Any

import numpy as np
import torch

from mcnn.errors import UserError, first_line

_GLOBAL_STATE = RLock()


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Initial weights and dropout draw from torch's global state, so it is borrowed."""
    gpus = [device] if device.type == "cuda" else []
    with _GLOBAL_STATE, torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


def build_network(
    builder: Any, arguments: dict[str, Any], sizes: dict[str, int]
) -> torch.nn.Module:
    """`builder` gets `arguments`, and those of `sizes` that it names."""
    name = name_of(builder)
    accepted = signature(builder).parameters
    try:
        network = builder(
            **{key: sizes[key] for key in sizes if key in accepted} | deepcopy(arguments)
        )
    except Exception as error:
        raise UserError(f"cannot build {name}: {first_line(error)}") from error
    if not isinstance(network, torch.nn.Module):
        raise UserError(f"{name} must build a torch.nn.Module, not a {type(network).__name__}")
    network = network.float().cpu().eval()
    outputs = probe(network, sizes)  # This also gives lazy layers their weights.
    if (outputs >= 0).all() and torch.allclose(outputs.sum(dim=1), torch.ones(len(outputs))):
        raise UserError(f"{name} returns probabilities; it must return logits, so drop its softmax")
    if not any(parameter.requires_grad for parameter in network.parameters()):
        raise UserError(f"{name} has no parameters to train")
    return network


@torch.no_grad()
def probe(network: torch.nn.Module, sizes: dict[str, int]) -> torch.Tensor:
    """The logits for a fixed batch, whose size no other axis has."""
    n_cases = next(size for size in range(2, 7) if size not in sizes.values())
    shape = (n_cases, sizes["n_channels"], sizes["n_timepoints"])
    batch = torch.arange(torch.Size(shape).numel(), dtype=torch.float64).mul(0.7).sin().float()
    name, given = type(network).__name__, f"(batch, channel, time) = {shape}"
    try:
        outputs = network(batch.view(shape))
    except Exception as error:
        raise UserError(f"{name} fails on input of shape {given}: {first_line(error)}") from error
    expected = (n_cases, sizes["n_classes"])
    found = tuple(outputs.shape) if torch.is_tensor(outputs) else f"a {type(outputs).__name__}"
    if found != expected:
        raise UserError(
            f"{name} must map {given} to logits of shape (batch, n_classes) = {expected}, "
            f"but returned {found}"
        )
    return outputs


def name_of(builder: Any) -> str:
    builder = builder.func if isinstance(builder, partial) else builder
    return getattr(builder, "__name__", type(builder).__name__)


def address_of(builder: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    """How a saved model names its network. "arguments" is None if JSON cannot hold them."""
    if isinstance(builder, partial) and not builder.args:
        builder, arguments = builder.func, builder.keywords | arguments
    try:
        arguments = json.loads(json.dumps(arguments, default=np.generic.item))
    except (TypeError, ValueError):
        return {"module": None, "name": name_of(builder), "arguments": None}
    module = builder.__module__ if _is_module_class(builder) else None
    name = getattr(builder, "__qualname__", name_of(builder))
    return {"module": module, "name": name, "arguments": arguments}


def find_class(address: dict[str, Any]) -> type:
    """Only a module's class is ever called, so that a file cannot name any function to run."""
    module, name = address["module"], address["name"]
    advice = "pass it as mcnn.load_model(path, network=...)"
    if not module or "<locals>" in name:
        raise UserError(f"this model's network, {name}, cannot be found by name; {advice}")
    try:
        # Importing a package's __main__ would run it.
        found: Any = sys.modules[module] if "__main__" in module else import_module(module)
        for part in name.split("."):
            found = getattr(found, part)
    except (ImportError, AttributeError, KeyError):
        raise UserError(
            f"this model needs the class {name} from the module {module}; give its folder as "
            f"--config-dir, put it on PYTHONPATH, or {advice}"
        ) from None
    if not _is_module_class(found):
        raise UserError(f"{module}.{name} is not a torch.nn.Module")
    return found


def _is_module_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, torch.nn.Module)
