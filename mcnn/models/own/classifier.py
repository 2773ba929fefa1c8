"""Any PyTorch network as a classifier of series."""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import ClassifierMixin

from mcnn.errors import UserError
from mcnn.models.base import SeriesEstimator, TrainingSet
from mcnn.models.checks import check_switch, check_whole
from mcnn.models.fitting import check_steps, check_training, train
from mcnn.models.own.building import address_of, build_network, find_class, probe, seeded
from mcnn.models.own.independence import check_independence
from mcnn.training.devices import resolve_device
from mcnn.training.folds import sole_member
from mcnn.training.loop import Trainer
from mcnn.training.objectives import Classification, mean_probabilities
from mcnn.training.optimisers import AdamW
from mcnn.training.recipe import Recipe
from mcnn.training.slices import SlicedSeries, WindowSlicing
from mcnn.training.voting import tally_series
from mcnn.training.warps import Warping

_SLICES_PER_ROOT_CASE = 1600
_MIN_STEPS = 200
_MAX_GRADIENT_NORM = 5.0  # Recurrent networks need it, and others seldom reach it.


@dataclass(repr=False, eq=False, kw_only=True)
class NetworkClassifier(ClassifierMixin, SeriesEstimator):
    """Trains a module that maps (batch, channel, time) to (batch, n_classes) logits.

    docs/networks.md lists every parameter.

    Parameters
    ----------
    network : the module's class, or any callable that builds one. It is given whichever of
        `n_channels`, `n_timepoints` and `n_classes` it names.
    network_args : its other arguments.
    n_networks : how many to train, from different seeds, and average.
    max_steps, epochs : the length of each training. With neither, it grows with the data.
    augment : warp each training series a little in time, gain and level.
    """

    network: Any = field(default=None, kw_only=False)
    network_args: dict[str, Any] | None = None
    n_networks: int = 1
    max_steps: int | None = None
    epochs: int | None = None
    batch_size: int = 32
    learning_rate: float = 0.003
    weight_decay: float = 0.05
    label_smoothing: float = 0.1
    augment: bool = True
    slice_ratio: float = 1.0
    early_stopping: bool = False
    validation_fraction: float = 0.2
    patience: int = 4
    class_weight: Any = None
    cuda_graphs: bool = True

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Train on `X`: (n_cases, [n_channels,] n_timepoints), or a list of series.

        Series that share a value of `groups` are held out together.
        """
        self._check_settings()
        device = resolve_device(self.device)
        data = self._fit_input(X, y, sample_weight, groups)
        # The median ignores a few odd series.
        self.slice_length_ = max(1, round(self.slice_ratio * float(np.median(data.panel.lengths))))
        n_steps = self._n_steps(len(data.targets))
        sliced = SlicedSeries(data.panel, self.slice_length_, device)
        seeds = np.random.SeedSequence(self.seed_).generate_state(self.n_networks).tolist()
        builders = [partial(self._trainer, data, sliced, n_steps, seed) for seed in seeds]
        with seeded(self.seed_, torch.device("cpu")):
            check_independence(self._build(), self._sizes())
        with seeded(self.seed_, device):
            trained = [(t.network, t.history) for t in train(builders, n_steps, "Train", self)]
        # Again, since a layer that starts at zero hides what it does until it is trained.
        check_independence(trained[0][0], self._sizes())
        self.history_ = trained[0][1]
        self.n_steps_ = self.history_[-1]["step"]
        self.networks_ = torch.nn.ModuleList(network for network, _ in trained)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The mean over the networks, and over the windows of a longer series."""
        panel, device = self._predict_input(X), resolve_device(self.device)
        objective = Classification(len(self.classes_))
        with seeded(self.seed_, device):
            tallies = [
                tally_series(network, panel, self.slice_length_, objective, device)
                for network in self.networks_
            ]
        return mean_probabilities(np.sum(tallies, axis=0))

    def export_weights(self) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
        layout = address_of(self.network, self.network_args or {})
        # Cloned, because safetensors refuses weights that are tied.
        state = {name: tensor.clone() for name, tensor in self.networks_.state_dict().items()}
        return state | {"probe": self._probe()}, layout | {"n_networks": len(self.networks_)}

    def import_weights(self, tensors: dict[str, torch.Tensor], layout: dict[str, Any]) -> None:
        self.network = self.network or find_class(layout)
        self.network_args = layout["arguments"] or None
        with seeded(self.seed_, torch.device("cpu")):
            self.networks_ = torch.nn.ModuleList(self._build() for _ in range(layout["n_networks"]))
        expected = tensors.pop("probe")
        changed = f"{layout['name']} is not the network that this model was trained with"
        try:
            self.networks_.load_state_dict(tensors)
        except RuntimeError as error:
            raise UserError(f"{changed}: {str(error).splitlines()[-1].strip()}") from error
        # Code can change, say from ReLU to GELU, while every weight still fits.
        if not torch.allclose(self._probe(), expected, rtol=1e-2, atol=1e-2):
            raise UserError(f"{changed}: the same weights now give other outputs")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "networks_")

    def _check_settings(self) -> None:
        if isinstance(self.network, torch.nn.Module) or not callable(self.network):
            raise UserError(
                "network must be a torch.nn.Module's class, or a callable that builds one afresh "
                f"for each fit, not a {type(self.network).__name__} object"
            )
        if not isinstance(self.network_args, dict | None):
            raise UserError(f"network_args must be a dict, not {self.network_args!r}")
        check_training(self)
        check_whole("n_networks", self.n_networks, 1, 100)
        check_switch("augment", self.augment)
        if self.epochs is not None:
            check_whole("epochs", self.epochs, 1)

    def _n_steps(self, n_cases: int) -> int:
        if self.max_steps:
            return int(self.max_steps)
        if self.epochs:
            n_steps = self.epochs * math.ceil(n_cases / self.batch_size)
            check_steps("the number of steps that epochs gives", n_steps, self.batch_size)
            return n_steps
        return max(_MIN_STEPS, round(_SLICES_PER_ROOT_CASE * math.sqrt(n_cases) / self.batch_size))

    def _trainer(self, data: TrainingSet, sliced: SlicedSeries, n_steps: int, seed: int) -> Trainer:
        network, n_channels = self._build(), self.n_channels_
        recipe = Recipe(
            Classification(len(self.classes_), self.label_smoothing),
            AdamW(self.weight_decay),
            Warping(seed, n_channels, n_channels) if self.augment else WindowSlicing(),
            n_steps,
            int(self.batch_size),
            self.learning_rate,
            patience=self.patience if self.early_stopping else None,
            settle_statistics=any("running_mean" in name for name in network.state_dict()),
            max_gradient_norm=_MAX_GRADIENT_NORM,
        )
        held_out_share = self.validation_fraction if self.early_stopping else None
        member = sole_member(data.targets, held_out_share, seed, data.weights, data.groups)
        return Trainer(network, sliced, data.targets, [member], recipe)

    def _build(self) -> torch.nn.Module:
        return build_network(self.network, self.network_args or {}, self._sizes())

    def _probe(self) -> torch.Tensor:
        with seeded(self.seed_, torch.device("cpu")):
            return probe(self.networks_[0], self._sizes())

    def _sizes(self) -> dict[str, int]:
        return {
            "n_channels": self.n_channels_,
            "n_timepoints": self.slice_length_,
            "n_classes": len(self.classes_),
        }
