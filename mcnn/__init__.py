"""Multi-scale convolutional neural networks for time series, and a UCR benchmark harness."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `--help`, the readers and the report never load torch.
_HOMES = {
    "CNNClassifier": "mcnn.estimators.classifier",
    "CNNClassifierCV": "mcnn.estimators.classifier_cv",
    "LTSClassifier": "mcnn.estimators.shapelets",
    "MCNNClassifier": "mcnn.estimators.classifier",
    "MCNNClassifierCV": "mcnn.estimators.classifier_cv",
    "MCNNPlusClassifier": "mcnn.estimators.plus",
    "MCNNRegressor": "mcnn.estimators.regressor",
    "load_dataset": "mcnn.data.datasets",
    "load_model": "mcnn.estimators.storage",
    "read_series": "mcnn.data.readers",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mcnn' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
