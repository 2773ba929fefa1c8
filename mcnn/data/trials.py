"""A dataset as a run uses it: one training and one test split, or the folds of one file."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from mcnn.data.reading import Reading
from mcnn.data.resampling import resampled_rows
from mcnn.data.splits import Dataset
from mcnn.errors import UserError

_INNER_BLOCKS_PER_FOLD = 4


class Trial(NamedTuple):
    """In a cross-validation, both splits of `data` are the whole file."""

    data: Dataset
    description: str
    schema: Mapping[str, Any]
    train_groups: np.ndarray | None
    test_groups: np.ndarray | None
    test_keys: Mapping[str, np.ndarray]
    split_by: str | None  # what the groups are: "subject", "recording" or "block of time"
    folds: np.ndarray | None = None
    spans: np.ndarray | None = None  # (window, 2): the first and last points in a single stream

    def fold_rows(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each fold's training and test rows. No training window overlaps a test one."""
        assert self.folds is not None
        for fold in range(self.folds.max() + 1):
            is_test = self.folds == fold
            is_train = ~is_test
            if self.spans is not None:
                firsts, lasts = self.spans[is_test].T
                begun = firsts.searchsorted(self.spans[:, 1], side="right")
                is_train &= begun == lasts.searchsorted(self.spans[:, 0])
            yield np.flatnonzero(is_train), np.flatnonzero(is_test)


def fingerprint(data: Dataset, *marks: np.ndarray | None) -> str:
    """A hash of the values, labels and any groups or folds, the same whichever format held them."""
    digest = hashlib.sha256()
    for X, y in (data[:2], data[2:]):
        digest.update(repr((X.shape, y.tolist())).encode())
        # One bit pattern for NaN, and one for zero.
        digest.update(np.where(np.isnan(X), np.nan, X + 0.0).astype("<f8", order="C").data)
    for column in marks:
        digest.update(b"" if column is None else repr(column.tolist()).encode())
    return digest.hexdigest()[:16]


def held_out_trial(data: Dataset, train: Reading, test: Reading, resample: int) -> Trial:
    description, n_train = f"{train.describe()}; {len(test.X)} test series", len(train.X)
    groups, split_by = None, None
    if train.groups is not None and test.groups is not None:
        groups, split_by = np.concatenate([train.groups, test.groups]), "subject"
    if (groups is None or len(np.unique(groups)) == 1) and train.cuts and test.cuts:
        later = test.cuts.recordings + train.cuts.recordings.max() + 1
        groups, split_by = np.concatenate([train.cuts.recordings, later]), "recording"
    if groups is not None and len(np.unique(groups)) == 1:
        groups, split_by = None, None
    keys = {n: np.concatenate([train.keys[n], test.keys[n]]) for n in test.keys if n in train.keys}
    first, second = np.split(np.arange(n_train + len(test.X)), [n_train])
    if resample:
        X, y = (np.concatenate(parts) for parts in (data[::2], data[1::2]))
        first, second = resampled_rows(y, n_train, resample, groups)
        data = Dataset(X[first], y[first], X[second], y[second])
    train_groups, test_groups = (None, None) if groups is None else (groups[first], groups[second])
    keys = {name: column[second] for name, column in keys.items()}
    return Trial(data, description, train.schema, train_groups, test_groups, keys, split_by)


def cross_validation(reading: Reading, n_folds: int, seed: int) -> Trial:
    from mcnn.data.groups import (
        even_folds,
        time_blocks,
    )  # It needs pandas, which is slow to import.

    X, y, groups, spans = reading.X, reading.y, reading.kept_together, None
    assert y is not None
    if len(np.unique(y)) < 2:
        raise UserError(f"every series has the label {y[0].item()!r}; two or more are needed")
    split_by = None if groups is None else "subject" if groups is reading.groups else "recording"
    inner = groups
    if reading.cuts and groups is not None and len(np.unique(groups)) == 1:
        split_by, groups = "block of time", time_blocks(y, n_folds)
        inner = time_blocks(y, _INNER_BLOCKS_PER_FOLD * n_folds)
        spans = np.c_[reading.cuts.starts, reading.cuts.starts + reading.cuts.lengths - 1]
    folds = even_folds(y, np.arange(len(y)) if groups is None else groups, n_folds, seed)
    description = f"{reading.describe()}; {folds.max() + 1} folds" + f" by {split_by}" * bool(
        split_by
    )
    trial = Trial(
        Dataset(X, y, X, y),
        description,
        reading.schema,
        inner,
        inner,
        reading.keys,
        split_by,
        folds,
        spans,
    )
    for rows, _ in trial.fold_rows():
        if len(np.unique(y[rows])) < 2:
            raise UserError(
                f"a fold would train on fewer than two labels, as there is too little of each: "
                f"{description}. Each class needs to be in more than one {split_by or 'series'}"
            )
    return trial
