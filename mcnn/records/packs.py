"""Many archived records in one compressed file, with a line of JSON for each."""

import json
import lzma
from collections.abc import Iterable
from pathlib import Path

from mcnn.errors import UserError
from mcnn.records.format import NewerFormatError, Packed

SUFFIX = ".records.jsonl.xz"
_FORMAT_VERSION = 1


def find_packs(folder: Path) -> list[Path]:
    return sorted(folder.rglob(f"*{SUFFIX}"))


def read_pack(path: Path) -> list[Packed]:
    try:
        lines = list(map(json.loads, lzma.decompress(path.read_bytes()).splitlines()))
        if any(line["pack_version"] > _FORMAT_VERSION for line in lines):
            raise NewerFormatError(f"{path} is in a later release's format. Upgrade mcnn.")
        return [Packed(*(line[name] for name in Packed._fields)) for line in lines]
    except NewerFormatError:
        raise
    except (OSError, lzma.LZMAError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is not a usable pack of run records ({error}).") from error


def pack_bytes(records: Iterable[Packed]) -> bytes:
    lines = ({"pack_version": _FORMAT_VERSION} | record._asdict() for record in records)
    return lzma.compress("".join(f"{json.dumps(line)}\n" for line in lines).encode())
