"""Working on a GPU so that one seed gives one result, whatever else is under way."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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
    with _TURN, torch.cuda.device(device), fixed_switches(convolves_in_tf32=training):
        yield


@contextmanager
def fixed_switches(convolves_in_tf32: bool) -> Iterator[None]:
    matmul, cudnn = torch.backends.cuda.matmul, cast(Any, torch.backends.cudnn)
    with ExitStack() as undo:

        def switch(owner: Any, name: str, value: Any) -> None:
            if (before := getattr(owner, name)) != value:
                undo.callback(setattr, owner, name, before)
                setattr(owner, name, value)

        switch(cudnn, "deterministic", True)
        switch(cudnn, "benchmark", False)
        # torch has older and newer switches for TF32, and raises where the two kinds disagree.
        # The older ones can be read unless the user has set the newer.
        try:
            if matmul.allow_tf32:
                undo.callback(
                    torch.set_float32_matmul_precision, torch.get_float32_matmul_precision()
                )
                torch.set_float32_matmul_precision("highest")
        except RuntimeError:
            switch(matmul, "fp32_precision", "ieee")
        try:
            switch(cudnn, "allow_tf32", convolves_in_tf32)
        except RuntimeError:
            for layer in (cudnn.conv, cudnn.rnn):
                switch(layer, "fp32_precision", "tf32" if convolves_in_tf32 else "ieee")
        yield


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
