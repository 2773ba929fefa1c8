"""MCNN and the plain CNN as classifiers with one fixed setting."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.base import ClassifierMixin

from mcnn.data.panel import Panel
from mcnn.models.multiscale.architecture import Architecture
from mcnn.models.multiscale.slicing import SlicingEstimator


@dataclass(repr=False, eq=False, kw_only=True)
class MCNNClassifier(ClassifierMixin, SlicingEstimator):
    """The multi-scale convolutional neural network of Cui, Chen and Chen (2016).

    It trains one network. `MCNNClassifierCV` searches the paper's grid first.
    docs/library.md lists every parameter.

    Parameters
    ----------
    filter_ratio : the length of the local filters, as a share of the series' length.
    pool_factor : how many values each local filter is max-pooled to.
    batch_size : slices in each step of SGD.
    max_steps : steps of SGD. None grows with the number of training series.
    z_normalise : "auto" keeps a series' level and amplitude only where the labels depend on them.
    device : "auto", "cpu", "cuda" or "cuda:N".
    """

    filter_ratio: float = 0.1
    pool_factor: int = 3
    n_filters: int = 256
    downsampling_rates: Sequence[int] = (2, 3, 4)
    window_ratios: Sequence[float] = (0.1, 0.2, 0.4)
    batch_norm: bool = True
    label_smoothing: float = 0.1
    class_weight: Any = None


class CNNClassifier(MCNNClassifier):
    """The paper's control: one identity branch, widened to MCNN's number of parameters."""

    def _architecture(self, panel: Panel, n_outputs: int) -> Architecture:
        return super()._architecture(panel, n_outputs).as_plain_cnn()
