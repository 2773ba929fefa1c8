"""The files of a folder, a zip or a glob, and the fields that their paths hold."""

import glob
import posixpath
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from mcnn.data.files.source import File, read_file, reading
from mcnn.errors import UserError

# In order of preference: the archive's zips hold several formats, and .ts keeps the most.
SUFFIXES = (
    *(".ts", ".tsv", ".csv", ".txt", "", ".arff", ".parquet", ".xlsx", ".xlsm", ".npz", ".npy"),
    *(".mat", ".wav", ".dat"),
)
SENSOR = "sensor"
RECORDING = ""  # among a path's fields, the path with * for its sensor
_HIDDEN = re.compile(r"(^|/)(\.[^./]|__MACOSX/|~\$|Thumbs\.db$|desktop\.ini$)")
_ZIPS_INSIDE = (".xlsx", ".xlsm", ".npz")
_FIELD = re.compile(r"\{(\w+)\}|\*+")


class Folder(NamedTuple):
    root: Path
    names: list[str]  # relative to `root`, with "/"
    archive: zipfile.ZipFile | None = None
    is_one_file: bool = False

    def read(self, name: str) -> File:
        return read_file(self.root / name, self.archive)


def is_glob(location: Path) -> bool:
    return glob.has_magic(str(location)) and not location.exists()


def is_one_file(location: Path) -> bool:
    suffix = location.suffix.lower()
    if location.is_dir() or is_glob(location) or suffix == ".zip":
        return False
    return suffix in _ZIPS_INSIDE or not (location.is_file() and zipfile.is_zipfile(location))


def glob_root(location: Path) -> Path:
    return next(parent for parent in location.parents if not is_glob(parent))


def files_on_disk(location: Path) -> list[Path]:
    if location.is_dir():
        location = Path(glob.escape(str(location)), "**")
    elif not is_glob(location):
        return [location]
    return [path for path in map(Path, glob.glob(str(location), recursive=True)) if path.is_file()]


@contextmanager
def open_folder(location: Path) -> Iterator[Folder]:
    """One file is a folder that holds only it."""
    with ExitStack() as stack:
        if is_one_file(location):
            yield Folder(location.parent, [location.name], is_one_file=True)
            return
        root, archive = glob_root(location) if is_glob(location) else location, None
        if location.is_dir() or is_glob(location):
            names = [path.relative_to(root).as_posix() for path in files_on_disk(location)]
        else:
            if location.exists() and not zipfile.is_zipfile(location):
                raise UserError(f"{location}: not a folder or an intact zip")
            with reading(location):
                archive = stack.enter_context(zipfile.ZipFile(location))
            names = [name for name in archive.namelist() if not name.endswith("/")]
        yield Folder(root, sorted(name for name in names if not _HIDDEN.search(name)), archive)


def suffix_of(name: str) -> str:
    return PurePosixPath(name.lower().removesuffix(".gz")).suffix


def path_fields(pattern: str, paths: Sequence[str]) -> dict[str, dict[str, str]]:
    """For each path whose end fits `pattern`, its fields. None of those spans a "/".

    A * may, so the pattern starts just below the folder that all share, if its fields vary there.
    """
    shared = posixpath.commonpath([posixpath.dirname(path) for path in paths] or [""])
    at_ends = _fitted(pattern, paths, "(?:.*/)?")
    at_top = (
        _fitted(pattern, paths, re.escape(shared + "/" * bool(shared))) if "*" in pattern else {}
    )
    values = {tuple(text for name, text in own.items() if name) for own in at_top.values()}
    return at_ends | at_top if len(values) > 1 else at_ends


def _fitted(pattern: str, paths: Sequence[str], start: str) -> dict[str, dict[str, str]]:
    pattern = pattern.replace("\\", "/").removeprefix("./")
    names, texts = [match[1] for match in _FIELD.finditer(pattern)], _FIELD.split(pattern)[::2]
    if any(set("{}") & set(text) for text in texts):
        raise UserError(f"data.path_pattern has a brace that is no field like {{label}}: {pattern}")

    def compiled(lazy: str) -> re.Pattern[str]:
        parts = [f"([^/]+{lazy})" if name else f"(.*{lazy})" for name in names]
        body = "".join(re.escape(t) + p for t, p in zip(texts, [*parts, ""], strict=True))
        return re.compile(start + body, re.IGNORECASE)

    def fields_of(match: re.Match[str]) -> list[tuple[str, str]]:
        return [(name, text) for name, text in zip(names, match.groups(), strict=True) if name]

    lazy, greedy, found = compiled("?"), compiled(""), {}
    for path in paths:
        if not ((match := lazy.fullmatch(path)) and (rival := greedy.fullmatch(path))):
            continue
        if fields_of(match) != fields_of(rival):
            # "walk_fast_1" parts where the words end and the numbers begin, if only one way does.
            ours, theirs = (sum(map(_mixes_words_and_numbers, m.groups())) for m in (match, rival))
            if ours == theirs:
                either = f"{dict(fields_of(match))} or {dict(fields_of(rival))}"
                raise UserError(f"{path} fits data.path_pattern in two ways: {either}")
            match = match if ours < theirs else rival
        recording = path
        for group in reversed([n for n, name in enumerate(names, 1) if name == SENSOR]):
            recording = f"{recording[: match.start(group)]}*{recording[match.end(group) :]}"
        if len(fields := dict(fields_of(match))) == len(set(fields_of(match))):  # Repeats agree.
            found[path] = fields | {RECORDING: recording}
    return found


def _mixes_words_and_numbers(text: str) -> bool:
    parts = re.split(r"[\W_]+", text)
    return any(map(str.isalpha, parts)) and any(re.search(r"\d", part) for part in parts)
