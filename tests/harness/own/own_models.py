"""A user's own classifier, which searches as ours do but in milliseconds, and can misbehave."""

import os
import signal
import time
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

FILTER_RATIOS = (0.05, 0.1, 0.2)


def note(event):
    """Leave a trace that a test can read, whichever process this is."""
    if journal := os.environ.get("OWN_JOURNAL"):
        with open(journal, "a") as file:
            file.write(f"{event}\n")


class CentroidSearch(ClassifierMixin, BaseEstimator):
    recipe_version = 1

    def __init__(self, search="halving", cell_seconds=0.0, fault=None, random_state=None):
        self.search = search
        self.cell_seconds = cell_seconds
        self.fault = fault
        self.random_state = random_state

    def fit(self, X, y, search_cache=None):
        note(f"fit {X.shape[1]} {self.random_state} threads={os.environ.get('OMP_NUM_THREADS')}")
        if self.fault == f"crash{X.shape[1]}":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.fault == f"raise{X.shape[1]}":
            raise RuntimeError("the solver diverged")
        for ratio in FILTER_RATIOS:
            if str(ratio) not in search_cache:
                if os.environ.get("OWN_STOP_AT") == str(ratio):
                    raise KeyboardInterrupt
                time.sleep(self.cell_seconds)
                note(f"cell {ratio}")
                search_cache[str(ratio)] = {"error": ratio}
        errors = [search_cache[str(ratio)]["error"] for ratio in FILTER_RATIOS]
        self.cv_results_ = {
            "filter_ratio": [*FILTER_RATIOS, 0.05],
            "pool_factor": [3] * 4,
            "batch_size": [32] * 4,
            "rung": [0, 0, 0, 1],
            "mean_error": [*errors, 0.01],
        }
        self.history_ = [{"step": step, "loss": 1 / step} for step in (10, 20)]
        self.cv_curves_ = [self.history_] * 4
        self.best_params_ = {"filter_ratio": 0.05}
        self.classes_ = np.unique(y)
        centroids = np.stack([X[y == label].mean(axis=0) for label in self.classes_])
        noise = np.random.default_rng(self.random_state).normal(0, 0.2, centroids.shape)
        self.centroids_ = centroids + noise
        return self

    def predict(self, X):
        return self.classes_[((X[:, None] - self.centroids_) ** 2).sum(axis=2).argmin(axis=1)]

    def save(self, path):
        Path(path).write_bytes(self.centroids_.tobytes())
