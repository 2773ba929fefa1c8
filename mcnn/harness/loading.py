"""The data of a run, and the facts about it that a run's identity needs."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from mcnn.data.archive.catalogue import find_entry
from mcnn.data.datasets import dataset_name, is_archive_copy, is_one_file, locate
from mcnn.data.files.source import errors_named
from mcnn.data.pairs import read_splits
from mcnn.data.readers import read_path
from mcnn.data.reading import Wanted
from mcnn.data.splits.trials import Trial, cross_validation, held_out_trial
from mcnn.errors import UserError
from mcnn.harness.config import RunConfig


@dataclass(frozen=True)
class DatasetFacts:
    """What a run's identity, cost and record need to know of its data."""

    name: str
    fingerprint: str
    n_train: int
    n_values: int  # of one series
    description: str
    archive_copy: bool
    is_regression: bool


def load_data(config: RunConfig) -> tuple[Trial, DatasetFacts]:
    location, data = locate_data(config), config.data
    columns = data.label_column, data.id_column, data.time_column, data.group_column
    wanted = (True, None, *columns, data.window, data.hop)
    parts, is_copy = _read(config.dataset, location, wanted, data.task, file_stamps(location))
    # An archive's splits stay those of the published results.
    seek_overlaps = not (is_copy or data.independent)
    with errors_named(str(location)):
        if is_one_file(location):
            trial = cross_validation(parts, config.cv, config.resample, seek_overlaps)
        else:
            splits, train, test = parts
            trial = held_out_trial(splits, train, test, config.resample, seek_overlaps)
    if trial.folds is None:
        trial = _check_sides(trial, config)
    name, (X, y, _, _) = dataset_name(config.dataset), trial.data
    description = trial.description + f"; not the archive's {name}" * bool(
        find_entry(name) and not is_copy
    )
    return trial, DatasetFacts(
        name,
        trial.fingerprint,
        len(X),
        X[0].size,
        description,
        is_copy,
        y.dtype.kind == "f",
    )


def locate_data(config: RunConfig) -> Path:
    return locate(config.dataset, config.data.dir, config.data.offline)


def file_stamps(location: Path) -> str:
    """Changes whenever a file that could be read for `location` does."""
    files = (
        [location, *location.glob("*"), *location.glob("*/*")] if location.is_dir() else [location]
    )
    stats = ((str(file.resolve()), file.stat()) for file in sorted(files) if file.is_file())
    return repr([(name, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats])


@lru_cache(maxsize=1)  # A sweep's runs of one dataset follow each other.
def _read(
    asked: str, location: Path, wanted: tuple[Any, ...], task: str, _: str
) -> tuple[Any, bool]:
    if is_one_file(location):
        reading = read_path(location, Wanted(*wanted))
        return reading._replace(y=_for_task(reading.y, task)), False
    data, train, test = read_splits(location, Wanted(*wanted))
    is_copy = is_archive_copy(asked, location, data) and not train.cuts
    data = data._replace(y_train=_for_task(data.y_train, task), y_test=_for_task(data.y_test, task))
    return (data, train._replace(y=data.y_train), test), is_copy


def _for_task(y: Any, task: str) -> np.ndarray:
    if task == "classification" and y.dtype.kind == "f":
        return y.astype(str)
    try:
        return y.astype(float) if task == "regression" else y
    except ValueError as error:
        raise UserError(f"data.task=regression needs numbers as targets: {error}") from None


def _check_sides(trial: Trial, config: RunConfig) -> Trial:
    """The files' own split is not ours to change, but its leak must not pass unseen."""
    if trial.train_groups is None or trial.test_groups is None:
        return trial
    shared = np.intersect1d(trial.train_groups, trial.test_groups)
    if len(shared) and config.data.group_column:
        raise UserError(
            f"{config.dataset}: {shared[0].item()!r} of {config.data.group_column!r} is in both "
            "files. Use resample=1, which keeps each group on one side, or data.group_column=none"
        )
    warning = f"; {len(shared)} subjects are in both files, so the error is not that for new ones"
    return trial._replace(description=trial.description + warning * bool(len(shared)))
