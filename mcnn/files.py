"""Write files so that a crash or a full disk never leaves half of one."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` once it is whole and on disk."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        flush_to_disk(partial)
        partial.replace(path)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(partial)):
            raise
        # A failed write names no file, or only the temporary one.
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_files(contents: Mapping[Path, bytes]) -> None:
    """No file changes until all are on the disk. They then take their places in the order given."""
    with ExitStack() as stack:
        for path in reversed(list(contents)):
            partial = stack.enter_context(replacing(path))
            partial.write_bytes(contents[path])
            flush_to_disk(partial)  # Before any is renamed: a full disk may show only now.


def flush_to_disk(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_bytes(text.encode())


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def remove_partial_files(folder: Path) -> None:
    """Clear what killed writers left. The caller must be the folder's only writer."""
    for partial in folder.glob(".*.partial*"):
        if partial.is_dir():
            shutil.rmtree(partial)
        else:
            partial.unlink()
