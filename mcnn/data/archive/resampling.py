"""The numbered resamples that published benchmarks share, and ones that keep groups whole."""

import numpy as np

from mcnn.data.splits.dealing import deal_groups


def resampled_rows(
    y: np.ndarray, n_train: int, seed: int, groups: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each split, dealt afresh. `y` has the `n_train` training labels first.

    Without groups, the rows and their order are tsml-eval's.
    """
    if groups is not None:
        folds = deal_groups(y, groups, np.array([n_train, len(y) - n_train]), seed)
        return np.flatnonzero(folds == 0), np.flatnonzero(folds == 1)
    generator = np.random.RandomState(seed)
    if y.dtype.kind == "f":
        rows = generator.permutation(len(y))
        return rows[:n_train], rows[n_train:]
    train, test = [], []
    # Each class keeps its count. tsml-eval reads labels as lower-case text, so 10 comes before 2.
    for label in sorted(np.unique(y), key=lambda label: str(label).lower()):
        members = generator.permutation(np.flatnonzero(y == label))
        count = np.count_nonzero(y[:n_train] == label)
        train.append(members[:count])
        test.append(members[count:])
    return np.concatenate(train), np.concatenate(test)
