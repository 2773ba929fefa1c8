"""What a backend gives. Every tensor's first axis is the member: one of several networks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, NamedTuple, Protocol

from torch import Tensor

from mcnn.backends.branch import LocalStage

# A layer's output: (member, row, position, feature), held in whatever way suits the backend.
Features = Any
# A network, as calls to a backend's operations on (member, case, channel, time) series.
Stages = Callable[["Backend", Tensor], Any]

_HOMES = {
    "reference": "mcnn.backends.reference",
    "cpu": "mcnn.backends.cpu.backend",
    "cuda": "mcnn.backends.cuda.backend",
}


class Descent(NamedTuple):
    """Nesterov's SGD on cross-entropy or, with no `label_smoothing`, on Huber's loss."""

    label_smoothing: float | None
    momentum: float
    weight_decay: float
    max_gradient_norm: float | None


class Steps(Protocol):
    """Training, a burst of batches at a time. Each argument's first axis is the step."""

    loss: Tensor  # summed over the steps and members, until the caller zeroes it
    max_burst: int

    def take(self, slices: Tensor, targets: Tensor, rates: Tensor) -> None:
        """Update the weights on each batch in turn."""

    def settle(self, slices: Tensor) -> None:
        """Update only the running statistics."""


class Backend(ABC):
    """One pass through a network."""

    @abstractmethod
    def convolve_pool(self, series: Tensor, banks: Sequence[Tensor], stage: LocalStage) -> Features:
        """Each filter's largest response in each segment of every slice.

        Each branch's bank is (member, filter, channel, window * tap). A row of the result is a
        (case, slice), and a position is a segment. Only the banks get gradients, and only if each
        series is a single slice.
        """

    @abstractmethod
    def activate(
        self, features: Features, affine: Tensor, running: Tensor | None, training: bool
    ) -> Features:
        """Batch normalisation, then ReLU. Members share no statistics.

        For each feature, `affine` is (scale, shift) and `running` is (mean, variance), which
        training updates. With no `running`, `affine` is only a bias.
        """

    @abstractmethod
    def convolve_max(self, features: Features, weight: Tensor) -> Features:
        """Convolve with (member, tap, out, in), and keep the maximum over the positions.

        A fully connected layer is the case of one tap on one position.
        """

    @abstractmethod
    def finish(self, features: Features, bias: Tensor | None = None) -> Any:
        """The result of the pass, plus any (member, feature, 1) `bias`."""

    @classmethod
    @abstractmethod
    def run(cls, stages: Stages, series: Tensor, parameters: Sequence[Tensor]) -> Tensor:
        """The result of `stages`, which autograd can differentiate by its `parameters`."""

    @classmethod
    @abstractmethod
    def values_kept(cls, stage: LocalStage, n_filters: int, n_channels: int, n_slices: int) -> int:
        """About how many values one member holds while it reads `n_slices` of one series."""

    @classmethod
    def steps(
        cls, stages: Stages, parameters: Sequence[Tensor], descent: Descent, cuda_graphs: bool
    ) -> Steps | None:
        """A faster way than autograd to train `stages`, if this backend has one."""
        return None

    @classmethod
    def accepts(cls, tensor: Tensor) -> bool:
        return True


def load_backend(name: str, tensor: Tensor | None = None) -> type[Backend]:
    """The backend of that name, or the reference if it has no kernels for `tensor`."""
    backend = import_module(_HOMES[name]).BACKEND
    if tensor is None or backend.accepts(tensor):
        return backend
    return load_backend("reference")
