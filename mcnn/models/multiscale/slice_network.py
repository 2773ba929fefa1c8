"""What MCNN and learned shapelets share: they begin with the local convolution stage."""

from collections.abc import Sequence

import torch
from torch import Tensor

from mcnn.backends.branch import Branch
from mcnn.backends.interface import Backend, load_backend
from mcnn.models.multiscale.architecture import Architecture
from mcnn.training.members import SliceStack


class SliceNetwork(SliceStack):
    architecture: Architecture
    backend = "cpu"

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.slice_length, self.branches = architecture.slice_length, architecture.branches

    def filters(self) -> list[Tensor]:
        """Each branch's filters on the raw series, as (member, filter, channel, tap)."""
        raise NotImplementedError

    def respond(self, series: Tensor, filters: Tensor, branch: Branch) -> tuple[str, Tensor]:
        """A branch's name, and one member's (case, filter, position) responses before pooling."""
        return branch.name, torch.conv1d(series, filters, dilation=branch.rate)

    def convolve_pool(self, series: Tensor, banks: Sequence[Tensor]) -> Tensor:
        """The local stage alone, as (member, case * slice, segment, filter)."""

        def stages(backend: Backend, series: Tensor) -> Tensor:
            pooled = backend.convolve_pool(series, banks, self.architecture.local_stage)
            return backend.finish(pooled)

        return self._backend().run(stages, series, banks)

    def values_kept(self, n_slices: int) -> int:
        shape = self.architecture
        sizes = shape.n_local_filters, shape.n_channels, n_slices
        return self._backend().values_kept(shape.local_stage, *sizes)

    def _backend(self) -> type[Backend]:
        return load_backend(self.backend, next(self.parameters()))
