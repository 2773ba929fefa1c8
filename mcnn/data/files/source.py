"""A file, a packed file or a zip member as bytes, and as numbered lines of text."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from mcnn.data import limits
from mcnn.errors import UserError

# zipfile raises RuntimeError for a password or an unknown compression method.
READ_ERRORS = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)
_HEAD_BYTES = 2**19
_MIN_HEAD_LINES = 50


class Line(NamedTuple):
    source: str
    number: int
    text: str

    def __str__(self) -> str:
        return f"{self.source}, line {self.number}" if self.number else self.source

    def error(self, cause: str) -> UserError:
        return UserError(f"{self}: {cause}")


class File(NamedTuple):
    source: str
    suffix: str  # in lower case, and without ".gz"
    content: bytes

    @property
    def is_binary(self) -> bool:
        return self.suffix in (".parquet", ".xlsx", ".xlsm")

    def head(self) -> "File":
        """The first lines of a large text file, which show its layout. Any other file is itself."""
        end = self.content.find(b"\n", _HEAD_BYTES)
        if self.is_binary or len(self.content) < 2 * _HEAD_BYTES or end < 0:
            return self
        head = self.content[:end]
        # Few lines in that many bytes are whole series, of which more must be seen.
        return self._replace(content=head) if head.count(b"\n") > _MIN_HEAD_LINES else self

    def lines(self) -> list[Line]:
        """The lines that are not blank."""
        limits.check_lines(self.source, self.content.count(b"\n") or self.content.count(b"\r"))
        lines = []
        for number, raw in enumerate(self.content.splitlines(), start=1):
            try:
                # Decoding each line also drops the byte-order marks inside joined files.
                text = raw.decode("utf-8-sig")
            except UnicodeDecodeError:
                text = "\0"
            if "\0" in text:
                cause = "not UTF-8 text; save the file as CSV UTF-8, .xlsx or .parquet"
                raise Line(self.source, number, "").error(cause)
            if text and not text.isspace():
                lines.append(Line(self.source, number, text))
        if not lines:
            raise UserError(f"{self.source}: the file is empty")
        return lines


def read_file(path: Path, member: str | None = None, max_bytes: int | None = None) -> File:
    """A file, or a member of the zip at `path`."""
    name, limit = path / member if member else path, max_bytes or limits.MAX_BYTES
    try:
        with ExitStack() as stack:
            file: IO[bytes]
            if member is None:
                size, file = path.stat().st_size, stack.enter_context(path.open("rb"))
            else:
                archive = stack.enter_context(zipfile.ZipFile(path))
                size, file = (
                    archive.getinfo(member).file_size,
                    stack.enter_context(archive.open(member)),
                )
            limits.check_bytes(str(name), size, limit)
            is_packed = name.suffix.lower() == ".gz"
            # Neither a pipe nor packed data has a size to check first.
            content = (gzip.GzipFile(fileobj=file) if is_packed else file).read(limit + 1)
    except READ_ERRORS as error:
        raise unreadable(name, error) from None
    limits.check_bytes(str(name), len(content), limit)
    return File(str(name), Path(name.stem if is_packed else name).suffix.lower(), content)


def unreadable(source: str | Path, error: Exception) -> UserError:
    return UserError(f"{source}: cannot be read: {getattr(error, 'strerror', None) or error}")


@contextmanager
def errors_named(source: str) -> Iterator[None]:
    """Put the file's name before any error that lacks it."""
    try:
        yield
    except UserError as error:
        if str(error).startswith(source):
            raise
        raise UserError(f"{source}: {error}") from None
