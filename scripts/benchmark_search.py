"""The full search on one dataset, beside the textbook loop."""

from argparse import Namespace
from functools import partial

import torch

from mcnn import load_dataset
from mcnn.models.multiscale.classifier_cv import MCNNClassifierCV
from mcnn.training.folds import stratified_folds
from scripts.measuring import interleaved, print_table, seconds
from scripts.textbook_loop import TextbookLoop


def search(options: Namespace) -> None:
    X, y, _, _ = load_dataset("GunPoint")
    rows = []
    for cuda_graphs in (False,) if options.device == "cpu" else (False, True):
        model = MCNNClassifierCV(search="full", device=options.device, cuda_graphs=cuda_graphs)
        MCNNClassifierCV(**model.get_params() | {"max_steps": 2}).fit(X, y)  # Warm-up.
        rows.append({"CUDA graphs": cuda_graphs, "ours s": seconds(partial(model.fit, X, y))})
    textbook = _textbook_training_seconds(model, X, y)
    for row in rows:
        row |= {"textbook s, extrapolated": textbook, "×": textbook / row["ours s"]}
    print_table("search=full on GunPoint", rows)
    if options.device != "cpu":
        print(f"\nPeak GPU memory: {torch.cuda.max_memory_allocated(options.device) / 1e6:,.0f} MB")


def _textbook_training_seconds(model: MCNNClassifierCV, X: object, y: object) -> float:
    """Each cell's step time times the steps that ours took. Votes and the refit are left free."""
    steps_taken = model.cv_results_["n_steps"]
    panel, targets, _, _ = model._fit_input(X, y, None, None)
    folds, total = stratified_folds(targets, model.n_folds, 0), 0.0
    for cell, n_steps in zip(model._cells(), steps_taken, strict=True):
        settings = model._settings(cell)
        loop = TextbookLoop(settings._trainer(panel, targets, model._objective(), folds))
        total += interleaved({"step": loop.step})["step"] * n_steps * len(folds)
    return total
