"""Find and read the training and test files of a folder or zip."""

import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from mcnn.data import limits
from mcnn.data.folders import SUFFIXES, is_one_file, open_folder
from mcnn.data.keys import Keys, Purpose
from mcnn.data.reading import Reading
from mcnn.errors import UserError

_SPLIT_FILE = re.compile(r"(?:([^.].*)[_ .-])?(train|test)(\.\w+?)??(?:\.gz)?", re.IGNORECASE)


class Dataset(NamedTuple):
    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


class SplitFiles(NamedTuple):
    name: str
    train: str  # relative to the folder or zip
    test: str


def is_split(name: str) -> bool:
    return _SPLIT_FILE.fullmatch(name) is not None


def find_splits(location: Path, keys: Keys | None = None) -> SplitFiles | None:
    """The one `X_TRAIN.*` and `X_TEST.*` pair, or among several the one named as `location` is.

    None for one file, or a folder of recordings.
    """
    if is_one_file(location) or (keys and keys.path_pattern):
        return None
    with open_folder(location) as folder:
        names = list(map(PurePosixPath, folder.names))
    own_name = location.resolve().name if location.is_dir() else location.stem
    ranked = []
    for file in names:
        match = _SPLIT_FILE.fullmatch(file.name)
        if match and (suffix := (match[3] or "").lower()) in SUFFIXES:
            ranked.append((SUFFIXES.index(suffix), file, match[1], match[2].lower()))
    depth = min((len(file.parts) for _, file, _, _ in ranked), default=0)
    found: dict[tuple[PurePosixPath, str], dict[str, str]] = {}
    for _, file, prefix, split in sorted(ranked):
        if len(file.parts) == depth:
            found.setdefault((file.parent, prefix or own_name), {}).setdefault(split, str(file))
    pairs = [SplitFiles(name, **files) for (_, name), files in found.items() if len(files) == 2]
    pairs = [pair for pair in pairs if pair.name.lower() == own_name.lower()] or pairs
    if len(pairs) > 1:
        listed = ", ".join(pair.train for pair in pairs[:3])
        raise UserError(f"{location}: holds {len(pairs)} datasets ({listed}); give the path of one")
    if found and not pairs and 2 * len(ranked) >= len(names):
        raise UserError(
            f"{location}: needs a pair of files such as Mine_TRAIN.csv and Mine_TEST.csv; "
            f"{ranked[0][1]} has no partner"
        )
    return next(iter(pairs), None)


def read_splits(
    location: Path, keys: Keys | None = None, is_dealt: bool = False
) -> tuple[Dataset, Reading, Reading]:
    """Both splits, padded to one length and with one type of label, and each as it was read."""
    from mcnn.data.reader import read_member  # pandas is slow to import, and a plan needs none.

    if not (files := find_splits(location)):
        raise UserError(
            f"{location}: has no test split; it needs a pair of files such as Mine_TRAIN.csv and "
            "Mine_TEST.csv. Read one file or a folder of recordings with read_series"
        )
    keys, purpose = keys or Keys(), Purpose(is_split=True)
    with open_folder(location) as folder:
        train = read_member(folder, files.train, keys, purpose._replace(is_dealt=is_dealt))
        test = read_member(folder, files.test, keys, purpose._replace(trained=train.schema))
    (X_train, y_train), (X_test, y_test) = train[:2], test[:2]
    assert y_train is not None
    assert y_test is not None
    if X_train.shape[1:-1] != X_test.shape[1:-1]:
        raise UserError(f"{location}: {files.train} and {files.test} differ in number of channels")
    if y_train.dtype.kind != y_test.dtype.kind:
        y_train, y_test = y_train.astype(str), y_test.astype(str)
    if y_train.dtype.kind != "f":
        _check_classes(location / files.train, y_train, y_test)
    length = max(X_train.shape[-1], X_test.shape[-1])
    X_train, X_test = _padded(X_train, length, location), _padded(X_test, length, location)
    return Dataset(X_train, y_train, X_test, y_test), train, test


def _check_classes(train_file: Path, y_train: np.ndarray, y_test: np.ndarray) -> None:
    classes = np.unique(y_train)
    if len(classes) == 1:
        raise UserError(f"{train_file}: only one class, {classes[0].item()!r}; two are needed")
    if np.isin(y_test, classes).mean() < 0.5 < len(classes) / len(y_train):
        raise UserError(
            f"{train_file}: {len(classes)} different labels for {len(y_train)} series; "
            "put the labels in the first column, or name their column with data.label_column"
        )
    if not np.isin(y_test, classes).any():
        raise UserError(
            f"{train_file}: no label is shared with the test split, "
            f"which has {y_test[0].item()!r} where this has {y_train[0].item()!r}"
        )


def _padded(X: np.ndarray, length: int, location: Path) -> np.ndarray:
    if X.shape[-1] == length:
        return X
    limits.check_values(str(location), X.size // X.shape[-1], length)
    padding = [(0, 0)] * (X.ndim - 1) + [(0, length - X.shape[-1])]
    return np.pad(X, padding, constant_values=np.nan)
