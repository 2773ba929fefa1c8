"""What MCNN+'s classifier and regressor share: how they read series, and the banks."""

from typing import Any, ClassVar

import numpy as np
import torch
from sklearn.utils import gen_batches

from mcnn.backends.cpu.kernels.banks import N_TAPS
from mcnn.data.panel import Panel, resize, spread_windows
from mcnn.data.splits.dealing import even_folds
from mcnn.models.base import SeriesEstimator
from mcnn.models.plus import recipe
from mcnn.models.plus.ridge import Cases
from mcnn.models.plus.stacking import Stack, fit_wide
from mcnn.models.plus.views import PADDED, RESIZED, Readings, cut_windows, pad
from mcnn.models.plus.wide import WideModel

_WINDOWS_PER_BATCH = 1024


class PlusEstimator(SeriesEstimator):
    recipe_version: ClassVar[int] = recipe.VERSION
    wide_: WideModel

    @property
    def trains_networks(self) -> bool:
        """Nothing else of MCNN+ runs on a GPU."""
        return bool(getattr(self, "n_networks", 0))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "wide_")

    def _outputs(self, panel: Panel) -> np.ndarray:
        """For unscaled series that are no longer than a window."""
        raise NotImplementedError

    def _folds(self, targets: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
        if groups is None:
            return np.zeros(len(targets), int)
        return even_folds(targets, groups, recipe.N_FOLDS, self.seed_)

    def _fit_banks(
        self, panel: Panel, cases: Cases, can_judge: np.ndarray, rng: np.random.Generator
    ) -> tuple[Readings, Stack]:
        # Both ignore a few odd series.
        self.length_ = max(N_TAPS, int(np.median(panel.lengths)))
        longest = min(panel.lengths.max(), 2 * np.quantile(panel.lengths, 0.95))
        self.window_: int | None = int(longest)
        readings = self._read(panel)
        stack = fit_wide(readings, cases, can_judge, rng, self.verbose)
        self.head_weights_ = stack.head_weights
        return readings, stack

    def _read(self, panel: Panel) -> Readings:
        readings = {RESIZED: resize(panel, self.length_)}
        if self.window_ and self.n_timepoints_ is None:
            readings[PADDED] = pad(panel, max(N_TAPS, self.window_))
        return readings

    def _mean_over_windows(self, X: Any) -> np.ndarray:
        """Each window of a long recording is scaled as a training series was."""
        panel, window = self._unscaled_input(X), self.window_
        if window is None or panel.lengths.max() <= window:
            return self._outputs(panel)
        cases, starts, firsts = spread_windows(panel.lengths, window, recipe.WINDOWS_PER_LENGTH)
        parts = [
            self._outputs(cut_windows(panel, window, cases[batch], starts[batch]))
            for batch in gen_batches(len(cases), _WINDOWS_PER_BATCH)
        ]
        return np.add.reduceat(np.concatenate(parts), firsts) / np.bincount(cases)[:, None]

    def _export_banks(self) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
        arrays, parts = self.wide_.to_arrays()
        return {name: torch.tensor(array) for name, array in arrays.items()}, {"parts": parts}

    def _import_banks(
        self, tensors: dict[str, torch.Tensor], layout: dict[str, Any], n_outputs: int
    ) -> Readings:
        """Returns an example of what the model reads."""
        arrays = {name: value.numpy() for name, value in tensors.items()}
        self.wide_ = WideModel.from_arrays(arrays, layout["parts"])
        example = self._read(Panel(np.zeros((1, self.n_channels_, 1), np.float32), np.ones(1, int)))
        self.wide_.check(example, n_outputs)
        return example
