"""The transformation stage: which branches a slice feeds, and their sizes."""

import math
from collections.abc import Sequence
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

    def folding_matrix(self) -> torch.Tensor:
        """Maps taps on each moving average to the equivalent taps on the raw series."""
        lag = torch.arange(self.n_folded_taps) - torch.arange(self.n_taps)[:, None]
        return torch.cat([((lag >= 0) & (lag < window)) / window for window in self.windows])


def plan_branches(
    slice_length: int,
    n_taps: int,
    pool_factor: int,
    rates: Sequence[int],
    window_ratios: Sequence[float],
) -> tuple[Branch, ...]:
    """The identity, multi-scale and multi-frequency branches that leave enough to pool."""
    branches = [Branch(n_taps, rate) for rate in (1, *rates)]
    windows = [1]
    for ratio in sorted(window_ratios):
        # Short filters would round several ratios to one window.
        windows.append(max(windows[-1] + 1, round(ratio * n_taps)))
    if window_ratios:
        branches.append(Branch(n_taps, windows=tuple(windows[1:])))
    return tuple(branch for branch in branches if branch.n_outputs(slice_length) >= pool_factor)
