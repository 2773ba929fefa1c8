"""Multi-scale convolutional neural networks for time series, and a UCR benchmark harness."""

from importlib import import_module
from typing import Any

__version__ = "0.5.0"

# Imported on first use, so that `--help`, the readers and the report never load torch.
_HOMES = {
    "CNNClassifier": "mcnn.models.multiscale.classifier",
    "CNNClassifierCV": "mcnn.models.multiscale.classifier_cv",
    "LTSClassifier": "mcnn.models.shapelets",
    "MCNNClassifier": "mcnn.models.multiscale.classifier",
    "MCNNClassifierCV": "mcnn.models.multiscale.classifier_cv",
    "MCNNPlusClassifier": "mcnn.models.plus.classifier",
    "MCNNPlusRegressor": "mcnn.models.plus.regressor",
    "MCNNRegressor": "mcnn.models.multiscale.regressor",
    "NetworkClassifier": "mcnn.models.own.classifier",
    "load_dataset": "mcnn.data.datasets",
    "load_model": "mcnn.models.storage",
    "read_series": "mcnn.data.series",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mcnn' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
