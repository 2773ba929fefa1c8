"""A fit on a machine whose cores other processes want too."""

import subprocess
import sys
from argparse import Namespace
from functools import partial

from mcnn import MCNNClassifier, load_dataset
from scripts.measuring import Row, interleaved, print_table


def busy(options: Namespace) -> None:
    X, y, _, _ = load_dataset("GunPoint")
    fit, rows = partial(MCNNClassifier(device="cpu").fit, X, y), list[Row]()
    others: list[subprocess.Popen[bytes]] = []
    try:
        for n_others in range(3):
            if n_others:
                others.append(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            elapsed = interleaved({"": fit})[""]
            idle = rows[0]["fit s"] if rows else elapsed
            rows.append({"busy processes": n_others, "fit s": elapsed, "× idle": elapsed / idle})
    finally:
        for other in others:
            other.kill()
    print_table("MCNNClassifier on GunPoint, beside busy processes", rows)
