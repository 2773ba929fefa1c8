"""Working on a GPU so that one seed gives one result, whatever else is under way."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from threading import RLock
from typing import Any, cast

import torch

# torch's switches and its generators belong to the whole process.
_TURN = RLock()


@contextmanager
def repeatable(device: torch.device, training: bool = False) -> Iterator[None]:
    """Fix the switches that a result depends on, and put them back afterwards.

    Products are in full float32. So are cuDNN's convolutions, except in `training`.
    """
    if device.type != "cuda":
        yield
        return
    cudnn = torch.backends.cudnn
    switches = [(cudnn, "deterministic", True), (cudnn, "benchmark", False)]
    with _TURN, torch.cuda.device(device), ExitStack() as undo:
        for owner, name, value in (*switches, *_precisions(training)):
            if (before := getattr(owner, name)) != value:
                undo.callback(setattr, owner, name, before)
                setattr(owner, name, value)
        yield


def _precisions(convolves_in_tf32: bool) -> list[tuple[Any, str, Any]]:
    matmul, cudnn = torch.backends.cuda.matmul, cast(Any, torch.backends.cudnn)
    with suppress(AttributeError):
        # Since torch 2.9, reading the older switches raises if a user has set these.
        precision = "tf32" if convolves_in_tf32 else "ieee"
        layers = [(layer, "fp32_precision", precision) for layer in (cudnn.conv, cudnn.rnn)]
        return [(matmul, "fp32_precision", "ieee"), *layers]
    return [(matmul, "allow_tf32", False), (cudnn, "allow_tf32", convolves_in_tf32)]


class Lane:
    """A stream and a random state, for one of several trainings that share a GPU."""

    def __init__(self, device: torch.device, index: int) -> None:
        self._device, self.stream = device, _stream(device, index)
        self.stream.wait_stream(torch.cuda.current_stream(device))
        self._random = torch.Generator(device)

    def seed(self, seed: int) -> None:
        self._random.manual_seed(seed)

    @contextmanager
    def turn(self) -> Iterator[None]:
        with repeatable(self._device, training=True), torch.cuda.stream(self.stream):
            generator = torch.cuda.default_generators[torch.cuda.current_device()]
            outer = generator.graphsafe_get_state()
            generator.graphsafe_set_state(self._random)
            try:
                yield
            finally:
                self._random = generator.graphsafe_get_state()
                generator.graphsafe_set_state(outer)


def is_out_of_memory(error: BaseException) -> bool:
    """The driver and cuBLAS say so in words of their own."""
    signs = "out of memory", "ALLOC_FAILED"
    return isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)


@cache
def _stream(device: torch.device, index: int) -> Any:
    """Kept, since torch reuses freed memory only on the stream that took it."""
    return torch.cuda.Stream(device)
