"""A dataset as a run uses it: one training and one test split, or the folds of one file."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from mcnn.data.archive.resampling import resampled_rows
from mcnn.data.pairs import Dataset
from mcnn.data.reading import Reading
from mcnn.data.splits import dependence
from mcnn.data.splits.dealing import even_folds
from mcnn.data.windows import Cuts
from mcnn.errors import UserError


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
    cuts: Cuts | None = None  # if series of different folds may share values

    def fold_rows(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each fold's training and test rows. No training series overlaps a test one."""
        assert self.folds is not None
        for fold in range(self.folds.max() + 1):
            is_test = self.folds == fold
            is_barred = dependence.overlap_any(self.cuts, is_test) if self.cuts else is_test
            yield np.flatnonzero(~is_barred), np.flatnonzero(is_test)

    @property
    def fingerprint(self) -> str:
        # Blocks always leave out the windows at their borders, so their folds say it all.
        barring = self.cuts.starts if self.cuts and self.split_by != dependence.BLOCK else None
        return fingerprint(self.data, self.train_groups, self.folds, barring)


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


def held_out_trial(
    data: Dataset, train: Reading, test: Reading, resample: int, seek_overlaps: bool
) -> Trial:
    description, n_train = f"{train.describe()}; {len(test.X)} test series", len(train.X)
    groups, split_by = _groups_of_both(train, test)
    keys = {n: np.concatenate([train.keys[n], test.keys[n]]) for n in test.keys if n in train.keys}
    first, second = np.split(np.arange(n_train + len(test.X)), [n_train])
    cuts = None
    if resample or seek_overlaps:
        X, y = (np.concatenate(parts) for parts in (data[::2], data[1::2]))
    if seek_overlaps:
        cuts = dependence.find_overlaps(X, np.r_[train.lengths, test.lengths], y)
    if resample:
        if cuts and groups is None and dependence.are_common(cuts):
            groups, split_by = dependence.groups_of(cuts, y)
        first, second = resampled_rows(y, n_train, resample, groups)
        first = first[~dependence.overlap_any(cuts, second)[first]] if cuts else first
        if cuts or groups is not None:
            _check_classes(y, [(first, second)], description, split_by, cuts)
        data = Dataset(X[first], y[first], X[second], y[second])
    elif cuts and (n_seen := dependence.overlap_any(cuts, first)[second].sum()):
        description += (
            f", of which {n_seen} share values with training series and flatter the error"
        )
    train_groups, test_groups = (None, None) if groups is None else (groups[first], groups[second])
    keys = {name: column[second] for name, column in keys.items()}
    return Trial(data, description, train.schema, train_groups, test_groups, keys, split_by)


def _groups_of_both(train: Reading, test: Reading) -> tuple[np.ndarray | None, str | None]:
    if train.groups is not None and test.groups is not None:
        subjects = np.concatenate([train.groups, test.groups])
        if len(np.unique(subjects)) > 1:
            return subjects, "subject"
    if train.cuts and test.cuts:
        later = test.cuts.recordings + train.cuts.recordings.max() + 1
        return np.concatenate([train.cuts.recordings, later]), "recording"
    return None, None


def cross_validation(
    reading: Reading, n_folds: int, seed: int, seek_overlaps: bool = True
) -> Trial:
    X, y, groups, description = reading.X, reading.y, reading.kept_together, reading.describe()
    assert y is not None
    if len(np.unique(y)) < 2:
        raise UserError(f"every series has the label {y[0].item()!r}; two or more are needed")
    split_by = None if groups is None else "subject" if groups is reading.groups else "recording"
    inner, cuts = groups, reading.cuts
    is_stream = groups is not None and len(np.unique(groups)) == 1
    if not is_stream:
        cuts = dependence.find_overlaps(X, reading.lengths, y) if seek_overlaps else None
    if cuts and (is_stream or (groups is None and dependence.are_common(cuts))):
        inner, split_by = dependence.groups_of(cuts, y, n_folds)
        groups = dependence.blocks_of(cuts, y, n_folds) if split_by == dependence.BLOCK else inner
    folds = even_folds(y, np.arange(len(y)) if groups is None else groups, n_folds, seed)
    if cuts and not reading.cuts:
        n_sharing = np.count_nonzero(np.bincount(cuts.recordings)[cuts.recordings] > 1)
        description += f"; {n_sharing} series are copies or overlap"
    description += f"; {folds.max() + 1} folds" + f" by {split_by}" * bool(split_by)
    data = Dataset(X, y, X, y)
    trial = Trial(
        data, description, reading.schema, inner, inner, reading.keys, split_by, folds, cuts
    )
    sides = list(trial.fold_rows())
    _check_classes(y, sides, description, split_by, None if reading.cuts else cuts)
    leaves_none_out = all(len(train) + len(test) == len(y) for train, test in sides)
    return trial._replace(cuts=None) if leaves_none_out else trial


def _check_classes(
    y: np.ndarray,
    sides: list[tuple[np.ndarray, np.ndarray]],
    description: str,
    split_by: str | None,
    found: Cuts | None,
) -> None:
    """Each pair of training and test rows must leave something to learn."""
    is_seen = np.concatenate([np.isin(y[test], y[train]) for train, test in sides])
    if any(len(np.unique(y[train])) < 2 for train, _ in sides):
        fault = "a fold would train on fewer than two labels"
    elif y.dtype.kind != "f" and is_seen.mean() < 0.5:
        fault = "most test series would be of a class that training never saw"
    else:
        return
    way_out = ". If series that share values are independent, set data.independent=true"
    raise UserError(
        f"{fault}, as there is too little of each: {description}. Each class needs to be in more "
        f"than one {split_by or 'series'}" + way_out * bool(found)
    )
