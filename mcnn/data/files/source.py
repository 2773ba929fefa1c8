"""A file, a packed file or a zip member, as a stream of bytes or as blocks of text."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from mcnn.data import limits
from mcnn.errors import UserError

# zipfile raises RuntimeError for a password or an unknown compression method.
READ_ERRORS = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)
BLOCK_SIZE = 2**22


class _PlacedError(UserError):
    """It names its file already."""


class Line(NamedTuple):
    source: str
    number: int
    text: str = ""
    unit: str = "line"

    def __str__(self) -> str:
        return f"{self.source}, {self.unit} {self.number}"

    def error(self, cause: str) -> UserError:
        return _PlacedError(f"{self}: {cause}")


class File(NamedTuple):
    source: str
    suffix: str  # in lower case, and without ".gz"
    content: bytes | Path  # A plain file stays on the disk, since its text outweighs its numbers.

    def open(self) -> IO[bytes]:
        if isinstance(self.content, bytes):
            return io.BytesIO(self.content)
        with reading(self.source):
            return self.content.open("rb")

    def count_lines(self) -> int:
        """No fewer than there are."""
        with self.open() as stream:
            count = 1
            while chunk := stream.read(BLOCK_SIZE):
                count += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))
                count += chunk.count(b"\r") - chunk.count(b"\r\n") if b"\r" in chunk else 0
        return count

    def blocks(self) -> Iterator[tuple[int, str]]:
        """Whole lines that end in a line feed, with the number of the first."""
        number = 1
        with io.TextIOWrapper(self.open(), "utf-8", "surrogateescape") as stream:
            while text := stream.read(BLOCK_SIZE) + stream.readline():
                bad = text.find("\0")
                try:
                    text.isascii() or text.encode()
                except UnicodeEncodeError as error:
                    bad = error.start
                if bad >= 0:
                    line = Line(self.source, number + text.count("\n", 0, bad))
                    raise line.error("not UTF-8 text; save it as CSV UTF-8, .xlsx or .parquet")
                # Files that were joined have a byte-order mark each.
                text = text.replace("\ufeff", "").replace("\N{MINUS SIGN}", "-")
                yield number, text.replace("\xa0", " ") + "\n" * (not text.endswith("\n"))
                number += text.count("\n")

    def check_unpacked_size(self) -> None:
        """For a format that is a zip inside."""
        with self.open() as stream, zipfile.ZipFile(stream) as archive:
            limits.check_bytes(self.source, sum(member.file_size for member in archive.infolist()))


def read_file(
    path: Path, archive: zipfile.ZipFile | None = None, max_bytes: int | None = None
) -> File:
    """The file at `path`, which may lead into `archive`."""
    source, limit = str(path), max_bytes or limits.MAX_BYTES
    is_packed = path.suffix.lower() == ".gz"
    suffix = Path(path.stem if is_packed else path).suffix.lower()
    with reading(source):
        member = archive and archive.getinfo(path.relative_to(str(archive.filename)).as_posix())
        limits.check_bytes(source, member.file_size if member else path.stat().st_size, limit)
        if not (archive or is_packed) and path.is_file():
            return File(source, suffix, path)
        with archive.open(member) if archive and member else path.open("rb") as stream:
            # Neither a pipe nor packed data has a size to check first.
            content = (gzip.GzipFile(fileobj=stream) if is_packed else stream).read(limit + 1)
    limits.check_bytes(source, len(content), limit)
    return File(source, suffix, content)


def unreadable(source: str | Path, error: Exception) -> UserError:
    return UserError(f"{source}: cannot be read: {getattr(error, 'strerror', None) or error}")


@contextmanager
def reading(source: str | Path) -> Iterator[None]:
    try:
        yield
    except READ_ERRORS as error:
        raise unreadable(source, error) from None


@contextmanager
def errors_named(source: str) -> Iterator[None]:
    """Put the file's name before any error that lacks it."""
    try:
        yield
    except UserError as error:
        if isinstance(error, _PlacedError):
            raise
        is_named = str(error).startswith(source)
        raise _PlacedError(error if is_named else f"{source}: {error}") from None
