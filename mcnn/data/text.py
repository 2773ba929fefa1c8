"""A file or zip member as numbered lines of text."""

import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple

from mcnn.data import limits
from mcnn.errors import UserError

# zipfile raises RuntimeError for a password or an unknown compression method.
READ_ERRORS = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


class Line(NamedTuple):
    source: str
    number: int
    text: str

    def __str__(self) -> str:
        return f"{self.source}, line {self.number}"

    def error(self, cause: str) -> UserError:
        return UserError(f"{self}: {cause}")


def read_lines(path: Path, member: str | None = None) -> list[Line]:
    """The lines of a file, or of a member of the zip at `path`, that are not blank."""
    source = str(path / member if member else path)
    try:
        content = _read_bytes(path, member, source)
        limits.check_lines(source, content.count(b"\n") or content.count(b"\r"))
        lines = []
        for number, raw in enumerate(content.splitlines(), start=1):
            # Decoding each line also drops the byte-order marks inside joined files.
            text = raw.decode("utf-8-sig")
            if text and not text.isspace():
                lines.append(Line(source, number, text))
    except UnicodeDecodeError:
        raise UserError(
            f"{source}, line {number}: not UTF-8 text; save the file as CSV UTF-8"
        ) from None
    except READ_ERRORS as error:
        raise unreadable(source, error) from None
    if not lines:
        raise UserError(f"{source}: the file is empty")
    return lines


def unreadable(source: str | Path, error: Exception) -> UserError:
    return UserError(f"{source}: cannot be read: {getattr(error, 'strerror', None) or error}")


def _read_bytes(path: Path, member: str | None, source: str) -> bytes:
    if member is None:
        limits.check_bytes(source, path.stat().st_size)
        with path.open("rb") as file:
            content = file.read(limits.MAX_BYTES + 1)  # a pipe has no size to check first
        limits.check_bytes(source, len(content))
        return content
    with zipfile.ZipFile(path) as archive, archive.open(member) as packed:
        size = archive.getinfo(member).file_size
        limits.check_bytes(source, size)
        return packed.read(size + 1)  # a zip that understates its size then fails its checksum
