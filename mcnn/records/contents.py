"""The files beside a `result.json`, each checked against what that says of it."""

from pathlib import Path
from typing import Any

from mcnn.errors import UserError
from mcnn.records.format import CURVES, CV_RESULTS, MISTAKES, MODEL, PREDICTIONS, Record, checksum

EXTRAS = (MODEL, CV_RESULTS, CURVES, MISTAKES)
_HEADER_START = 8  # A safetensors file opens with its header's length, and then JSON.


class LostFileError(UserError):
    """A file that a record no longer has. Its other figures still stand."""


class DamagedFileError(UserError):
    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(f"{path} cannot be read: {cause}. Run it again with rerun=true.")


def describe_files(files: dict[str, bytes]) -> dict[str, Any]:
    """The fields of `result.json` that `read_file` checks."""
    extras = {name: files[name] for name in EXTRAS if name in files}
    return {
        "predictions_checksum": checksum(files[PREDICTIONS]),
        "files": {name: {"bytes": len(b), "checksum": checksum(b)} for name, b in extras.items()},
    }


def expected_checksum(record: Record, name: str) -> str | None:
    if name == PREDICTIONS:
        return record.content.get("predictions_checksum")
    return _described(record, name).get("checksum")


def read_file(record: Record, name: str) -> bytes | None:
    """None if the record has no such file. Raises `DamagedFileError` if it has changed."""
    path = record.path.with_name(name)
    if record.packed or not path.exists():
        return None
    check_size(record, name)
    content, expected = path.read_bytes(), expected_checksum(record, name)
    if expected and checksum(content) != expected:
        raise DamagedFileError(path, "it has changed since its run wrote it")
    return content


def check_size(record: Record, name: str) -> None:
    """Raises `DamagedFileError` if the file is cut short, without reading it all."""
    path, expected = record.path.with_name(name), _described(record, name).get("bytes")
    if expected is not None and (size := path.stat().st_size) != expected:
        raise DamagedFileError(path, f"it has {size} bytes, and its run wrote {expected}")
    if expected is None and name == MODEL and _is_cut_short(path):
        raise DamagedFileError(path, "it is cut short")


def _described(record: Record, name: str) -> dict[str, Any]:
    return record.content.get("files", {}).get(name, {})


def _is_cut_short(model: Path) -> bool:
    """By the file's own header. Another package's `save` may write any format, which has none."""
    from safetensors import SafetensorError, safe_open

    with model.open("rb") as file:
        start = file.read(_HEADER_START + 1)
    if len(start) <= _HEADER_START or not start.endswith(b"\0\0\0{"):
        return len(start) <= _HEADER_START
    try:
        with safe_open(model, framework="numpy"):
            return False
    except SafetensorError:
        return True
