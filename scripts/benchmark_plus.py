"""MCNN+ beside aeon's MultiRocketHydra and HIVE-COTE 2, all on every core."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from statistics import geometric_mean
from typing import Any

import numpy as np
import torch

import mcnn
from mcnn.errors import UserError
from scripts.measuring import Row, interleaved, print_table, random_walks, run_python, seconds

# From small to large. The second row is not bundled.
DATASETS = [
    *("ItalyPowerDemand", "GunPoint", "Beef", "Lightning7", "Adiac"),
    *("RacketSports", "Haptics", "TwoPatterns", "LSST", "Crop"),
]
LENGTHS = (12, 24, 64, 256, 1024, 4096)


def plus(options: Namespace) -> None:
    if not (models := _compiled_pair()):
        return
    ours, theirs = models
    rows: list[Row] = []
    for name in DATASETS:
        try:
            X, y, X_test, _ = mcnn.load_dataset(name)
        except UserError as error:
            print(f"\nLeft out: {error}")
            continue
        X, X_test = (A.reshape(len(A), -1, A.shape[-1]) for A in (X, X_test))
        mine, other = (partial(_fit_and_predict, model, X, y, X_test) for model in (ours, theirs))
        jobs = {"ours": mine, "alone": _on_one_thread()(mine), "aeon": other}
        times = interleaved(jobs, rest=0.3) if len(X) < 500 else {k: seconds(jobs[k]) for k in jobs}
        rows.append(
            {
                "dataset": name,
                "training set": " × ".join(map(str, X.shape)),
                "seconds": times["ours"],
                "× MultiRocketHydra": times["aeon"] / times["ours"],
                "× one thread": times["alone"] / times["ours"],
            }
        )
    means = {key: geometric_mean(row[key] for row in rows) for key in list(rows[0])[-2:]}
    print_table("MCNN+, fit and predict", [*rows, {"dataset": "geometric mean"} | means])


def single(options: Namespace) -> None:
    if not (pair := _compiled_pair()):
        return
    (ours, theirs), rows = pair, []
    for length in LENGTHS:
        X, y = random_walks(30, 1, length)
        models = {"ours": ours.fit(X, y), "aeon": theirs.fit(X, y)}
        times = interleaved({key: partial(model.predict, X[:1]) for key, model in models.items()})
        ratio = times["aeon"] / times["ours"]
        rows.append({"length": length, "ms": 1e3 * times["ours"], "× MultiRocketHydra": ratio})
    print_table("MCNN+, predicting one series", rows)


def many(options: Namespace) -> None:
    rows = []
    for n_cases in (500, 1000, 2000, 2001, 3072, 3073, 8000):
        X, y = patterns(n_cases + 10_000, 1, 40)
        model = mcnn.MCNNPlusClassifier().fit(X[10_000:], y[10_000:])
        rows.append({"series": n_cases, "accuracy": model.score(X[:10_000], y[:10_000])})
    print_table("MCNN+, as series are added", rows)
    program = (
        "import mcnn; from scripts.benchmark_plus import patterns;"
        "mcnn.MCNNPlusClassifier().fit(*patterns(100_000, 3, 128))"
    )
    print_table("MCNN+, fitting 100,000 × 3 × 128", [run_python("-c", program)])


def patterns(n_cases: int, n_channels: int, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Noise, with one of four faint patterns somewhere. More cases leave the first ones alone."""
    noise, labels, places, shapes = np.random.default_rng(0).spawn(4)
    X, y = noise.standard_normal((n_cases, n_channels, length)), labels.integers(4, size=n_cases)
    points = places.integers(length - 12, size=(n_cases, 1)) + np.arange(12)
    X[np.arange(n_cases)[:, None], 0, points] += 0.7 * shapes.standard_normal((4, 12))[y]
    return X, y


def _compiled_pair() -> tuple[Any, Any] | None:
    if not find_spec("aeon"):
        print('\nThe MCNN+ comparison needs aeon: pip install ".[baselines]"')
        return None
    from aeon.classification.convolution_based import MultiRocketHydraClassifier

    ours = mcnn.MCNNPlusClassifier(channels_last=False)
    theirs = MultiRocketHydraClassifier(n_jobs=torch.get_num_threads(), random_state=0)
    for n_channels in (1, 2):
        X, y = random_walks(20, n_channels, 30)
        for model in (ours, theirs):
            _fit_and_predict(model, X, y, X)
    return ours, theirs


def _fit_and_predict(model: Any, X: np.ndarray, y: np.ndarray, X_test: np.ndarray) -> None:
    model.fit(X, y).predict(X_test)


@contextmanager
def _on_one_thread() -> Iterator[None]:
    n_threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(n_threads)


def hivecote(options: Namespace) -> None:
    from aeon.classification.hybrid import HIVECOTEV2

    rows: list[Row] = []
    for name in ("ItalyPowerDemand", "GunPoint", "Coffee"):
        X, y, _, _ = mcnn.load_dataset(name)
        ours = partial(mcnn.MCNNPlusClassifier(device=options.device).fit, X, y)
        ours()
        if not rows:
            # A short fit compiles aeon's kernels, so that the timed one does not.
            HIVECOTEV2(time_limit_in_minutes=0.05, random_state=0).fit(X[:20], y[:20])
        theirs = HIVECOTEV2(n_jobs=torch.get_num_threads(), random_state=0)
        mine, other = seconds(ours), seconds(partial(theirs.fit, X, y))
        rows.append({"dataset": name, "MCNN+ s": mine, "HIVECOTEV2 s": other, "×": other / mine})
        print_table("MCNN+ fit", rows[-1:])
