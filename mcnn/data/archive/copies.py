"""Tell a copy of an archive dataset from other data of its name and size.

The archive's formats differ in the fifth digit, so a hash cannot. A sketch is a few random
projections, which rounding barely moves. `scripts/sketch_archive.py` writes copies.csv.
"""

import csv
from functools import cache
from pathlib import Path

import numpy as np

from mcnn.data.pairs import Dataset

TABLE = Path(__file__).with_suffix(".csv")
_N_PROJECTIONS = 3
_TOLERANCE = 3e-4


def sketch(dataset: Dataset) -> np.ndarray:
    """The same in any order of rows, and for any labels that sort alike."""
    classes = np.unique(np.concatenate([dataset.y_train, dataset.y_test]))
    numbers = []
    for X, y in ((dataset.X_train, dataset.y_train), (dataset.X_test, dataset.y_test)):
        X = np.nan_to_num(X.reshape(len(X), -1))
        if y.dtype.kind == "f":
            sums = np.concatenate([X.sum(axis=0), y @ X / (np.abs(y).max() or 1)])
        else:
            sums = np.concatenate([X[y == label].sum(axis=0) for label in classes])
        # This generator's stream never changes between NumPy's versions.
        directions = np.random.RandomState(0).standard_normal((_N_PROJECTIONS, len(sums)))
        norm = np.linalg.norm(X) or 1.0
        numbers += [np.log(norm), *(directions @ sums / norm)]
    return np.array(numbers)


def is_copy(name: str, dataset: Dataset) -> bool | None:
    """Whether `dataset` is the archive's `name`. None if there is no sketch of that."""
    if name not in _known():
        return None
    expected = np.array(_known()[name]["sketch"].split(), float)
    return bool(np.allclose(sketch(dataset), expected, rtol=0, atol=_TOLERANCE))


def known_fingerprint(name: str) -> str | None:
    return _known().get(name, {}).get("fingerprint")


@cache
def _known() -> dict[str, dict[str, str]]:
    rows = csv.DictReader(TABLE.read_text(encoding="utf-8").splitlines())
    return {row["name"]: row for row in rows}
