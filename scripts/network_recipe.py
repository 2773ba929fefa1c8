"""NetworkClassifier's recipe with one change at a time: python -m scripts.network_recipe"""

from typing import Any

import pandas as pd
from torch import nn

from mcnn import NetworkClassifier, load_dataset
from mcnn.data.archive.catalogue import development_datasets, resolve_entry

CHANGES: list[dict[str, Any]] = [
    {},
    {"augment": False},
    {"label_smoothing": 0.0},
    {"learning_rate": 0.001},
    {"learning_rate": 0.01},
]


def small_network(n_channels: int, n_classes: int) -> nn.Module:
    network = nn.Sequential()
    for n_in in (n_channels, 16):
        network.extend([nn.Conv1d(n_in, 16, 9, 2, 4), nn.BatchNorm1d(16), nn.ReLU()])
    return network.extend([nn.AdaptiveMaxPool1d(4), nn.Flatten(), nn.Linear(64, n_classes)])


def main() -> None:
    errors = {}
    for name in development_datasets():
        if (resolve_entry(name).n_train or 0) < 200:
            X_train, y_train, X_test, y_test = load_dataset(name)
            models = {str(change): NetworkClassifier(small_network, **change) for change in CHANGES}
            errors[name] = {
                change: 1 - model.fit(X_train, y_train).score(X_test, y_test)
                for change, model in models.items()
            }
    print(f"Mean error on {len(errors)} datasets")
    print(pd.DataFrame(errors).mean(axis=1).round(4).to_string())


if __name__ == "__main__":
    main()
