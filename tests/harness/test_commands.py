"""The commands around a run, and the packaging."""

import csv
import shutil
import socket
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from mcnn.cli.main import COMMANDS

CHECKOUT = Path(__file__).resolve().parents[2]


def test_help_loads_no_heavy_library():
    script = f"""
import contextlib, sys
from mcnn.cli.main import main
for command in {list(COMMANDS)}:
    with contextlib.suppress(SystemExit):
        main([command, "--help"])
sys.exit(sorted({{"torch", "mlflow", "sklearn", "pandas", "numba"}} & set(sys.modules)) or 0)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("usage: mcnn") == len(COMMANDS)


def test_reproduce_reports_on_what_ran_and_compares_with_the_reference(cli, run, defaults, query):
    run("dataset=Coffee,Beef")
    cli("archive", "outputs", "--out", "reference")
    arguments = "dataset=Coffee,Beef,Yoga", "hydra/launcher=basic", "tracking=mlflow"
    done = cli("reproduce", *defaults, *arguments, "--out", "mine", "--reference", "reference")
    assert done.status == 1
    assert "2 of 3 datasets. Not run: Yoga." in done.out
    assert done.out.endswith("the same error on every dataset\n")
    with open("mine/table1.csv", newline="") as file:
        assert {"Beef", "Coffee"} <= {row["dataset"] for row in csv.DictReader(file)}
    [(report,)] = query("select run_uuid from runs where name = 'report'", "mine/runs/mlflow")
    assert Path("mine/runs/mlflow/artifacts", report, "artifacts/index.html").is_file()


def test_export(cli, run):
    run()
    assert cli("export", "outputs", "--out", "tsml").status == 0
    lines = Path("tsml/centroid/Predictions/Coffee/testResample0.csv").read_text().splitlines()
    assert len(lines) == 3 + 28


def test_download_goes_on_past_a_missing_dataset(cli):
    done = cli("download", "yoga", "gun_point")
    assert done.status == 1
    assert done.out.startswith("GunPoint: ")
    assert "Yoga is not available" in done.err


def test_cfg_prints_the_config_without_running(run):
    assert "  fault: none\n" in run("model.fault=none", "--cfg", "job").out
    assert not Path("outputs").exists()


def test_ui_without_a_store_says_so(cli):
    assert "no MLflow store" in cli("ui").err


def test_wheel_holds_every_file_in_one_package(tmp_path):
    pytest.importorskip("build")
    source = tmp_path / "source"
    folders = {"mcnn": "mcnn", "configs": "mcnn/configs", "baselines": "mcnn/baselines"}
    expected = set()
    for folder, home in folders.items():
        ignored = shutil.ignore_patterns("__pycache__")
        copy = shutil.copytree(CHECKOUT / folder, source / folder, ignore=ignored)
        files = filter(Path.is_file, copy.rglob("*"))
        expected |= {f"{home}/{file.relative_to(copy).as_posix()}" for file in files}
    for file in ("pyproject.toml", "LICENSE"):
        shutil.copy(CHECKOUT / file, source)
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source]
    subprocess.run(command, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def test_ui_on_a_busy_port_says_so(cli):
    Path("mlflow.db").touch()
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "--port" in cli("ui", "--store", ".", "--port", busy.getsockname()[1]).err
