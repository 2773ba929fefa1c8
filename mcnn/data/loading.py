"""A file, or all the files of a folder, as one frame."""

import re
from pathlib import Path, PurePosixPath

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from mcnn.data.files.cells import Words
from mcnn.data.files.column import Column
from mcnn.data.files.formats import open_content
from mcnn.data.files.frame import Frame, stacked
from mcnn.data.files.source import File, errors_named, read_file
from mcnn.data.folders import RECORDING, SENSOR, SUFFIXES, Folder, path_fields, suffix_of
from mcnn.data.infer.framing import to_frame
from mcnn.data.keys import Keys, Purpose
from mcnn.data.long import natural
from mcnn.data.reading import counted, listed
from mcnn.errors import UserError

FILE = "file"
_PROSE = re.compile(r"(read.?me|licen[cs]e|changelog|citation)\b", re.IGNORECASE)


def load(
    folder: Folder, names: list[str], keys: Keys, purpose: Purpose
) -> tuple[Frame, Frame | None]:
    """The data in the files `names`, and its labels file."""
    labels = None
    if found := _labels_file(folder, keys, purpose):
        names = [name for name in names if not _is_same(folder.root / name, found.source)]
        labels = frame_of_file(found, Keys(), Purpose(), is_list=True)
    if not (fields := _fields(folder, names, keys, purpose)):
        raise UserError(
            f"no file fits data.path_pattern={keys.path_pattern}; one is {names[0]}"
            if keys.path_pattern and names
            else "it holds no file of series"
        )
    bar = tqdm(fields, desc="Reading", unit="file", leave=False, delay=1, disable=None)
    frames = [frame_of_file(folder.read(name), keys, purpose, len(fields) > 1) for name in bar]
    frame = stacked(frames)
    frame.notes = [note for each in frames for note in each.notes][:3]
    if others := [name for name in names if name not in fields]:
        has_pattern = len(next(iter(fields.values()))) > 1 or keys.path_pattern
        why = "that data.path_pattern does not fit" if has_pattern else "of other kinds"
        frame.notes.append(f"{counted(len(others), 'file')} {why} ({listed(others, 5)})")
    _add_fields(frame, frames, fields)
    return frame, labels


def frame_of_file(
    file: File, keys: Keys, purpose: Purpose, is_many: bool = False, is_list: bool = False
) -> Frame:
    with errors_named(file.source):
        return to_frame(open_content(file), file.source, keys, purpose, is_many, is_list)


def _labels_file(folder: Folder, keys: Keys, purpose: Purpose) -> File | None:
    """Among the data or beside it, and else where the path leads. New data need not have one."""
    name = keys.labels_file or (purpose.trained and purpose.trained.labels_file)
    if not name:
        return None
    inside = [own for own in folder.names if f"/{own}".endswith(f"/{name}")]
    if len(inside) == 1:
        return folder.read(inside[0])
    for path in [folder.root / name, *[Path(name).expanduser()] * bool(keys.labels_file)]:
        if path.is_file():
            return read_file(path)
    if keys.labels_file or purpose.labels is True:
        raise UserError(f"data.labels_file: {len(inside) or 'no'} files are called {name}")
    return None


def _is_same(path: Path, source: str) -> bool:
    return path.name == Path(source).name and path.resolve() == Path(source).resolve()


def _fields(
    folder: Folder, names: list[str], keys: Keys, purpose: Purpose
) -> dict[str, dict[str, str]]:
    """The files to read, in order. New files need not lie in folders like training's."""
    names = sorted(names, key=natural)
    own = [name for name in names if not _PROSE.match(PurePosixPath(name).name)]
    own = [name for name in own if suffix_of(name) in SUFFIXES] or own
    pattern = keys.path_pattern or (purpose.trained and purpose.trained.path_pattern) or ""
    # The folders above one file, or above a glob, may be its fields.
    above = f"{folder.root.absolute().as_posix()}/" * bool(folder.is_one_file or keys.path_pattern)
    tries = [(pattern, ""), (pattern, above)] * bool(pattern)
    if pattern and not keys.path_pattern:
        tries += [(re.sub(part, "", pattern), "") for part in (".*/", r"\{label\}[_ .-]?|.*/")]
    for each, prefix in tries:
        found = path_fields(each, [prefix + name for name in names])
        if found and (each == pattern or len(found) >= len(own) or f"{{{SENSOR}}}" in each):
            return {
                path.removeprefix(prefix): fields
                | {RECORDING: fields[RECORDING].removeprefix(prefix)}
                for path, fields in found.items()
            }
    kept = [] if keys.path_pattern else names if folder.is_one_file else own
    return {name: {RECORDING: name} for name in kept}


def _add_fields(frame: Frame, parts: list[Frame], fields: dict[str, dict[str, str]]) -> None:
    """As columns. Where they do not tell recordings apart, a file's name does."""
    cells = {name: [own[name] for own in fields.values()] for name in next(iter(fields.values()))}
    recordings = [own[RECORDING] for own in fields.values()]
    del cells[RECORDING]
    ids = [texts for name, texts in cells.items() if name not in ("label", SENSOR)]
    if max(len(set(zip(*ids, strict=True))), 1) < len(set(recordings)):
        cells[FILE] = recordings
    files = np.repeat(np.arange(len(parts), dtype=np.int32), list(map(len, parts)))
    for name, texts in cells.items():
        for part in parts:
            if name in part.columns and part[name].n_distinct > 1:
                raise UserError(
                    f"{name!r} is both in the path and a column of {part.places.sources[0]}; give "
                    "the field another name in data.path_pattern, or write * for it"
                )
        nothing = np.broadcast_to(np.nan, len(frame))
        frame.columns[name] = Column(
            name, frame.places, nothing, files + 1, Words([pa.array(texts)])
        )
    frame.fields = list(cells)
