"""A training step and the vote, beside the textbook network."""

import itertools
import statistics
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from mcnn.models.multiscale.architecture import Architecture
from mcnn.models.multiscale.classifier import CNNClassifier, MCNNClassifier
from mcnn.models.multiscale.classifier_cv import GRID
from mcnn.models.multiscale.dense import convolve
from mcnn.training.loop import Trainer
from mcnn.training.members import Member
from mcnn.training.objectives import Classification
from mcnn.training.voting import tally_slices
from scripts.measuring import Row, interleaved, print_table, random_walks, run_python
from scripts.textbook_loop import TextbookLoop

MODELS = {"MCNN": MCNNClassifier, "CNN": CNNClassifier}
N_VOTED_SLICES = 4096
TEXTBOOK_BATCHES = (32, 128)  # It votes with whichever is faster.


def make_trainer(model: str, length: int, ratio: float, device: str) -> Trainer:
    estimator = MODELS[model](filter_ratio=ratio, max_steps=1000, device=device)
    panel, y, _, _ = estimator._fit_input(
        *random_walks(N_VOTED_SLICES // (length // 10 + 1), length), None, None
    )
    everything = Member(np.arange(len(y)), np.arange(0), 0)
    return estimator._trainer(panel, y, Classification(5, 0.1), [everything])


def make_jobs(trainer: Trainer, names: list[str]) -> dict[str, dict[str, Callable[[], Any]]]:
    """The step and the vote of each implementation. A textbook vote is one batch of slices."""

    def step() -> None:
        trainer.network.train()
        trainer.step()

    rows = [trainer.members[0].train]
    vote = partial(tally_slices, trainer.network, trainer.data, rows, trainer.recipe.objective)
    jobs: dict[str, Any] = {"ours": {"step": step, "vote": vote}} if "ours" in names else {}
    for name in (name for name in names if name != "ours"):
        loop = TextbookLoop(trainer, compiled=name == "compiled")
        slices = loop.slices[: max(TEXTBOOK_BATCHES)].flatten(0, 1)
        votes = {f"vote {n}": partial(loop.classify, slices[:n].clone()) for n in TEXTBOOK_BATCHES}
        jobs[name] = {"step": loop.step, **votes}
    return jobs


def matrix_rate(device: str) -> float:
    """Float32 operations a second, by torch's product or ours, whichever is faster."""
    left, right = torch.randn(1024, 1024, device=device), torch.randn(1024, 1056, device=device)
    ours = partial(convolve, left[None, None], right[None, :, None])
    times = interleaved({"torch": lambda: left @ right, "ours": ours})
    return 2 * left.numel() * right.shape[1] / min(times.values())


def step_operations(shape: Architecture, batch_size: int) -> int:
    """A step's needed work: local filters applied directly once, and the head three times."""
    taps = sum(b.n_outputs(shape.slice_length) * b.n_folded_taps for b in shape.branches)
    n_positions = shape.pool_factor - shape.n_full_taps + 1
    full = n_positions * shape.n_full_taps * len(shape.branches) * shape.n_full_filters
    head = full * shape.n_local_filters + shape.n_hidden * shape.n_full_filters
    return 2 * batch_size * (taps * shape.n_local_filters + 3 * head)


def measure(model: str, length: int, ratio: float, options: Namespace, rate: float) -> Row:
    trainer, names = make_trainer(model, length, ratio, options.device), ["ours", "eager"]
    if options.compile == "all" or (options.compile, model, ratio) == ("sample", "MCNN", 0.1):
        torch.compiler.reset()
        names.append("compiled")
    jobs = make_jobs(trainer, names)
    times = interleaved(
        {f"{name} {task}": job for name in jobs for task, job in jobs[name].items()}
    )
    step, per_slice = times["ours step"], times["ours vote"] / int(trainer.data.n_slices.sum())
    network: Any = trainer.network
    operations = step_operations(network.architecture, trainer.recipe.batch_size)
    row: Row = {"model": model, "length": length, "ratio": ratio, "step ms": 1e3 * step}
    row["% of matrix rate"] = 100 * operations / step / rate
    row["vote ms a series"] = 1e3 * per_slice * int(trainer.data.n_slices[0])
    for name in names[1:]:
        row[f"step × {name}"] = times[f"{name} step"] / step
        row[f"vote × {name}"] = (
            min(times[f"{name} vote {n}"] / n for n in TEXTBOOK_BATCHES) / per_slice
        )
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
    for job in make_jobs(make_trainer("MCNN", length, 0.1, "cpu"), [name])[name].values():
        job()


def network(options: Namespace) -> None:
    rate = matrix_rate(options.device)
    print(f"\nMatrix rate: {rate / 1e9:,.0f} GFLOP/s")
    cases = list(itertools.product(MODELS, options.lengths, GRID["filter_ratio"]))
    rows = [measure(model, n, ratio, options, rate) for model, n, ratio in tqdm(cases, leave=False)]
    print_table("Step and vote", rows)
    print_table("Geometric means over the ratios", geometric_means(rows, ["model", "length"]))
    print_table("Geometric means over all", geometric_means(rows, ["model"]))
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
