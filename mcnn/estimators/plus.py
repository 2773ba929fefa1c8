"""MCNN+ as a classifier."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import torch
from tqdm import tqdm

from mcnn.estimators.base import SeriesClassifierMixin, SeriesEstimator
from mcnn.estimators.checks import check_real, check_whole
from mcnn.estimators.slicing import MAX_STEPS
from mcnn.plus.deep import average_networks, default_steps, make_trainer
from mcnn.plus.kernels import N_TAPS
from mcnn.plus.network import PyramidNetwork
from mcnn.plus.views import VIEWS, resize
from mcnn.plus.wide import WideModel, fit_wide
from mcnn.training.devices import resolve_device
from mcnn.training.scheduling import train_all

_MAX_NETWORKS = 100


@dataclass(repr=False, eq=False, kw_only=True)
class MCNNPlusClassifier(SeriesClassifierMixin, SeriesEstimator):
    """Fixed multi-scale filter banks with stacked ridge heads, mixed with small deep networks.

    It needs no search. docs/mcnn-plus.md describes the model.

    Parameters
    ----------
    n_networks : how many networks to train and average. With 0, the banks predict alone.
    network_weight : the networks' share of the probabilities.
    max_steps : training steps for each network. None grows with the number of training series.
    z_normalise : scale each series on its own. Turn it off where the level matters.
    device : where the networks run: "auto", "cpu", "cuda" or "cuda:N". The banks use the CPU.

    Attributes
    ----------
    head_weights_ : for each view and pooling, the weight that its ridge head earned.
    """

    n_networks: int = 3
    network_weight: float = 0.4
    max_steps: int | None = None

    recipe_version: ClassVar[int] = 1

    def fit(self, X: Any, y: Any) -> Self:
        """Train on `X`: (n_cases, [n_channels,] n_timepoints), or a list of series."""
        self._check_settings()
        device = resolve_device(self.device)
        panel, y = self._fit_input(X, y)
        codes = self._encode_targets(y)
        # The median ignores a few odd series.
        self.length_ = max(N_TAPS, int(np.median(panel.lengths)))
        series = resize(panel, self.length_)
        bank_rng, network_rng = np.random.default_rng(self.seed_).spawn(2)
        with tqdm(total=len(VIEWS), desc="Banks", unit="view", disable=not self.verbose) as bar:
            wide, self.head_weights_ = fit_wide(series, codes, bank_rng, bar.update)

        self.n_steps_ = int(self.max_steps or default_steps(len(codes)))
        seeds = network_rng.integers(2**32, size=self.n_networks).tolist()
        trainers = (make_trainer(series, codes, self.n_steps_, seed, device) for seed in seeds)
        n_steps = self.n_networks * self.n_steps_
        with tqdm(total=n_steps, desc="Networks", unit="step", disable=not self.verbose) as bar:
            networks = [trainer.network.cpu() for trainer in train_all(trainers, bar.update)]
        self.wide_, self.networks_ = wide, torch.nn.ModuleList(networks)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The weighted mean of the banks' calibrated probabilities and the networks'."""
        series = resize(self._predict_input(X), self.length_)
        wide = self.wide_.predict_proba(series)
        if not self.networks_:
            return wide
        networks: list[Any] = list(self.networks_)
        deep = average_networks(networks, series, resolve_device(self.device))
        return (1 - self.network_weight) * wide + self.network_weight * deep

    def export_weights(self) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
        wide = {name: torch.tensor(array) for name, array in self.wide_.to_arrays().items()}
        return wide | self.networks_.state_dict(), {"n_networks": len(self.networks_)}

    def import_weights(self, tensors: dict[str, torch.Tensor], layout: dict[str, Any]) -> None:
        self.wide_ = WideModel.from_arrays({name: value.numpy() for name, value in tensors.items()})
        self.networks_ = torch.nn.ModuleList(
            PyramidNetwork(self.n_channels_, self.length_, len(self.classes_), seed=0)
            for _ in range(layout["n_networks"])
        )
        self.networks_.load_state_dict(
            {name: tensors[name] for name in self.networks_.state_dict()}
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "networks_")

    def _check_settings(self) -> None:
        check_whole("n_networks", self.n_networks, 0, _MAX_NETWORKS)
        check_real("network_weight", self.network_weight, "[0, 1]")
        if self.max_steps is not None:
            check_whole("max_steps", self.max_steps, 1, MAX_STEPS)
