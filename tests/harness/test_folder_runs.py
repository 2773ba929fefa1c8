"""A folder of recordings: inspecting it, running on it, and labelling new files."""

import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mcnn.harness.tracking.runs import _record_params

KEYS = "data.path_pattern={label}/s{subject}_{id}.csv", "data.window=20"


@pytest.fixture
def folder():
    rng = np.random.default_rng(0)
    for n in range(12):
        label, pitch = ("slow", 0.3) if n % 2 else ("fast", 1.3)
        wave = np.sin(np.arange(65) * pitch + n) + 0.2 * rng.standard_normal(65)
        table = pd.DataFrame({"time": np.arange(65) / 50, "ax (g)": wave, "note": "ok"})
        Path("mine", label).mkdir(parents=True, exist_ok=True)
        table.assign(ay=rng.standard_normal(65)).to_csv(
            f"mine/{label}/s{n // 4}_{n}.csv", index=False
        )


def test_inspect_tells_all_and_its_keys_give_the_same_run(folder, cli, run, results):
    shown = cli("inspect", "mine", *KEYS, "--plot", "first.png").out
    for part in "36 series, 2 channels", "column 'note'", "60 points short", "3 folds by subject":
        assert part in shown
    assert Path("first.png").read_bytes().startswith(b"\x89PNG")
    keys = shlex.split(shown.split("Keys that fix this reading\n")[1].splitlines()[0])
    assert "data.channels=[ax (g),ay]" in keys
    for given in KEYS, keys:
        run("-m", "dataset=mine", "model=ed", *given)
    [result] = results()
    assert _record_params(result)["data.window"] == 20


def test_inspect_deals_windows_of_a_bundled_dataset_as_a_run_does(cli, run):
    keys = "data.window=50", "data.hop=10", "resample=1"
    left_out = "1 series that depend on test series left out of training"
    assert left_out in cli("inspect", "GunPoint", *keys).out
    assert left_out in run("dataset=GunPoint", "model=ed", *keys).out


def test_inspect_loads_no_heavy_library(folder):
    code = "import sys; from mcnn.cli.main import main; main(); print(*sys.modules)"
    command = [sys.executable, "-c", code, "inspect", "mine", *KEYS]
    modules = subprocess.check_output(command, text=True).split()
    assert "subject" in modules
    assert not {"torch", "hydra", "mlflow", "numba", "sklearn", "matplotlib"} & set(modules)


def test_new_files_are_labelled_with_or_without_their_folders(folder, run, cli):
    run("-m", "dataset=mine", "model=mcnn_plus", *KEYS)
    [model] = Path("outputs").rglob("model.safetensors")
    assert "error 0.0000 (0 of 36 series)" in cli("predict", model, "mine").err
    Path("mine/slow").rename("new")
    for source, header in ("new", "subject,id,time"), ("new/s0_1.csv", "subject,id,time"):
        lines = cli("predict", model, source).out.splitlines()
        assert lines[0].startswith(f"{header},predicted")
        assert lines[2].startswith("0,1,0.4,slow")
    Path("new/s0_1.csv").rename("new/today.csv")
    assert cli("predict", model, "new").out.count(",slow,") == 18


@pytest.mark.parametrize(
    "change", [lambda t: t.rename(columns={"ay": "az"}), lambda t: t.assign(time=2 * t["time"])]
)
def test_a_corrected_header_or_clock_is_another_run(folder, run, results, change):
    for _ in range(2):
        run("-m", "dataset=mine", "model=ed", *KEYS)
        for path in Path("mine").rglob("*.csv"):
            change(pd.read_csv(path, float_precision="round_trip")).to_csv(path, index=False)
    first, second = results()
    assert first["data_fingerprint"] == second["data_fingerprint"]
    assert first["schema"] != second["schema"]
