"""What every estimator shares: input, labels, seeds, saving and loading.

Estimators are dataclasses so that a subclass inherits its parameters, and scikit-learn still
finds them all in the signature of `__init__`.
"""

from dataclasses import dataclass
from os import PathLike
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.validation import check_is_fitted

from mcnn.data.inputs import column_names, has_channels_last, in_training_order, is_column
from mcnn.data.panel import Panel, as_panel, moments, standardise
from mcnn.data.scaling import describe_scaling, learn_scaling, scale
from mcnn.data.splits.dealing import group_codes
from mcnn.data.splits.dependence import found_groups
from mcnn.errors import UserError
from mcnn.models import storage
from mcnn.models.checks import check_switch, check_whole
from mcnn.models.targets import case_weights, encode_labels, standardise_targets


class TrainingSet(NamedTuple):
    panel: Panel
    targets: np.ndarray
    weights: np.ndarray | None  # None if all are equal
    groups: np.ndarray | None


@dataclass(repr=False, eq=False, kw_only=True)
class SeriesEstimator(BaseEstimator):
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
        if y is None:
            raise UserError("fit requires y to be passed, but the target y is None")
        self.column_names_ = column_names(X, y)
        self.channels_last_ = (
            has_channels_last(X) if self.channels_last is None else bool(self.channels_last)
        )
        panel, y = as_panel(X, self.channels_last_), column_or_1d(y, warn=True)
        if len(y) != len(panel.values):
            raise UserError(f"X has {len(panel.values)} series but y has {len(y)} values")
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
        _, self.n_channels_, self.n_features_in_ = panel.values.shape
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
        check_is_fitted(self)
        X = in_training_order(X, self.column_names_)
        # With one channel, (case, time, 1) and (case, 1, time) cannot be confused.
        turned = self.channels_last_ if self.n_channels_ > 1 else is_column(X)
        panel = as_panel(X, turned)
        _, n_channels, length = panel.values.shape
        if n_channels != self.n_channels_:
            hint = "; are its last two axes swapped?" * (length == self.n_channels_)
            raise UserError(
                f"X has {n_channels} channel(s), but the model has {self.n_channels_}{hint}"
            )
        # A table of another width is nearly always a mistake, such as a label column left in.
        is_full_table = getattr(X, "shape", [0, 0])[1 if turned else -1] == panel.lengths.min()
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
