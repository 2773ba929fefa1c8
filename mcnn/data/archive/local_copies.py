"""Find an archive dataset in the user's own copy: a folder of datasets, or the archive's zip."""

import zipfile
from pathlib import Path, PurePosixPath

from mcnn.data import limits
from mcnn.data.archive.catalogue import Entry, find_entry
from mcnn.data.files.source import READ_ERRORS, unreadable
from mcnn.files import replacing

# As several public download scripts give it.
_ARCHIVE_PASSWORD = b"someone"
_ARCHIVE_NAMES = ("ucr", "uea", "tser", "univariate", "multivariate")


def find_copy(entry: Entry, data_dir: Path, cache: Path) -> Path | None:
    """The dataset's folder or zip in `data_dir`, or in a copy of the whole archive inside that."""
    try:
        if data_dir.is_file():
            return _from_archive(entry, data_dir, cache)
        children = sorted(data_dir.iterdir())
    except READ_ERRORS as error:
        raise unreadable(f"data.dir (MCNN_DATA_DIR) {data_dir}", error) from None
    for child in children:
        if find_entry(child.name.removesuffix(".zip")) == entry:
            return child
    for child in children:
        is_archive = child.name.lower().startswith(_ARCHIVE_NAMES)
        if (
            is_archive
            and (child.is_dir() or child.suffix == ".zip")
            and (copy := find_copy(entry, child, cache))
        ):
            return copy
    return None


def _from_archive(entry: Entry, path: Path, cache: Path) -> Path | None:
    """The dataset as a zip of its own in the cache, since Python decrypts only 1 MB a second."""
    with zipfile.ZipFile(path) as archive:
        files = {PurePosixPath(member.filename): member for member in archive.infolist()}
        folders = {file.parent for file in files if "__MACOSX" not in file.parts}
        # Deeper down, the archive has padded and interpolated versions under the same names.
        mine = [folder for folder in folders if find_entry(folder.name) == entry]
        if not mine:
            return None
        folder = min(mine, key=lambda folder: (len(folder.parts), folder))
        members = {file.name: files[file] for file in files if file.parent == folder}
        version = sum(member.CRC for member in members.values())
        target = cache / "unpacked" / f"{version:x}" / f"{entry.name}.zip"
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            with (
                replacing(target) as partial,
                zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy,
            ):
                for name, member in members.items():
                    limits.check_bytes(f"{path}/{member.filename}", member.file_size)
                    copy.writestr(name, archive.read(member, _ARCHIVE_PASSWORD))
    return target
