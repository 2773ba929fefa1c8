"""The geometry of the local convolution stage, on which all backends agree."""

import math
from typing import NamedTuple

import torch


class Branch(NamedTuple):
    """A view of the slice: every `rate`-th point, smoothed by each of `windows` as channels."""

    n_taps: int
    rate: int = 1
    windows: tuple[int, ...] = (1,)

    @property
    def name(self) -> str:
        if self.windows != (1,):
            return "moving averages"
        return "identity" if self.rate == 1 else f"down-sampled by {self.rate}"

    @property
    def n_folded_taps(self) -> int:
        """The filter length once the moving averages are folded in."""
        return self.n_taps + max(self.windows) - 1

    def n_outputs(self, slice_length: int) -> int:
        return math.ceil(slice_length / self.rate) - self.n_folded_taps + 1

    def segments(self, slice_length: int, pool_factor: int) -> tuple[int, int]:
        """The stride and width of `pool_factor` equal segments that cover every output."""
        stride, spare = divmod(self.n_outputs(slice_length), pool_factor)
        return stride, stride + spare


class LocalStage(NamedTuple):
    branches: tuple[Branch, ...]
    slice_length: int
    pool_factor: int


def fold_averages(filters: torch.Tensor, branch: Branch) -> torch.Tensor:
    """Filters on the raw series that equal `filters`, whose last axis is (window, tap)."""
    if branch.windows == (1,):
        return filters
    # A moving sum is a difference of running sums, which costs the same for any window.
    steps = filters.new_zeros(*filters.shape[:-1], branch.n_folded_taps + 1)
    for window, taps in zip(branch.windows, filters.split(branch.n_taps, dim=-1), strict=True):
        steps[..., : branch.n_taps] += taps / window
        steps[..., window : window + branch.n_taps] -= taps / window
    return steps[..., :-1].cumsum(dim=-1)
