"""The Triton kernels compile for each generation of GPU, and are used only where they are right."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import mcnn
from mcnn.models import proof

pytestmark = pytest.mark.triton
CPU, GPU = torch.device("cpu"), torch.device("cuda")


@pytest.mark.parametrize("capability", [80, 89, 90])
def test_every_kernel_compiles_without_a_device(capability):
    from mcnn.backends.cuda.program import TILES

    command = [sys.executable, Path(__file__).with_name("ahead_of_time.py"), str(capability)]
    printed = subprocess.check_output(
        command, env=os.environ | {"TRITON_INTERPRET": "0"}, text=True
    )
    sizes = np.array([line.split()[2:] for line in printed.splitlines()], int)
    assert len(sizes) == len(TILES)
    assert sizes[:, 0].min() > 0
    assert sizes[:, 1].max() <= 99 * 1024  # the shared memory of sm_89, which has the least


@pytest.fixture
def find_fault():
    """The proof without its cache, on the GPU or else in the interpreter."""
    device = GPU if torch.cuda.is_available() else CPU
    return lambda: proof.find_fault.__wrapped__(device, True)


@pytest.mark.parametrize(
    "where",
    [
        pytest.param("cpu", marks=pytest.mark.interpreted),
        pytest.param("cuda", marks=pytest.mark.gpu),
    ],
)
def test_right_kernels_pass_and_one_that_is_slightly_wrong_does_not(find_fault, monkeypatch, where):
    from mcnn.backends.cuda.kernels.descent import descend
    from mcnn.backends.cuda.program import Program

    if where == "cpu":  # The interpreter is slow.
        monkeypatch.setattr(proof, "_N_STEPS", 1)
    assert find_fault() is None
    launch = Program.launch

    def with_less_momentum(program, kernel, grid, *args):
        launch(program, kernel, grid, *((*args[:4], 0.8, *args[5:]) if kernel is descend else args))

    monkeypatch.setattr(Program, "launch", with_less_momentum)
    assert find_fault() == "the Triton kernels disagree with it"


def test_a_failure_and_a_missing_triton_are_named(find_fault, monkeypatch):
    def fail(*_):
        raise RuntimeError("Failed to find C compiler.\nPlease specify")

    monkeypatch.setattr("mcnn.backends.cuda.backend.Cuda.accepts", fail)
    assert find_fault() == "the Triton kernels failed (RuntimeError: Failed to find C compiler.)"
    monkeypatch.delitem(sys.modules, "mcnn.backends.cuda.backend")
    monkeypatch.setitem(sys.modules, "triton", None)
    assert find_fault() == "triton is not installed"


@pytest.mark.gpu
def test_a_run_goes_on_in_plain_torch_and_says_so_once(monkeypatch, warned, replays):
    X, y = np.random.default_rng(0).normal(size=(12, 40)), [0, 1] * 6
    model = mcnn.MCNNClassifier(n_filters=16, max_steps=5, device="cuda")
    expected = model.fit(X, y).predict_proba(X)
    replays.clear()
    monkeypatch.setattr(proof, "find_fault", lambda *_: "triton is not installed")
    np.testing.assert_allclose(model.fit(X, y).predict_proba(X), expected, atol=1e-3)
    assert (model.backend_, bool(replays)) == ("reference", True)
    assert warned() == ["cuda runs plain torch, which is slower, since triton is not installed"]
