"""Threads, forks and the kernels' cache, each in a process with a user's default settings."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import mcnn

THREADS = """
import multiprocessing, numba, numpy, torch, mcnn
from concurrent.futures import ThreadPoolExecutor
from threadpoolctl import threadpool_info
from mcnn.backends.cpu.kernels import pool as kernels
X, y = numpy.random.default_rng(0).normal(size=(8, 300)), [0, 1] * 4

def counts():
    pools = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
    return torch.get_num_threads(), numba.get_num_threads(), pools

def fit(_=None):
    models = mcnn.MCNNClassifier(max_steps=3), mcnn.MCNNPlusClassifier(n_networks=1, max_steps=2)
    return [model.set_params(device="cpu").fit(X, y).predict_proba(X) for model in models]

torch.set_num_threads(2)
expected = fit()
assert torch.get_num_threads() == 2
assert "_parallel" in vars(kernels.convolve_pool)
before = counts()
with ThreadPoolExecutor(3) as pool:
    for found in pool.map(fit, range(3)):
        numpy.testing.assert_allclose(found, expected, atol=1e-3)
assert counts() == before

many = numpy.random.default_rng(1).normal(size=(200, 300))  # Enough for a core a batch.
model = mcnn.MCNNClassifierCV(max_steps=8, filter_ratio=0.1, device="cpu")
on_two = model.fit(X, y).predict_proba(many)
assert counts() == before
torch.set_num_threads(1)
numpy.testing.assert_allclose(model.fit(X, y).predict_proba(many), on_two, atol=1e-6)
torch.set_num_threads(2)
before = counts()

with multiprocessing.get_context("fork").Pool(1) as pool:
    numpy.testing.assert_allclose(pool.apply_async(fit).get(200), expected, atol=1e-3)
assert counts() == before
"""
KERNEL = """
from mcnn.backends.cpu.kernels.vectors import scratch
scratch(1)
print(len(scratch.stats.cache_hits))
"""


def python(program, cwd=None, **variables):
    environment = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    command = [sys.executable, "-c", program]
    return subprocess.check_output(command, cwd=cwd, env=environment | variables, text=True).strip()


def test_threads_change_neither_the_result_nor_their_count_and_a_fork_survives_them():
    python(THREADS, NUMBA_NUM_THREADS="3")


def test_the_cache_follows_every_kernels_source_and_is_optional(tmp_path):
    package, kernels = Path(mcnn.__file__).parent, tmp_path / "mcnn/backends/cpu/kernels"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(package / "backends", kernels.parents[1], ignore=ignore)
    shutil.copy(package / "__init__.py", kernels.parents[2])
    assert [python(KERNEL, tmp_path), python(KERNEL, tmp_path)] == ["0", "1"]
    with (kernels / "fft.py").open("a") as file:
        file.write("# changed\n")
    assert python(KERNEL, tmp_path) == "0"

    # A file where each folder should be stops root too.
    shutil.rmtree(kernels / "__pycache__")
    (blocked := kernels / "__pycache__").touch()
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    assert python(KERNEL, tmp_path, **nowhere) == "0"


SWITCHES = """
import torch
from mcnn.training.gpu import fixed_switches
matmul, cudnn = torch.backends.cuda.matmul, torch.backends.cudnn

def state():
    return matmul.fp32_precision == "tf32", cudnn.conv.fp32_precision == "tf32", cudnn.benchmark

for setting in (
    "pass",
    "cudnn.benchmark = matmul.allow_tf32 = True",
    "torch.set_float32_matmul_precision('medium')",
    "assert torch.get_float32_matmul_precision() == 'medium'",
    "torch.set_float32_matmul_precision('highest'); matmul.fp32_precision = 'tf32'",
    "cudnn.conv.fp32_precision = 'ieee'",
):
    exec(setting)
    before = state()
    for training in (False, True):
        with fixed_switches(training):
            assert state() == (False, training, False) and not matmul.allow_tf32, setting
        assert state() == before, setting
"""


def test_a_users_switches_for_tf32_are_set_aside_and_put_back():
    python(SWITCHES)
