"""Find and read the training and test files of a folder or zip."""

import re
import zipfile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from mcnn.data import limits
from mcnn.data.files.source import READ_ERRORS, read_file, unreadable
from mcnn.data.readers import parse_series
from mcnn.data.reading import Reading, Wanted
from mcnn.errors import UserError

# In order of preference: the archive's zips hold several formats, and .ts keeps the most.
_SUFFIXES = (
    ".ts",
    ".tsv",
    ".csv",
    ".txt",
    "",
    ".arff",
    ".parquet",
    ".xlsx",
    ".xlsm",
    ".npz",
    ".npy",
)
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


def find_splits(location: Path) -> SplitFiles:
    """The one `X_TRAIN.*` and `X_TEST.*` pair, or among several the one named as `location` is."""
    own_name = location.resolve().name if location.is_dir() else location.stem
    found: dict[tuple[PurePosixPath, str], dict[str, str]] = {}
    for file, prefix, split in _split_files(location):
        found.setdefault((file.parent, prefix or own_name), {}).setdefault(split, str(file))
    pairs = [SplitFiles(name, **files) for (_, name), files in found.items() if len(files) == 2]
    pairs = [pair for pair in pairs if pair.name.lower() == own_name.lower()] or pairs
    if len(pairs) > 1:
        listed = ", ".join(pair.train for pair in pairs[:3])
        raise UserError(f"{location}: holds {len(pairs)} datasets ({listed}); give the path of one")
    if not pairs:
        lone = next((file for files in found.values() for file in files.values()), None)
        raise UserError(
            f"{location}: needs a pair of files such as Mine_TRAIN.csv and Mine_TEST.csv; "
            + (f"{lone} has no partner" if lone else "found neither")
        )
    return pairs[0]


def read_splits(location: Path, wanted: Wanted | None = None) -> tuple[Dataset, Reading, Reading]:
    """Both splits, padded to one length and with one type of label, and each as it was read."""
    files, wanted = find_splits(location), wanted or Wanted()
    train = _read_split(location, files.train, wanted)
    test = _read_split(location, files.test, wanted.like(train.schema))
    (X_train, y_train), (X_test, y_test) = train[:2], test[:2]
    assert y_train is not None
    assert y_test is not None
    if X_train.shape[1:-1] != X_test.shape[1:-1]:
        raise UserError(f"{location}: {files.train} and {files.test} differ in number of channels")
    if y_train.dtype.kind == "f":
        y_test = _as_targets(location / files.test, y_test)
    elif y_train.dtype.kind != y_test.dtype.kind:
        y_train, y_test = y_train.astype(str), y_test.astype(str)
    if y_train.dtype.kind != "f":
        _check_classes(location / files.train, y_train, y_test)
    length = max(X_train.shape[-1], X_test.shape[-1])
    X_train, X_test = _padded(X_train, length, location), _padded(X_test, length, location)
    return Dataset(X_train, y_train, X_test, y_test), train, test


def _split_files(location: Path) -> list[tuple[PurePosixPath, str | None, str]]:
    """Each file that is named like a split, with its prefix and split, best format first."""
    ranked = []
    for file in map(PurePosixPath, _list_files(location)):
        match = _SPLIT_FILE.fullmatch(file.name)
        if match and (suffix := (match[3] or "").lower()) in _SUFFIXES:
            ranked.append((_SUFFIXES.index(suffix), file, match[1], match[2].lower()))
    return [item[1:] for item in sorted(ranked)]


def _list_files(location: Path) -> list[str]:
    try:
        if location.is_dir():
            files = [file for file in location.iterdir() if file.is_file()]
            if not any(_SPLIT_FILE.fullmatch(file.name) for file in files):
                files = [file for file in location.glob("*/*") if file.is_file()]
            return [file.relative_to(location).as_posix() for file in files]
        with zipfile.ZipFile(location) as archive:
            return [name for name in archive.namelist() if not name.endswith("/")]
    except zipfile.BadZipFile:
        raise UserError(
            f"{location}: not a folder or an intact zip holding X_TRAIN.* and X_TEST.*"
        ) from None
    except READ_ERRORS as error:
        raise unreadable(location, error) from None


def _read_split(location: Path, name: str, wanted: Wanted) -> Reading:
    file = read_file(location / name) if location.is_dir() else read_file(location, name)
    return parse_series(file, wanted)


def _as_targets(test_file: Path, y: np.ndarray) -> np.ndarray:
    try:
        return y.astype(np.float64)
    except ValueError as error:
        raise UserError(f"{test_file}: the training targets are numbers, but {error}") from None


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
