"""Download an archive dataset into the cache, trying each source in turn."""

import hashlib
import io
import json
import zipfile
from pathlib import Path

from filelock import FileLock

from mcnn.data.archive.catalogue import Entry
from mcnn.data.archive.transfer import get
from mcnn.data.pairs import read_splits
from mcnn.errors import UserError
from mcnn.files import replacing

ZENODO_RECORD = "https://zenodo.org/api/records/{record}"
ARCHIVE_ZIP = "https://timeseriesclassification.com/aeon-toolkit/{name}.zip"


def fetch(entry: Entry, target: Path) -> None:
    """Write the dataset as a zip at `target`, which appears only once it is whole and checked."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not target.exists():  # another process may have fetched it while this one waited
                _fetch_from_any_source(entry, target)
    except OSError as error:
        raise UserError(
            f"cannot write to the cache {target.parent} (MCNN_CACHE_DIR): {error.strerror}"
        ) from None


def _fetch_from_any_source(entry: Entry, target: Path) -> None:
    failures = []
    for source, download in (("Zenodo", _from_zenodo), ("the archive's site", _from_archive_site)):
        try:
            with replacing(target) as partial:
                partial.write_bytes(download(entry))
                _check_content(entry, partial)
            return
        except UserError as error:
            failures.append(f"{source}: {str(error).replace(str(partial), 'its download')}")
    raise UserError("; ".join(failures))


def _from_zenodo(entry: Entry) -> bytes:
    record = get(ZENODO_RECORD.format(record=entry.zenodo_record))
    try:
        listed = {
            file["key"].lower(): (file["links"]["self"], file.get("checksum") or "")
            for file in json.loads(record)["files"]
        }
    except (ValueError, KeyError, TypeError):
        raise UserError("the answer is not a record of files") from None
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name in (f"{entry.name}_TRAIN.ts", f"{entry.name}_TEST.ts"):
            if name.lower() not in listed:
                raise UserError(f"the record has no {name}")
            url, checksum = listed[name.lower()]
            content = get(url, title=name)
            md5 = hashlib.md5(content, usedforsecurity=False).hexdigest()
            if checksum.startswith("md5:") and checksum != f"md5:{md5}":
                raise UserError(f"{name} does not match its checksum")
            archive.writestr(name, content)
    return packed.getvalue()


def _from_archive_site(entry: Entry) -> bytes:
    return get(ARCHIVE_ZIP.format(name=entry.name), title=f"{entry.name}.zip")


def _check_content(entry: Entry, download: Path) -> None:
    if not zipfile.is_zipfile(download):
        raise UserError(f"{download}: not an intact zip")
    X_train, y_train, X_test, _ = read_splits(download)[0]
    found = (len(X_train), len(X_test), len(set(y_train)), X_train.shape[-1])
    expected = (entry.n_train, entry.n_test, entry.n_classes, entry.length)
    # The archive's summary miscounts some datasets outside the paper, so those only have to parse.
    if entry.role == "paper" and found != expected:
        raise UserError(f"(training, test, classes, length) is {found}, not {expected}")
