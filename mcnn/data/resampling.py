"""The numbered stratified resamples that published benchmarks share."""

import numpy as np

from mcnn.data.splits import Dataset


def stratified_resample(dataset: Dataset, seed: int) -> Dataset:
    """Deal the series afresh, keeping each class's count in each split, as tsml-eval does."""
    X = np.concatenate([dataset.X_train, dataset.X_test])
    y = np.concatenate([dataset.y_train, dataset.y_test])
    # The same series fall in each split only with tsml-eval's generator and its order of classes.
    # It reads labels as lower-case text, so 10 comes before 2.
    generator = np.random.RandomState(seed)
    train: list[int] = []
    test: list[int] = []
    for label in sorted(np.unique(y), key=lambda label: str(label).lower()):
        members = generator.permutation(np.flatnonzero(y == label))
        n_train = np.count_nonzero(dataset.y_train == label)
        train.extend(members[:n_train])
        test.extend(members[n_train:])
    return Dataset(X[train], y[train], X[test], y[test])
