"""The transformation stage: which branches a slice feeds."""

from collections.abc import Sequence

from mcnn.backends.branch import Branch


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
