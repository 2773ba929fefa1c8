"""Writing a folder of generated files without leaving a half-written or outdated one."""

import json
import tempfile
from pathlib import Path
from typing import Any

from mcnn.errors import UserError

SUMMARY_NAME = "summary.json"


def write_folder(out: Path, files: dict[str, bytes], summary: dict[str, Any]) -> None:
    """Write `files` and a summary that lists them, and remove what only the last summary listed.

    Nothing in `out` changes until every file is on the disk. Other files there are left alone.
    """
    summary = _rounded(summary) | {"files": sorted(files)}
    text = json.dumps(summary, indent=2, ensure_ascii=False) + "\n"
    outdated = _listed_files(out) - files.keys()
    files = files | {SUMMARY_NAME: text.encode()}
    try:
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out, prefix=".writing-") as staging:
            for name, content in files.items():
                Path(staging, name).write_bytes(content)
            for name in files:
                Path(staging, name).replace(out / name)
        for path in out.iterdir():
            if path.name in outdated:
                path.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"Cannot write to {out}: {error.strerror}.") from error


def _listed_files(out: Path) -> set[str]:
    path = out / SUMMARY_NAME
    if not path.is_file():
        return set()
    try:
        return set(json.loads(path.read_bytes())["files"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(
            f"{path} was not written by mcnn. Move it, or choose another --out."
        ) from error


def _rounded(value: Any) -> Any:
    """Six digits, as the last ones of a float can differ between machines."""
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    return float(f"{value:.6g}") if isinstance(value, float) else value
