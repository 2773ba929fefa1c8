"""A training step and the vote, through `fit` and `predict`, beside the textbook network."""

import itertools
import statistics
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from sklearn.base import clone
from tqdm import tqdm

from mcnn.models.multiscale.classifier import CNNClassifier, MCNNClassifier
from mcnn.models.multiscale.classifier_cv import GRID
from mcnn.training.members import Member
from scripts.measuring import Row, interleaved, print_table, random_walks, run_python
from scripts.textbook_loop import TextbookLoop

MODELS = {"MCNN": MCNNClassifier, "CNN": CNNClassifier}
N_SERIES = 200
TYPICAL_LENGTHS = (90, 230, 610, 1300)
# A step's time is the difference between two fits, over that of their steps.
FITS = {"cpu": (40, 140), "cuda": (100, 700)}
TEXTBOOK_BATCHES = {"cpu": (32, 128), "cuda": (256, 1024)}  # It votes with whichever is faster.

Jobs = dict[str, Callable[[], Any]]


def our_jobs(model: MCNNClassifier, X: np.ndarray, y: np.ndarray) -> Jobs:
    fits = {n: clone(model).set_params(max_steps=n).fit for n in FITS[kind_of(model.device)]}
    jobs: Jobs = {f"fit {n}": partial(fit, X, y) for n, fit in fits.items()}
    return jobs | {"vote": partial(model.predict, X)}


def textbook_jobs(
    model: MCNNClassifier, X: np.ndarray, y: np.ndarray, name: str
) -> tuple[Jobs, int]:
    """The jobs, and the steps that one takes. A vote is one batch of slices, already cut."""
    panel, targets, _, _ = clone(model)._fit_input(X, y, None, None)
    everything = Member(np.arange(len(y)), np.arange(0), 0)
    trainer = model._trainer(panel, targets, model._objective(), [everything])
    loop = TextbookLoop(trainer, compiled=name == "compiled")
    slices, jobs = loop.slices.flatten(0, 1), Jobs({f"{name} steps": loop.steps})
    for n in TEXTBOOK_BATCHES[kind_of(model.device)]:
        jobs[f"{name} vote {n}"] = partial(loop.classify, slices[torch.arange(n) % len(slices)])
    return jobs, loop.n_steps


def kind_of(device: str) -> str:
    return torch.device(device).type


def fitted(name: str, length: int, ratio: float, device: str) -> tuple[Any, np.ndarray, np.ndarray]:
    X, y = random_walks(N_SERIES, length)
    model = MODELS[name](filter_ratio=ratio, max_steps=140, calibrate=False, device=device)
    return model.fit(X, y), X, y


def measure(name: str, length: int, ratio: float, options: Namespace) -> Row:
    (model, X, y), rivals = fitted(name, length, ratio, options.device), ["eager"]
    if options.compile == "all" or (options.compile, name, ratio) == ("sample", "MCNN", 0.1):
        torch.compiler.reset()
        rivals.append("compiled")
    jobs, kind = our_jobs(model, X, y), kind_of(options.device)
    for rival in rivals:
        theirs, n_steps = textbook_jobs(model, X, y, rival)
        jobs |= theirs
    times, (short, long) = interleaved(jobs), FITS[kind]
    step = (times[f"fit {long}"] - times[f"fit {short}"]) / (long - short)
    vote, n_slices = times["vote"] / N_SERIES, length - model.network_.slice_length + 1
    row: Row = {"model": name, "length": length, "ratio": ratio}
    row |= {"step ms": 1e3 * step, "vote ms a series": 1e3 * vote}
    for rival in rivals:
        per_slice = min(times[f"{rival} vote {n}"] / n for n in TEXTBOOK_BATCHES[kind])
        row[f"step × {rival}"] = times[f"{rival} steps"] / n_steps / step
        row[f"vote × {rival}"] = per_slice * n_slices / vote
    return row


def geometric_means(rows: list[Row], by: list[str]) -> list[Row]:
    groups: dict[tuple[Any, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(row[name] for name in by), []).append(row)
    return [
        dict(zip(by, key, strict=True))
        | {
            name: statistics.geometric_mean(row[name] for row in group if name in row)
            for name in dict.fromkeys(name for row in group for name in row)
            if name not in ("model", "length", "ratio")
        }
        for key, group in groups.items()
    ]


def run_once(name: str, length: int) -> None:
    model, X, y = fitted("MCNN", length, 0.1, "cpu")
    for job in (
        our_jobs(model, X, y) if name == "ours" else textbook_jobs(model, X, y, name)[0]
    ).values():
        job()


def network(options: Namespace) -> None:
    cases = list(itertools.product(options.models, options.lengths, GRID["filter_ratio"]))
    rows = [measure(name, n, ratio, options) for name, n, ratio in tqdm(cases, leave=False)]
    print_table("Step and vote", rows)
    print_table("Geometric means over the ratios", geometric_means(rows, ["model", "length"]))
    if typical := [row for row in rows if row["length"] in TYPICAL_LENGTHS]:
        lengths = sorted({row["length"] for row in typical})
        print_table(f"Geometric means over lengths {lengths}", geometric_means(typical, ["model"]))
    if options.device == "cpu":
        program = "from scripts.benchmark_network import run_once; run_once({!r}, {})"
        peaks = [
            {"length": n}
            | {
                name: run_python("-c", program.format(name, n))["peak MB"]
                for name in ("ours", "eager")
            }
            for n in (min(options.lengths), max(options.lengths))
        ]
        print_table("Peak MB of a process that takes a step and votes (MCNN, ratio 0.1)", peaks)
