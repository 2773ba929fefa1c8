"""MCNN+ beside aeon's MultiRocketHydra and HIVE-COTE 2, all on every core."""

from argparse import Namespace
from functools import partial
from importlib.util import find_spec

import numpy as np
import torch

import mcnn
from scripts.measuring import Row, interleaved, print_table, seconds


def plus(options: Namespace) -> None:
    if not find_spec("aeon"):
        print('\nThe MCNN+ comparison needs aeon: pip install ".[baselines]"')
        return
    from aeon.classification.convolution_based import MultiRocketHydraClassifier

    rows: list[Row] = []
    for name in ("ItalyPowerDemand", "GunPoint", "Adiac", "Beef"):
        X, y, X_test, _ = mcnn.load_dataset(name)
        many = np.resize(X_test, (400, X.shape[1]))
        ours = mcnn.MCNNPlusClassifier(device=options.device).fit(X, y)
        theirs = MultiRocketHydraClassifier(n_jobs=torch.get_num_threads(), random_state=0).fit(
            X, y
        )
        for batch in (many[:1], many):
            times = interleaved(
                {"ours": partial(ours.predict, batch), "aeon": partial(theirs.predict, batch)}
            )
            row = {
                "dataset": name,
                "series": len(batch),
                "ms a series": 1e3 * times["ours"] / len(batch),
            }
            rows.append(row | {"× MultiRocketHydra": times["aeon"] / times["ours"]})
    print_table("MCNN+ prediction", rows)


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
