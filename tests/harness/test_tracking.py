import json
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
import requests

from mcnn.harness.config import TrackingConfig
from mcnn.harness.messages import without_credentials
from mcnn.harness.tracking.tracker import Tracker

COUNTS = "select (select count(*) from runs), (select count(*) from metrics)"


def test_records_are_logged_afterwards_and_only_once(run, cli, results, query):
    out = "why? 100%41"
    store = f"{out}/mlflow"
    run(f"out={out}")
    assert not Path(store).exists()
    assert cli("log", out).status == 0

    def rows(table, name):
        sql = f"select key, value from {table} join runs using (run_uuid) where name like '{name}%'"
        return query(sql, store)

    [result] = results(out)
    assert ("test_error", result["test_error"]) in rows("metrics", "centroid on Coffee")
    assert {("refit/loss", 0.1), ("refit/loss", 0.05)} < set(rows("metrics", "centroid"))
    assert {("seed", "0"), ("best.filter_ratio", "0.05")} < set(rows("params", "centroid"))
    [(parent,)] = query("select run_uuid from runs where name like 'centroid%'", store)
    assert rows("tags", "ratio").count(("mlflow.parentRunId", parent)) == 3
    assert {("cv/rung1/mean_error", 0.01), ("rung1/loss", 0.1)} < set(rows("metrics", "ratio 0.05"))
    assert ("chosen", "true") in rows("tags", "ratio 0.05, pool 3, batch 32 (chosen)")
    artifacts = {path.name for path in Path(store).glob("artifacts/*/artifacts/*")}
    assert artifacts == {"record.json", "predictions.csv", "cv_results.csv", "model.safetensors"}

    # As if logging had been killed just before it closed these runs.
    before = query(COUNTS, store)
    query("update runs set status = 'RUNNING' where name not like 'ratio 0.05%'", store)
    assert cli("log", out).status == 0
    assert query(COUNTS, store) == before
    assert query("select distinct status from runs", store) == [("FINISHED",)]


def test_a_moved_store_keeps_its_artifacts_and_leaves_nothing_at_its_old_path(run, query):
    run("tracking=mlflow")
    Path("outputs").rename("moved")
    run("tracking=mlflow", "out=moved", "seed=1")
    assert not Path("outputs").exists()
    uris = query("select artifact_uri from runs where name like 'centroid%'", "moved/mlflow")
    assert [Path(uri.removeprefix("file://"), "record.json").exists() for (uri,) in uris] == [
        True
    ] * 2


def test_a_sqlite_uri_keeps_artifacts_beside_its_database(run, monkeypatch):
    Path("mine").mkdir()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///mine/runs.db")
    assert run("tracking=mlflow").err == ""
    assert len(list(Path("mine/artifacts").rglob("record.json"))) == 1
    assert not Path("mlruns").exists()


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs /proc")
def test_a_new_store_is_closed_before_it_is_renamed():
    program = """
import glob, os, pathlib
from mcnn.harness.tracking.local import create_database

def replace(partial, path):
    assert str(partial.resolve()) not in map(os.path.realpath, glob.glob("/proc/self/fd/*"))
    os.replace(partial, path)

pathlib.Path.replace = replace
create_database()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert Path("mlflow.db").exists()


def test_dead_server_costs_no_result_and_leaks_no_password(run, results, monkeypatch):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        port = unlistening.getsockname()[1]
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ada:hunter2@127.0.0.1:{port}")
        done = run("tracking=mlflow")
    assert done.status == 0
    assert len(results()) == 1
    [warning] = done.err.splitlines()
    assert "mcnn log" in warning
    assert f"127.0.0.1:{port}" in warning
    written = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert "hunter2" not in done.out + done.err
    assert b"hunter2" not in written


def test_credentials_are_hidden_however_they_are_quoted(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "postgresql://ada:p%40ss/w@localhost/db?token=abc")
    text = "postgresql://ada:p%40ss/w@localhost/db?token=abc refused password p@ss/w"
    assert without_credentials(text) == "postgresql://***@localhost/db?*** refused password ***"


def test_a_real_server_takes_runs_and_ends_with_its_command(run, monkeypatch):
    run("tracking=mlflow")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command, address = (
        [sys.executable, "-m", "mcnn", "ui", "--port", str(port)],
        f"http://127.0.0.1:{port}",
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert f"{address}/#/experiments/1/runs" in server.stdout.readline()
            api = f"{address}/api/2.0/mlflow"
            [tag] = requests.get(f"{api}/experiments/get?experiment_id=1").json()["experiment"][
                "tags"
            ]
            monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
            assert run("tracking=mlflow", "seed=1").err == ""
            view = {"experiment_ids": ["1"], "filter": json.loads(tag["value"])["searchFilter"]}
            shown = requests.post(f"{api}/runs/search", json=view).json()["runs"]
            assert [found["info"]["run_name"][:8] for found in shown] == ["centroid"] * 2
        finally:
            server.kill()
    with pytest.raises(requests.ConnectionError):  # noqa: PT012
        for _ in range(300):
            requests.get(address)
            time.sleep(0.1)


def test_a_logger_that_is_behind_holds_nothing_up(monkeypatch):
    asleep = [sys.executable, "-c", "import time; time.sleep(600)"]
    start = subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda _, **options: start(asleep, **options))
    n_sent = 0
    with suppress(KeyboardInterrupt), Tracker(TrackingConfig(True, "store", "mcnn")) as tracker:
        while n_sent < 5000:  # far more than a pipe holds
            tracker.log_record(Path("folder"))
            n_sent += 1
        raise KeyboardInterrupt
    assert n_sent == 5000
