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
# Without a GPU, Triton's interpreter runs its kernels on the CPU.
os.environ.setdefault("TRITON_INTERPRET", "0" if which("nvidia-smi") else "1")


@pytest.fixture(scope="session")
def shared():
    """The reference material (UCR copies, format samples, the paper's tables)."""
    if not SHARED.is_dir():
        pytest.skip("needs the reference material in ../shared, which is not redistributable")
    return SHARED


@pytest.fixture
def replays(monkeypatch):
    """The CUDA graphs that have been replayed."""
    import torch

    graphs, replay = set(), torch.cuda.CUDAGraph.replay

    def counted(graph):
        graphs.add(graph)
        replay(graph)

    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", counted)
    return graphs


@pytest.fixture
def warned(caplog):
    """Gives the lines that have been logged."""
    from mcnn.errors import warn_once

    warn_once.cache_clear()
    return lambda: caplog.messages


def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        if (absent := [name for name in mark.args if not which(name)]) and not os.environ.get("CI"):
            pytest.skip(f"needs {absent[0]} on the PATH")
    if item.get_closest_marker("triton") and not os.environ.get("CI"):
        pytest.importorskip("triton")
    if item.get_closest_marker("interpreted") and os.environ["TRITON_INTERPRET"] != "1":
        pytest.skip("the GPU runs these kernels itself")
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")
