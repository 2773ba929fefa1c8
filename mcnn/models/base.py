"""What every estimator shares: input, labels, seeds, saving and loading.

Estimators are dataclasses so that a subclass inherits its parameters, and scikit-learn still
finds them all in the signature of `__init__`.
"""

from dataclasses import dataclass
from os import PathLike
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from sklearn.base import is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from mcnn.data.panel import Panel, moments, standardise
from mcnn.data.scaling import describe_scaling, learn_scaling, scale
from mcnn.data.splits.dealing import group_codes
from mcnn.data.splits.dependence import found_groups
from mcnn.errors import UserError
from mcnn.models import storage
from mcnn.models.checks import check_switch, check_whole
from mcnn.models.matching import MatchingEstimator
from mcnn.models.targets import case_weights, encode_labels, standardise_targets


class TrainingSet(NamedTuple):
    panel: Panel
    targets: np.ndarray
    weights: np.ndarray | None  # None if all are equal
    groups: np.ndarray | None


@dataclass(repr=False, eq=False, kw_only=True)
class SeriesEstimator(MatchingEstimator):
    z_normalise: bool | str = "auto"
    channels_last: bool | None = None
    random_state: Any = 0
    device: str = "auto"
    verbose: bool = False

    # Raise it when the same parameters would train a different model; stored runs then rerun.
    recipe_version: ClassVar[int] = 2

    def predict(self, X: Any) -> np.ndarray:
        """The class with the highest `predict_proba`."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    @property
    def kept_(self) -> dict[str, list[int]]:
        """The channels whose "level", and those whose "amplitude", the model sees."""
        if hasattr(self, "scaling_"):
            return describe_scaling(self.scaling_)
        return {name: list(range(self.n_channels_)) for name in ("level", "amplitude")}

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model, with its labels and preprocessing, as one safetensors file."""
        check_is_fitted(self)
        storage.save_model(self, path)

    @classmethod
    def load(cls, path: str | PathLike[str], device: str = "auto", network: Any = None) -> Self:
        """Read a saved model onto any device. Nothing is unpickled."""
        model = storage.load_model(path, device, network)
        if not isinstance(model, cls):
            raise UserError(f"{path} holds a {type(model).__name__}; open it with mcnn.load_model")
        return model

    def export_weights(self) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
        """The tensors to save, and the JSON that `import_weights` needs to place them.

        Learned attributes that are arrays or plain values are saved without help.
        """
        raise NotImplementedError

    def import_weights(self, tensors: dict[str, torch.Tensor], layout: dict[str, Any]) -> None:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags

    def _fit_input(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> TrainingSet:
        data = self._unscaled_training_set(X, y, sample_weight, groups)
        return data._replace(panel=self._scale(data.panel))

    def _unscaled_training_set(
        self, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> TrainingSet:
        """Start afresh: draw the seed, check the input, and learn the scaling."""
        for learned in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, learned)
        check_switch("z_normalise", self.z_normalise, "auto")
        check_switch("channels_last", self.channels_last, None)
        self.seed_ = self._draw_seed()
        panel, y, (sample_weight, groups) = self._match_training(
            X, y, sample_weight=sample_weight, groups=groups
        )
        weights = case_weights(y, sample_weight, getattr(self, "class_weight", None))
        groups = None if groups is None else group_codes(groups, len(y))
        if not (kept := weights > 0).all():
            groups = None if groups is None else groups[kept]
            lengths, y, weights = panel.lengths[kept], y[kept], weights[kept]
            panel = Panel(panel.values[kept, :, : lengths.max()], lengths)
        if is_classifier(self):
            self.classes_, targets = encode_labels(y)
        else:
            self.target_mean_, self.target_scale_, targets = standardise_targets(y)
        groups = found_groups(*panel, targets) if groups is None else groups
        self.n_features_in_ = panel.values.shape[2]
        equal_length = panel.lengths.min() == self.n_features_in_
        self.n_timepoints_ = self.n_features_in_ if equal_length else None
        if self.z_normalise:
            self.scaling_ = learn_scaling(panel, targets) if self.z_normalise == "auto" else None
        else:
            # One shift and scale a channel keeps levels comparable and suits the learning rate.
            self.channel_mean_, self.channel_scale_ = moments(panel, axis=(0, 2))
        uneven = weights / weights.mean() if np.ptp(weights) else None
        return TrainingSet(panel, targets, uneven, groups)

    def _predict_input(self, X: Any) -> Panel:
        return self._scale(self._unscaled_input(X))

    def _unscaled_input(self, X: Any) -> Panel:
        panel, is_full_table = self._match_new(X)
        length = panel.values.shape[2]
        # A table of another width is nearly always a mistake, such as a label column left in.
        if is_full_table and self.n_timepoints_ not in (None, length):
            raise UserError(
                f"X has {length} features, but {type(self).__name__} is expecting "
                f"{self.n_timepoints_} features as input (time points). If the other length "
                "is intended, pass a list of series."
            )
        return panel

    def _scale(self, panel: Panel) -> Panel:
        if hasattr(self, "scaling_"):
            return scale(panel, self.scaling_)
        return standardise(panel, self.channel_mean_, self.channel_scale_)

    def _draw_seed(self) -> int:
        if self.random_state is None or hasattr(self.random_state, "bytes"):
            # Fresh entropy or the user's own generator, never NumPy's global one.
            return int.from_bytes((self.random_state or np.random.default_rng()).bytes(4), "little")
        check_whole("random_state", self.random_state, 0, 2**32 - 1)
        return int(self.random_state)
