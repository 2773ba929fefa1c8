"""The data of a run, and the facts about it that a run's identity needs."""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from mcnn.data.archive.catalogue import find_entry
from mcnn.data.datasets import dataset_name, locate
from mcnn.data.folders import files_on_disk, glob_root, is_glob
from mcnn.data.keys import KEY_NAMES, Keys
from mcnn.data.splits.trials import Trial
from mcnn.errors import UserError
from mcnn.harness.config import RunConfig
from mcnn.harness.dealing import Undealt, read_undealt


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
    schema: dict[str, Any] | None  # None for an archive's own files, which name nothing


def load_data(config: RunConfig) -> tuple[Trial, DatasetFacts]:
    location, data = locate_data(config), config.data
    keys = json.dumps({name: getattr(data, name) for name in KEY_NAMES})
    stamps = file_stamps(location, data.labels_file)
    undealt = _read(config.dataset, location, keys, config.resample > 0, stamps)
    trial = undealt.deal(config.cv, config.resample, data.independent)
    is_copy = undealt.is_archive_copy
    if trial.folds is None:
        trial = _check_sides(trial, config)
    name, (X, y, _, _) = dataset_name(config.dataset, data), trial.data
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
        None if is_copy and not trial.schema.has_header else trial.schema.to_json(),
    )


def locate_data(config: RunConfig) -> Path:
    return locate(config.dataset, config.data.dir, config.data.offline)


def file_stamps(location: Path, labels_file: str | None) -> str:
    """Changes whenever a file that could be read for `location` does."""
    files = files_on_disk(location)
    if labels_file:
        beside = glob_root(location) if is_glob(location) else location.parent
        files += [Path(labels_file).expanduser(), beside / labels_file]
    stats = ((str(file.resolve()), file.stat()) for file in sorted(files) if file.is_file())
    return repr([(name, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in stats])


@lru_cache(maxsize=1)  # A sweep's runs of one dataset follow each other.
def _read(asked: str, location: Path, as_json: str, is_resample: bool, _: str) -> Undealt:
    return read_undealt(asked, location, Keys(**json.loads(as_json)), is_resample)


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
    warning = f"; {len(shared)} {trial.split_by}s are in both files, which flatters the error"
    return trial._replace(description=trial.description + warning * bool(len(shared)))
