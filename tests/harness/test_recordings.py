"""One file of someone's own recordings: the estimate, its report, new data, and the service."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests
from sklearn import metrics

import mcnn
from mcnn.models.multiscale import classifier_cv

GUIDE = Path(__file__).parents[2] / "docs" / "recordings.md"


def save_long(name, X, y, **columns):
    length = X.shape[1]
    keys = {"id": np.arange(len(X)), "label": y, **columns}
    table = pd.DataFrame({key: np.repeat(values, length) for key, values in keys.items()})
    table.assign(time=np.tile(np.arange(length), len(X)), ax=X.ravel()).to_csv(name, index=False)


def by_subject_alone(n_subjects=40, n_each=4):
    """Each subject has a shape of their own, and a label that has nothing to do with it."""
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(n_subjects), n_each)
    X = rng.standard_normal((n_subjects, 24))[subjects]
    return X + 0.1 * rng.standard_normal(X.shape), subjects % 2, subjects


def only_record(out="outputs"):
    [path] = Path(out).rglob("result.json")
    return path.parent, json.loads(path.read_text())


def test_labels_that_depend_only_on_the_subject_give_chance(run, results):
    X, y, subjects = by_subject_alone()
    save_long("mine.csv", X, y, subject=subjects)
    done = run("dataset=mine.csv", "model=mcnn_plus")
    folder, result = only_record()
    assert 0.35 < result["test_error"] < 0.7
    assert "40 subjects from 'subject'" in done.out
    table = pd.read_csv(folder / "predictions.csv")
    assert table.groupby("group")["fold"].nunique().max() == 1
    # The model knows that it cannot tell, since its own held-out scores respect subjects too.
    assert table[["p_0", "p_1"]].max(axis=1).mean() < 0.7
    page = (folder / "report" / "index.html").read_text()
    assert "do not show that MCNN+ is better than guessing" in page

    run(
        "-m",
        "dataset=mine.csv",
        "model=ed",
        "data.group_column=none",
        "data.independent=true",
        "out=leaky",
    )
    assert results("leaky")[0]["test_error"] == 0


def test_a_resample_keeps_subjects_whole_and_a_leak_in_the_files_is_named(run, results):
    X, y, subjects = by_subject_alone()
    Path("mine").mkdir()
    for split, rows in ("TRAIN", slice(0, None, 2)), ("TEST", slice(1, None, 2)):
        save_long(f"mine/Mine_{split}.csv", X[rows], y[rows], subject=subjects[rows])
    assert "40 subjects are in both files" in run("dataset=./mine", "model=ed").out
    assert "is in both" in run("dataset=./mine", "model=ed", "data.group_column=subject").err
    run("dataset=./mine", "model=ed", "resample=1")
    assert [result["test_error"] > 0.3 for result in results()] == [False, True]


def test_an_oversampled_file_of_noise_gives_chance(run):
    rows = np.tile(np.arange(80), 3)
    save_long("mine.csv", np.random.default_rng(0).standard_normal((80, 24))[rows], rows % 2)
    assert "240 series are copies or overlap" in run("dataset=mine.csv", "model=ed").out
    assert only_record()[1]["test_error"] > 0.35
    run("dataset=mine.csv", "model=ed", "data.independent=true", "out=leaky")
    assert only_record("leaky")[1]["test_error"] < 0.1


def test_test_series_that_training_has_are_named_and_a_resample_parts_them(run):
    X, rows = np.random.default_rng(0).standard_normal((80, 24)), np.arange(80)
    Path("mine").mkdir()
    save_long("mine/Mine_TRAIN.csv", X, rows % 2)
    save_long("mine/Mine_TEST.csv", X[:60], rows[:60] % 2)
    assert "of which 60 share values" in run("dataset=./mine", "model=ed").out
    run("dataset=./mine", "model=ed", "resample=1", "out=dealt")
    assert only_record("dealt")[1]["test_error"] > 0.3
    X_train, _, X_test, _ = mcnn.load_dataset("./mine", resample=1)
    assert len(X_train) + len(X_test) == 140
    assert not np.isin(X_test, X_train).any()


def test_the_searchs_folds_keep_subjects_whole(monkeypatch):
    X, y, subjects = by_subject_alone(12)
    deal, dealt = classifier_cv.stratified_folds, []
    monkeypatch.setattr(
        classifier_cv, "stratified_folds", lambda *a: dealt.extend(deal(*a)) or dealt
    )
    search = {"filter_ratio": [0.1, 0.2], "pool_factor": 3, "batch_size": 32}
    mcnn.MCNNClassifierCV(max_steps=4, n_filters=8, **search).fit(X, y, groups=subjects)
    assert [len(set(subjects[f[0]]) & set(subjects[f.held_out])) for f in dealt] == [0] * 3


def test_missed_faults_show_and_metrics_are_scikit_learns(run, cli):
    rng, y = np.random.default_rng(0), np.resize(["ok"] * 17 + ["fault", "worn", "worn"], 200)
    X = rng.standard_normal((200, 12)) + (y == "worn")[:, None] * np.arange(12) / 4
    save_long("mine.csv", X, y)
    done = run("dataset=mine.csv", "model=mcnn_plus", "cv=3")
    assert re.search(
        r"balanced accuracy 0\.\d+; the weakest class is 'fault', with \d of 10", done.out
    )
    folder, result = only_record()
    table = pd.read_csv(folder / "predictions.csv")
    true, predicted, chances = table["true"], table["predicted"], table.filter(regex="^p_")
    assert result["metrics"] == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(true, predicted),
            "balanced_accuracy": metrics.balanced_accuracy_score(true, predicted),
            "f1_macro": metrics.f1_score(true, predicted, average="macro"),
            "auroc": metrics.roc_auc_score(true, chances, multi_class="ovr"),
            "log_loss": metrics.log_loss(true, chances),
        }
    )
    run("-m", "dataset=mine.csv", "model=ed", "cv=3")
    assert re.search(
        r"MCNN\+ .*ED \(here\).*p = ", cli("report", "outputs", "--control", "mcnn_plus").out
    )
    drawn = {path.stem for path in Path("report").glob("*.png")}
    assert drawn == {"confusion", "roc", "calibration", "mistakes"}


def test_regression_runs_reports_and_exports(run, cli):
    X = np.random.default_rng(0).standard_normal((40, 20))
    save_long("mine.csv", X, X.mean(axis=1))
    assert "only classifies" in run("dataset=mine.csv", "model=ed").err
    assert "test RMSE" in run("dataset=mine.csv", "model=mcnn_plus", "cv=2").out
    folder, result = only_record()
    true, predicted = pd.read_csv(folder / "predictions.csv").to_numpy()[:, :2].T
    assert result["metrics"] == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(true, predicted),
            "mae": metrics.mean_absolute_error(true, predicted),
            "r2": metrics.r2_score(true, predicted),
        }
    )
    assert result["metrics"]["r2"] > 0.5
    assert (folder / "report" / "residuals.png").exists()
    cli("export", "outputs", "--out", "tsml")
    assert f"{result['test_error']:.4g}" in cli("report", "tsml").out


def test_new_windows_are_labelled_beside_their_id_and_time(run, cli):
    y = np.resize(["slow", "fast"], 8)
    X = np.sin(np.arange(60) * np.where(y == "slow", 0.3, 1.1)[:, None] + np.arange(8)[:, None])
    save_long("mine.csv", X, y)
    assert (
        "2 folds by recording"
        in run("-m", "dataset=mine.csv", "model=mcnn_plus", "data.window=20", "cv=2").out
    )
    pd.read_csv("mine.csv").query("id > 5")[["ax", "time", "id"]][::-1].to_csv(
        "new.csv", index=False
    )
    lines = cli("predict", only_record()[0], "new.csv").out.splitlines()
    assert [line.rsplit(",", 2)[0] for line in lines] == [
        "id,time,predicted",
        *(f"{n},{start},{y[n]}" for n in (6, 7) for start in (0, 20, 40)),
    ]


def test_the_guide_from_the_file_to_the_service():
    """Its commands run as written, but for the port. The last one serves until it is stopped."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    blocks = re.findall(r"```(sh|python)\n(.*?)```", GUIDE.read_text().replace("5001", port), re.S)
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    }
    *steps, (_, serve), (_, ask) = blocks
    for kind, code in steps:
        command = [sys.executable, "-c", code] if kind == "python" else ["sh", "-ec", code]
        subprocess.run(command, check=True, env=environment)
    assert len(pd.read_csv("labels.csv")) == 143
    assert Path("explained/why.png").exists()
    [requirements] = Path("outputs").rglob("model/requirements.txt")
    assert (requirements.parent / requirements.read_text().split()[-1]).is_file()

    with subprocess.Popen(["sh", "-ec", serve], env=environment, start_new_session=True) as server:
        try:
            while server.poll() is None:
                with suppress(requests.ConnectionError):
                    requests.get(f"http://127.0.0.1:{port}/ping", timeout=60)
                    break
                time.sleep(0.2)
            answer = subprocess.check_output([sys.executable, "-c", ask], text=True)
        finally:
            os.killpg(server.pid, 9)
    assert answer.strip() == str(
        {"predictions": pd.read_csv("labels.csv")["predicted"][:3].tolist()}
    )


def test_subjects_whose_recordings_differ_in_length(run):
    X, y, _ = by_subject_alone(8, 1)
    save_long("mine.csv", X, y, subject=np.arange(8) // 4)
    pd.read_csv("mine.csv").query("subject == 1 or time < 23").to_csv("mine.csv", index=False)
    assert "1 of 1 runs finished" in run("-m", "dataset=mine.csv", "model=mcnn_plus").out
