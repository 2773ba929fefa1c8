"""A dataset as a run uses it: one training and one test split, or the folds of one file."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from mcnn.data.archive.resampling import resampled_rows
from mcnn.data.pairs import Dataset
from mcnn.data.reading import Reading
from mcnn.data.splits.dealing import even_folds
from mcnn.data.splits.dependence import BLOCK, RECORDING, Dependence, find_dependence, stream
from mcnn.data.splits.links import find_links
from mcnn.errors import UserError

_RESAMPLE_SHARES = 5  # A resample's blocks of time are as large as those of so many folds.


class Trial(NamedTuple):
    """In a cross-validation, both splits of `data` are the whole file."""

    data: Dataset
    description: str
    schema: Any
    train_groups: np.ndarray | None
    test_groups: np.ndarray | None
    test_keys: Mapping[str, np.ndarray]
    split_by: str | None  # what the groups are: a unit, such as "subject", or "block of time"
    folds: np.ndarray | None = None
    left_out: tuple[np.ndarray, ...] = ()  # for each fold, the rows that depend on its test rows

    def fold_rows(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each fold's training and test rows."""
        assert self.folds is not None
        for fold, left_out in enumerate(self.left_out):
            is_test = self.folds == fold
            yield np.setdiff1d(np.flatnonzero(~is_test), left_out), np.flatnonzero(is_test)

    @property
    def fingerprint(self) -> str:
        left_out = [rows for rows in self.left_out if len(rows)]
        return fingerprint(self.data, self.train_groups, self.folds, *left_out)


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


def kept_together(reading: Reading) -> np.ndarray | None:
    """The coarsest declared unit that has several values; else a stream's one recording."""
    groups = _coarsest(reading.units).groups
    return reading.units.get(RECORDING) if groups is None and reading.cuts else groups


def _coarsest(units: Mapping[str, np.ndarray]) -> Dependence:
    several = (Dependence(unit, name) for name, unit in units.items() if (unit != unit[0]).any())
    return next(several, Dependence())


def held_out_trial(
    data: Dataset, train: Reading, test: Reading, resample: int, seek_overlaps: bool
) -> Trial:
    description, n_train = f"{train.describe()}; {len(test.X)} test series", len(train.X)
    found = _coarsest(_units_of_both(train, test))
    keys = {n: np.concatenate([train.keys[n], test.keys[n]]) for n in test.keys if n in train.keys}
    first, second = np.split(np.arange(n_train + len(test.X)), [n_train])
    if resample or seek_overlaps:
        X, y = (np.concatenate(parts) for parts in (data[::2], data[1::2]))
        lengths = np.r_[train.lengths, test.lengths]
    if resample:
        if seek_overlaps:
            found = find_dependence(X, lengths, y, found, None, _RESAMPLE_SHARES, resample)
        found = found if found.split_by else found._replace(groups=None)
        description += found.describe()
        dealt, second = resampled_rows(y, n_train, resample, found.groups)
        first = dealt[~found.touching(second, len(y))[dealt]]
        if n_left_out := len(dealt) - len(first):
            description += f"; {n_left_out} series that depend on test series left out of training"
        if n_left_out or found.split_by:
            _check_classes(y, [(first, second)], description, found, seek_overlaps)
        data = Dataset(X[first], y[first], X[second], y[second])
    elif seek_overlaps:
        linked = Dependence(links=find_links(X, lengths, y).sure).touching(first, len(y))
        if n_seen := linked[second].sum():
            description += (
                f", of which {n_seen} share values with training series and flatter the error"
            )
    groups = found.groups
    train_groups, test_groups = (None, None) if groups is None else (groups[first], groups[second])
    keys = {name: column[second] for name, column in keys.items()}
    return Trial(data, description, train.schema, train_groups, test_groups, keys, found.split_by)


def _units_of_both(train: Reading, test: Reading) -> dict[str, np.ndarray]:
    units = {}
    for name in (name for name in train.units if name in test.units):
        first, second = train.units[name], test.units[name]
        if name == RECORDING:  # Each file numbers its own.
            first, second = (np.unique(part, return_inverse=True)[1] for part in (first, second))
            second = second + first.max() + 1
        units[name] = np.concatenate([first, second])
    return units


def cross_validation(
    reading: Reading, n_folds: int, seed: int, seek_overlaps: bool = True
) -> Trial:
    X, y, description = reading.X, reading.y, reading.describe()
    assert y is not None
    if len(np.unique(y)) < 2:
        raise UserError(f"every series has the label {y[0].item()!r}; two or more are needed")
    found = _coarsest(reading.units)
    is_declared = found.groups is not None
    if reading.cuts and not is_declared:
        found = stream(reading.cuts, y, n_folds, seed, whole_spells=seek_overlaps)
    if seek_overlaps:
        found = find_dependence(X, reading.lengths, y, found, reading.sequence, n_folds, seed)
    folds = even_folds(
        y, np.arange(len(y)) if found.groups is None else found.groups, n_folds, seed
    )
    left_out = tuple(
        np.flatnonzero(found.touching(np.flatnonzero(folds == fold), len(y)) & (folds != fold))
        for fold in range(folds.max() + 1)
    )
    description += found.describe()
    description += f"; {len(left_out)} folds" + f" by {found.split_by}" * bool(found.split_by)
    if most := max(map(len, left_out)):
        description += f"; up to {most} series that depend on a fold left out of its training"
    data, groups = Dataset(X, y, X, y), found.groups if found.split_by else None
    trial = Trial(
        data,
        description,
        reading.schema,
        groups,
        groups,
        reading.keys,
        found.split_by,
        folds,
        left_out,
    )
    _check_classes(y, list(trial.fold_rows()), description, found, seek_overlaps)
    return trial


def _check_classes(
    y: np.ndarray,
    sides: list[tuple[np.ndarray, np.ndarray]],
    description: str,
    found: Dependence,
    was_sought: bool,
) -> None:
    """Each pair of training and test rows must leave something to learn."""
    is_seen = np.concatenate([np.isin(y[test], y[train]) for train, test in sides])
    if any(len(np.unique(y[train])) < 2 for train, _ in sides):
        fault = "a fold would train on fewer than two labels"
    elif y.dtype.kind != "f" and is_seen.mean() < 0.5:
        fault = "most test series would be of a class that training never saw"
    else:
        return
    need = found.split_by or "series"
    if need == BLOCK:
        need = "spell or recording, or a drift could pass for the difference between classes"
    can_waive = was_sought and (found.split_by == BLOCK or found.n_linked > 0)
    way_out = ". If the series are independent, set data.independent=true"
    raise UserError(
        f"{fault}, as there is too little of each: {description}. Each class needs to be in more "
        f"than one {need}" + way_out * can_waive
    )
