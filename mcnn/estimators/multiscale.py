"""The settings of the paper's architecture, shared by its classifiers and its regressor."""

from collections.abc import Sequence
from dataclasses import dataclass

from mcnn.data.preprocessing import Panel
from mcnn.estimators.checks import as_list, check_real, check_switch, check_whole
from mcnn.estimators.slicing import SlicingEstimator
from mcnn.nn.branches import plan_branches
from mcnn.nn.network import Architecture, MultiScaleNetwork


@dataclass(repr=False, eq=False, kw_only=True)
class MultiScaleEstimator(SlicingEstimator):
    filter_ratio: float = 0.1
    pool_factor: int = 3
    n_filters: int = 256
    downsampling_rates: Sequence[int] = (2, 3, 4)
    window_ratios: Sequence[float] = (0.1, 0.2, 0.4)
    batch_norm: bool = True

    _network_class = MultiScaleNetwork

    def _check_settings(self) -> None:
        super()._check_settings()
        check_real("filter_ratio", self.filter_ratio, "(0, 1)")
        check_whole("pool_factor", self.pool_factor, 1, 32)
        check_whole("n_filters", self.n_filters, 1, 4096)
        for rate in as_list(self.downsampling_rates):
            check_whole("each of downsampling_rates", rate, 2)
        for ratio in as_list(self.window_ratios):
            check_real("each of window_ratios", ratio, "(0, inf)")
        check_switch("batch_norm", self.batch_norm)

    def _architecture(self, panel: Panel, n_outputs: int) -> Architecture:
        pool_factor, width = int(self.pool_factor), int(self.n_filters)
        slice_length, n_taps = self._lengths(panel, self.filter_ratio, pool_factor)
        rates, ratios = as_list(self.downsampling_rates), as_list(self.window_ratios)
        return Architecture(
            n_channels=panel.values.shape[1],
            n_outputs=n_outputs,
            slice_length=slice_length,
            branches=plan_branches(slice_length, n_taps, pool_factor, rates, ratios),
            pool_factor=pool_factor,
            n_local_filters=width,
            n_full_filters=width,
            n_hidden=width,
            batch_norm=bool(self.batch_norm),
        )
