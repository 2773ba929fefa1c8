"""Fill Numba's cache, so that the first run does not wait for it. `make install` calls this."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import mcnn

# Large enough that every kernel is also compiled for several threads.
SETTINGS = {
    "MCNNClassifier": {"max_steps": 1, "batch_size": 512, "calibrate": False},
    "MCNNPlusClassifier": {},
}


def fit(name: str) -> None:
    X = np.random.default_rng(0).normal(size=(8, 100))
    getattr(mcnn, name)(device="cpu", **SETTINGS[name]).fit(X, [0, 1] * 4).predict(X)


if __name__ == "__main__":
    with ProcessPoolExecutor(len(SETTINGS), get_context("spawn")) as pool:
        list(pool.map(fit, SETTINGS))
