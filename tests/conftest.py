"""Fixtures and safeguards for the whole suite."""

import os
from pathlib import Path
from shutil import which

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"

# Tests must never write to the developer's own tracking server.
os.environ.pop("MLFLOW_TRACKING_URI", None)
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
# Tests name their own data, and often run in another folder.
os.environ.pop("MCNN_DATA_DIR", None)
# Starting Numba's pool would otherwise give torch every core, in each of pytest's processes.
os.environ["NUMBA_NUM_THREADS"] = "1"


@pytest.fixture(scope="session")
def shared():
    """The reference material (UCR copies, format samples, the paper's tables)."""
    if not SHARED.is_dir():
        pytest.skip("needs the reference material in ../shared, which is not redistributable")
    return SHARED


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        if (absent := [name for name in mark.args if not which(name)]) and not os.environ.get("CI"):
            pytest.skip(f"needs {absent[0]} on the PATH")
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")
