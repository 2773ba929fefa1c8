"""Whether a CUDA graph would do what a module does.

A graph repeats the device's work and runs no Python. So a step may be replayed only if it changes
nothing that Python can see, makes the same calls every time, and never waits for the device.
"""

import inspect
import io
import pickle
import random
import sys
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

# The first step may fill caches, so it is not judged.
_N_JUDGED_STEPS = 3
_LIBRARIES = {"torch", "numpy", *sys.stdlib_module_names}


class Audit:
    """Watches a module's first steps. Once it `is_over`, `fault` says what a graph would miss."""

    def __init__(self, module: torch.nn.Module, device: torch.device) -> None:
        self.fault: str | None = None
        self._module, self._device = module, device
        self._traces: list[list[Any]] = []
        self._n_steps = 0
        # What is known by its identity must stay alive, as must all that a graph will read.
        self._kept: list[Any] = []

    @property
    def is_over(self) -> bool:
        return bool(self.fault) or self._n_steps > _N_JUDGED_STEPS

    def watch(self, step: Callable[[], None]) -> None:
        """Take the step."""
        self._n_steps += 1
        if self._n_steps == 1:
            step()
            return
        before = self._python_state()
        with _waits(self._device) as waits, _Trace(self._device) as trace:
            step()
        self._traces.append(trace.calls)
        if waits:
            self.fault = "it waits for values from the GPU, or sends it new ones"
        elif before is None:
            self.fault = "it holds an object whose changes cannot be seen"
        elif before != self._python_state():
            self.fault = "it counts, stores or draws something in Python"
        elif trace.calls != self._traces[0]:
            self.fault = "its steps differ from one another"

    def _python_state(self) -> bytes | None:
        generators = random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()
        file = io.BytesIO()
        try:
            _Snapshot(file, self._device, self._kept).dump((self._module, generators))
        except Exception:
            return None
        return file.getvalue()


class _Snapshot(pickle.Pickler):
    """Writes all that an object can reach, through its code too. Nothing ever reads it back."""

    def __init__(self, file: io.BytesIO, device: torch.device, kept: list[Any]) -> None:
        super().__init__(file)
        self._device, self._kept = device, kept

    def persistent_id(self, value: Any) -> str | None:
        is_code = inspect.isfunction(value) or inspect.isclass(value)
        is_library = is_code and str(value.__module__).partition(".")[0] in _LIBRARIES
        if not (is_library or isinstance(value, torch.Tensor | ModuleType | weakref.ref)):
            return None
        self._kept.append(value)
        return f"{id(value)} {_described(value, self._device) if torch.is_tensor(value) else ''}"

    def reducer_override(self, value: Any) -> Any:
        parts: list[Any]
        if inspect.isfunction(value):
            names = inspect.getclosurevars(value)
            parts = [dict(names.nonlocals), dict(names.globals), value.__defaults__, vars(value)]
        elif inspect.isclass(value):
            members = (getattr(each, "__func__", each) for each in vars(value).values())
            parts = [*value.__bases__, *filter(_is_code_or_data, members)]
        elif isinstance(value, torch.nn.Module):
            parts = [type(value), vars(value)]
        else:
            return NotImplemented
        return list, (), None, iter(parts)


def _is_code_or_data(member: Any) -> bool:
    is_descriptor = hasattr(type(member), "__get__") or type(member).__module__ == "_abc"
    return inspect.isfunction(member) or not is_descriptor


class _Trace(TorchFunctionMode):
    """Lists the calls to torch, with all of their arguments that a graph would freeze."""

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self._device = device
        self.calls: list[Any] = []

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        given = [_described(leaf, self._device) for leaf in tree_leaves((args, kwargs))]
        self.calls.append((getattr(function, "__name__", None), given))
        return function(*args, **kwargs or {})


def _described(value: Any, device: torch.device) -> str:
    if torch.is_tensor(value):
        return str(value.shape if value.device.type == device.type else hash(str(value.tolist())))
    if isinstance(value, np.ndarray):
        return str(hash(value.tobytes()))
    return repr(value) if isinstance(value, int | float | str | slice | np.generic) else ""


@contextmanager
def _waits(device: torch.device) -> Iterator[list[Any]]:
    """Afterwards, the list holds an entry for each time that the host waited for the device."""
    waits: list[Any] = []
    if device.type != "cuda":
        yield waits
        return
    mode = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(record=True, action="always") as caught:
        torch.cuda.set_sync_debug_mode("warn")
        try:
            yield waits
        finally:
            torch.cuda.set_sync_debug_mode(mode)
    waits += [each for each in caught if "called a synchronizing" in str(each.message)]
