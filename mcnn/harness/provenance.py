"""Which code and which machine made a run. No path, user or host name is recorded."""

import platform
import subprocess
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path
from shutil import which
from typing import Any

from threadpoolctl import threadpool_info

import mcnn

DISTRIBUTIONS = {
    "aeon": "aeon",
    "numba": "numba",
    "numpy": "numpy",
    "pyts": "pyts",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "torch": "torch",
}


def describe_environment(device: str) -> dict[str, Any]:
    loaded = {
        name: version(name) for module, name in DISTRIBUTIONS.items() if module in sys.modules
    }
    return {
        "versions": {"python": platform.python_version(), "mcnn": mcnn.__version__, **loaded},
        "device": device,
        "hardware": _hardware(device),
        "threads": _threads(),
    }


@cache
def current_commit() -> str | None:
    """The checkout's commit, with "-dirty" if its code has changes. None for an installed wheel."""
    checkout = Path(mcnn.__file__).resolve().parents[1]
    if not (checkout / ".git").exists() or not which("git"):
        return None

    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(checkout), *arguments]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()

    commit = git("rev-parse", "HEAD")
    changed = git("status", "--porcelain", "--", "mcnn", "baselines", "configs")
    return commit + ("-dirty" if changed else "") if commit else None


def _hardware(device: str) -> str:
    if device.startswith("cuda"):
        return str(sys.modules["torch"].cuda.get_device_name(device))
    return f"{platform.system()} {platform.machine()}"


def _threads() -> int:
    if "torch" in sys.modules:
        return int(sys.modules["torch"].get_num_threads())
    return max((pool["num_threads"] for pool in threadpool_info()), default=1)
