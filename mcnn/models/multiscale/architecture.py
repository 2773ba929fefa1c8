"""The sizes of the paper's network for a dataset, and of the plain CNN that matches it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcnn.backends.branch import Branch, LocalStage
from mcnn.data.panel import Panel
from mcnn.models.checks import as_list, check_real, check_switch, check_whole
from mcnn.models.multiscale.branches import plan_branches


@dataclass(frozen=True)
class Architecture:
    n_channels: int
    n_outputs: int
    slice_length: int
    branches: tuple[Branch, ...]
    pool_factor: int
    n_local_filters: int  # in each branch
    n_full_filters: int
    n_hidden: int
    batch_norm: bool

    @property
    def local_stage(self) -> LocalStage:
        return LocalStage(self.branches, self.slice_length, self.pool_factor)

    @property
    def n_full_taps(self) -> int:
        """2 at pooling factors 2 and 3, and 3 at 5."""
        return self.pool_factor // 2 + 1

    def as_plain_cnn(self) -> "Architecture":
        """The identity branch alone, widened to the same number of parameters."""

        def parameters_per_filter(branch: Branch) -> int:
            taps = self.n_channels * len(branch.windows) * branch.n_taps
            return taps + (2 if self.batch_norm else 1) + self.n_full_taps * self.n_full_filters

        total = self.n_local_filters * sum(map(parameters_per_filter, self.branches))
        width = round(total / parameters_per_filter(self.branches[0]))
        return replace(self, branches=self.branches[:1], n_local_filters=width)


def check_architecture(settings: Any) -> None:
    check_real("filter_ratio", settings.filter_ratio, "(0, 1)")
    check_whole("pool_factor", settings.pool_factor, 1, 32)
    check_whole("n_filters", settings.n_filters, 1, 4096)
    for rate in as_list(settings.downsampling_rates):
        check_whole("each of downsampling_rates", rate, 2)
    for ratio in as_list(settings.window_ratios):
        check_real("each of window_ratios", ratio, "(0, inf)")
    check_switch("batch_norm", settings.batch_norm)


def plan_architecture(settings: Any, panel: Panel, n_outputs: int) -> Architecture:
    """The network that the parameters of the estimator `settings` give for these series."""
    pool_factor, width = int(settings.pool_factor), int(settings.n_filters)
    slice_length, n_taps = lengths(panel, settings.slice_ratio, settings.filter_ratio, pool_factor)
    rates, ratios = as_list(settings.downsampling_rates), as_list(settings.window_ratios)
    return Architecture(
        n_channels=panel.values.shape[1],
        n_outputs=n_outputs,
        slice_length=slice_length,
        branches=plan_branches(slice_length, n_taps, pool_factor, rates, ratios),
        pool_factor=pool_factor,
        n_local_filters=width,
        n_full_filters=width,
        n_hidden=width,
        batch_norm=bool(settings.batch_norm),
    )


def lengths(
    panel: Panel, slice_ratio: float, filter_ratio: float, n_segments: int
) -> tuple[int, int]:
    """The slice's and the filters' length. The median length ignores a few odd series."""
    length = float(np.median(panel.lengths))
    n_taps = max(2, round(filter_ratio * length))
    return max(round(slice_ratio * length), n_taps + n_segments - 1), n_taps
