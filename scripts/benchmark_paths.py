"""What users call, each on a small and a large input."""

import tempfile
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import mcnn
from scripts.measuring import Row, interleaved, print_table, random_walks, run_python, seconds
from scripts.network_recipe import small_network

SIZES = {"small": (50, 100), "large": (1000, 1000)}  # series, and their length
N_STEPS = 200  # The same for every estimator and size, so that rows compare.


def library(options: Namespace) -> None:
    rows = []
    for size, (n_cases, length) in SIZES.items():
        for name, model, X, y in _estimators(n_cases, length, options.device):
            row: Row = {"estimator": name, "input": f"{n_cases} × {length}"}
            if size == "small":
                model.fit(X, y)  # Loads or compiles its kernels.
            row["fit s"] = seconds(partial(model.fit, X, y))
            row["one series ms"] = 1e3 * interleaved({"": partial(model.predict, X[:1])})[""]
            # Only the main path gets the full 10,000, which takes the others too long.
            many = np.resize(X, (10_000 if name == "MCNN" else 50, *X.shape[1:]))
            row["series"], row["predict s"] = len(many), seconds(partial(model.predict, many))
            rows.append(row)
    print_table(f"The library (networks take {N_STEPS} steps)", rows)


def _estimators(n_cases: int, length: int, device: str) -> Iterator[tuple[str, Any, Any, Any]]:
    from mcnn.baselines.neighbours import EuclideanClassifier

    X, y = random_walks(n_cases, length)
    rng, settings = np.random.default_rng(0), {"max_steps": N_STEPS, "device": device}
    unequal = np.where(
        np.arange(length) < rng.integers(length // 2, length, (n_cases, 1)), X, np.nan
    )
    gaps = np.where(rng.random(X.shape) < 0.05, np.nan, X)
    yield "MCNN", mcnn.MCNNClassifier(**settings), X, y
    yield "MCNN, unequal lengths", mcnn.MCNNClassifier(**settings), unequal, y
    yield "MCNN, missing values", mcnn.MCNNClassifier(**settings), gaps, y
    yield "MCNN, 6 channels", mcnn.MCNNClassifier(**settings), *random_walks(n_cases, 6, length)
    yield "MCNNRegressor", mcnn.MCNNRegressor(**settings), X, X[:, -1]
    yield "LTS", mcnn.LTSClassifier(**settings), X, y
    yield (
        "NetworkClassifier, a small network",
        mcnn.NetworkClassifier(small_network, **settings),
        X,
        y,
    )
    yield "MCNNPlusRegressor", mcnn.MCNNPlusRegressor(), X, X[:, -1]
    yield "ED", EuclideanClassifier(), X, y
    if find_spec("aeon"):
        from mcnn.baselines.warping import DTWClassifier

        yield "DTW, 50 training series", DTWClassifier(), X[:50], y[:50]


def commands(options: Namespace) -> None:
    with tempfile.TemporaryDirectory() as name:
        rows = [
            {"command": label} | run_python(*args)
            for label, args in _commands(Path(name), f"device={options.device}")
        ]
    print_table("Commands, each in a fresh process", rows)


def _commands(folder: Path, device: str) -> Iterator[tuple[str, list[Any]]]:
    def run(*settings: str) -> list[Any]:
        return ["run.py", device, f"out={tempfile.mkdtemp(dir=folder)}", *settings]

    yield "run.py --help", ["run.py", "--help"]
    store = f"tracking.store={folder / 'mlflow'}"
    yield "run.py dataset=Adiac, making the MLflow store", run("dataset=Adiac", store)
    yield "run.py dataset=Adiac", run("dataset=Adiac", store, "tracking.experiment=again")
    yield "run.py dataset=Adiac tracking=none", run("dataset=Adiac", "tracking=none")
    for tracking in ("mlflow", "none"):
        settings = ["dataset=GunPoint", "search=none", f"tracking={tracking}"]
        yield f"run.py {' '.join(settings)}", run(*settings, store)

    for n_cases, length in (*SIZES.values(), (10_000, 1000)):
        size, data = f"{n_cases:,} × {length:,}", folder / f"Walks{n_cases}"
        data.mkdir()
        X, y = random_walks(n_cases, length)
        train, test, out = data / "Walks_TRAIN.tsv", data / "Walks_TEST.tsv", data / "runs"
        np.savetxt(train, np.column_stack([y, X]), fmt="%.7g", delimiter="\t")
        test.write_bytes(train.read_bytes())
        settings = [f"dataset={data}", "search=none", "tracking=none", f"out={out}"]
        yield f"run.py search=none, {size} in each split", ["run.py", device, *settings]
        if n_cases <= 1000:
            model, command = next(out.rglob("model.safetensors")), ["-m", "mcnn"]
            yield f"mcnn predict, {size}", [*command, "predict", model, test]
            yield f"mcnn explain, {size}", [*command, "explain", model, test, "--out", data / "why"]
            yield f"mcnn export, {size}", [*command, "export", out, "--out", data / "tsml"]

    errors = pd.DataFrame(np.random.default_rng(0).random((128, 30)).round(4))
    errors.add_prefix("m").add_prefix("d", axis=0).to_csv(
        folder / "errors.csv", index_label="dataset"
    )
    report = ["report", "--errors", folder / "errors.csv", "--control", "m0", "--out", folder / "r"]
    yield "mcnn report --errors, 128 × 30", ["-m", "mcnn", *report]
