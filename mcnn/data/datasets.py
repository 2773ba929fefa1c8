"""Load an archive dataset by name, or anyone's by path."""

import os
import re
from collections.abc import Sequence
from numbers import Integral
from pathlib import Path

from mcnn.data.archive.catalogue import Entry, find_entry, resolve_entry
from mcnn.data.archive.copies import is_copy
from mcnn.data.archive.local_copies import find_copy
from mcnn.data.folders import files_on_disk, glob_root, is_glob
from mcnn.data.keys import Keys
from mcnn.data.pairs import Dataset, find_splits, read_splits
from mcnn.data.splits.trials import held_out_trial
from mcnn.errors import UserError

Location = str | os.PathLike[str]
Folders = Location | Sequence[Location] | None

_BUNDLED = Path(__file__).with_name("bundled")


def load_dataset(
    name_or_path: Location,
    *,
    data_dir: Folders = None,
    offline: bool | None = None,
    resample: int = 0,
    label_column: str | None = None,
) -> Dataset:
    """Load `(X_train, y_train, X_test, y_test)`, each split as `read_series` gives it.

    `name_or_path` is an archive name in any spelling, or a folder or zip holding `X_TRAIN.*` and
    `X_TEST.*`. A name is looked for in the folder or folders of `data_dir` (default
    `MCNN_DATA_DIR`), the bundled datasets and the cache, then downloaded unless `offline` (default
    `MCNN_OFFLINE`). `resample` numbers a resample; 0 is the files' own split. `label_column` is as
    in `read_series`.
    """
    if not isinstance(resample, Integral) or not 0 <= resample < 2**32:
        raise UserError(f"resample must be a whole number from 0 to {2**32 - 1}, not {resample!r}")
    location = locate(name_or_path, data_dir, offline)
    data, train, test = read_splits(location, Keys(label_column=label_column))
    seek_overlaps = resample > 0 and not is_archive_copy(name_or_path, location, data)
    return held_out_trial(data, train, test, resample, seek_overlaps).data


def locate(name_or_path: Location, data_dir: Folders, offline: bool | None) -> Path:
    wanted = _entry_or_path(name_or_path)
    if isinstance(wanted, Entry):
        return download(wanted.name, data_dir=data_dir, offline=offline)
    return wanted


def is_archive_copy(name_or_path: Location, location: Path, dataset: Dataset) -> bool:
    # What was bundled or downloaded needs no check.
    verdict = location.parent in (_BUNDLED, cache_dir()) or is_copy(
        dataset_name(name_or_path), dataset
    )
    if verdict is None:
        wanted = _entry_or_path(name_or_path)
        return isinstance(wanted, Entry) and wanted.n_test in (None, len(dataset.y_test))
    return verdict


def download(name: str, *, data_dir: Folders = None, offline: bool | None = None) -> Path:
    """The folder or zip of an archive dataset, fetched into the cache if no copy is at hand."""
    entry = resolve_entry(name)
    for folder in _folders(data_dir or os.environ.get("MCNN_DATA_DIR") or []):
        if copy := find_copy(entry, folder, cache_dir()):
            return copy
    cached = cache_dir() / f"{entry.name}.zip"
    for copy in (_BUNDLED / cached.name, cached):
        if copy.is_file():
            return copy
    if offline is None:
        offline = os.environ.get("MCNN_OFFLINE", "").lower() not in ("", "0", "false", "no", "off")
    try:
        if offline:
            raise UserError("downloads are off (data.offline or MCNN_OFFLINE)")
        from mcnn.data.archive.fetching import fetch  # requests is slow to import and rarely needed

        fetch(entry, cached)
    except UserError as error:
        raise UserError(
            f"{entry.name} is not available: {error}. To use a local copy, set data.dir or "
            f"MCNN_DATA_DIR to a folder holding {entry.name}/ or {entry.name}.zip"
        ) from None
    return cached


def dataset_name(name_or_path: Location, keys: Keys | None = None) -> str:
    """The archive's name; or for a path the X of its `X_TRAIN.*`, or else its own."""
    wanted = _entry_or_path(name_or_path)
    if isinstance(wanted, Entry):
        return wanted.name
    if splits := find_splits(wanted, keys):
        return splits.name
    own = Path(os.path.abspath(glob_root(wanted) if is_glob(wanted) else wanted))
    return own.name if own.is_dir() else Path(own.name.removesuffix(".gz")).stem


def cache_dir() -> Path:
    from platformdirs import user_cache_dir

    return Path(os.environ.get("MCNN_CACHE_DIR") or user_cache_dir("mcnn")).expanduser()


def _folders(given: Location | Sequence[Location]) -> list[Path]:
    if isinstance(given, str) and not os.path.exists(os.path.expanduser(given)):
        given = list(filter(None, re.split(f"[,{os.pathsep}]", given)))
    return [
        Path(path).expanduser()
        for path in ([given] if isinstance(given, str | os.PathLike) else given)
    ]


def _entry_or_path(name_or_path: Location) -> Entry | Path:
    # A name wins over a folder of that name, so that results never depend on the working directory.
    # Outside UCR, names such as Heartbeat are too likely to be someone's own folder.
    entry = find_entry(name_or_path) if isinstance(name_or_path, str) else None
    if entry and (entry.archive == "ucr" or not os.path.exists(name_or_path)):
        return entry
    text = str(name_or_path)
    path = Path(os.path.expanduser(text))
    if text and (os.path.exists(path) or (is_glob(path) and files_on_disk(path))):
        return path
    if is_glob(path) or "/" in text or os.sep in text or path.suffix:
        raise UserError(f"{text}: no such folder or zip, nor a file")
    return resolve_entry(text)
