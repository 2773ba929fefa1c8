"""Clocks, memory readings and tables for the benchmark."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch

Row = dict[str, Any]


def seconds(job: Callable[[], Any]) -> float:
    start = time.perf_counter()
    job()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def interleaved(
    jobs: Mapping[str, Callable[[], Any]], n_rounds: int = 3, rest: float = 0
) -> dict[str, float]:
    """Each job's median time. Taking turns spreads any drift of the machine over all of them.

    A `rest` before each turn lets the last job's idle threads stop spinning.
    """
    for job in jobs.values():
        job()
    repeats: dict[str, int] = {}
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(n_rounds):
        for name, job in jobs.items():
            time.sleep(rest)
            times[name] += [seconds(job) for _ in range(repeats.get(name, 1))]
            repeats[name] = min(20, max(1, int(0.1 / times[name][-1])))
    return {name: statistics.median(values) for name, values in times.items()}


def run_python(*args: Any) -> Row:
    """The wall time and peak resident memory of a fresh interpreter."""
    # A child's peak starts at its parent's size, so a small launcher stands between.
    launcher = (
        "import resource, subprocess, sys;"
        "subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=sys.stderr);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    environment = {name: v for name, v in os.environ.items() if name != "MLFLOW_TRACKING_URI"}
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        command = [sys.executable, "-S", "-c", launcher, *map(str, args)]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=log, env=environment)
        elapsed = time.perf_counter() - start
        if done.returncode:
            log.seek(0)
            raise RuntimeError(f"{args} failed:\n{log.read()[-2000:]}")
    unit = 1 if sys.platform == "darwin" else 1024
    return {"seconds": elapsed, "peak MB": int(done.stdout) * unit / 1e6}


def random_walks(n_cases: int, *shape: int, n_classes: int = 5) -> tuple[np.ndarray, np.ndarray]:
    """Series that nothing was tuned to."""
    steps = np.random.default_rng(0).normal(size=(n_cases, *shape))
    return steps.cumsum(axis=-1), np.arange(n_cases) % n_classes


def print_table(title: str, rows: Sequence[Row]) -> None:
    def cell(value: Any) -> str:
        if not isinstance(value, float):
            return str(value)
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    columns = list(dict.fromkeys(name for row in rows for name in row))
    lines = [columns, ["---"] * len(columns)]
    lines += [[cell(row.get(name, "")) for name in columns] for row in rows]
    print(f"\n## {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)
