"""Keep a command's output off its inputs, and off the files of run records."""

import glob
from collections.abc import Iterable, Iterator
from pathlib import Path

from mcnn.errors import UserError
from mcnn.records.contents import EXTRAS
from mcnn.records.format import ARCHIVED_LABELS, PREDICTIONS, REPORT, RESULT, SEARCH_CACHE
from mcnn.records.packs import SUFFIX

RECORD_FILES = (RESULT, PREDICTIONS, ARCHIVED_LABELS, SEARCH_CACHE, *EXTRAS)


def check_output(out: Path, inputs: Iterable[Path]) -> None:
    """Raises if writing the file `out` would cost one. An input may be a folder or a glob."""
    # The name counts as well as what it leads to, since a record's file may itself be a link.
    if any(map(_is_of_a_record, (out.parent.resolve() / out.name, out.resolve()))):
        raise UserError(f"--out {out} would overwrite a file of a run record")
    if out.is_file():
        for source in inputs:
            if any(file.exists() and out.samefile(file) for file in _files_of(source)):
                raise UserError(f"--out {out} would overwrite an input, {source}")


def _is_of_a_record(path: Path) -> bool:
    # In lower case, for the file systems that ignore it.
    if path.name.lower() in RECORD_FILES and (path.parent / RESULT).exists():
        return True
    is_in_report = path.parent.name == REPORT and (path.parent.parent / RESULT).exists()
    return (is_in_report or path.name.endswith(SUFFIX)) and path.exists()


def _files_of(source: Path) -> Iterator[Path]:
    yield from source.parents  # One of them may be the zip that it lies in.
    pattern = glob.escape(str(source)) if source.exists() else str(source)
    for match in glob.iglob(pattern, recursive=True):
        yield Path(match)
        # Unlike Path.rglob, this follows links to folders.
        yield from map(Path, glob.iglob(f"{glob.escape(match)}/**", recursive=True))
