"""Whole fits: the searches, and an ensemble of deep networks beside a plain loop."""

from argparse import Namespace
from functools import partial

import torch
import torch.nn.functional as F
from mcnn.baselines.inception import Inception

from mcnn import NetworkClassifier, load_dataset
from mcnn.models.multiscale.classifier_cv import MCNNClassifierCV
from mcnn.training.folds import stratified_folds
from scripts.measuring import Row, interleaved, print_table, seconds
from scripts.textbook_loop import TextbookLoop

# As in configs/model/inceptiontime.yaml.
INCEPTION_TIME = {
    "epochs": 50,
    "n_networks": 5,
    "batch_size": 16,
    "learning_rate": 0.0003,
    "augment": False,
    "label_smoothing": 0.0,
    "weight_decay": 0.0,
}


def search(options: Namespace) -> None:
    rows = []
    for name, schedule in (("GunPoint", "full"), ("Adiac", "halving")):
        X, y, X_test, y_test = load_dataset(name)
        model = MCNNClassifierCV(search=schedule, device=options.device)
        fit = partial(model.fit, X, y)
        row: Row = {"dataset": name, "search": schedule}
        if options.device == "cpu":
            MCNNClassifierCV(device="cpu", max_steps=2).fit(X, y)  # Loads the kernels.
            row["fit s"] = seconds(fit)
        else:
            row["fit s"] = interleaved({"": fit})[""]
        row["predict s"] = seconds(partial(model.predict, X_test))
        row["error"] = 1 - model.score(X_test, y_test)
        if schedule == "full":
            textbook = _textbook_training_seconds(model, X, y)
            row |= {"textbook s, extrapolated": textbook, "×": textbook / row["fit s"]}
        rows.append(row)
    print_table("Searches", rows)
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
        total += interleaved({"": loop.steps})[""] / loop.n_steps * n_steps * len(folds)
    return total


def inception(options: Namespace) -> None:
    rows = []
    for name in ("Lightning7", "Adiac"):
        X, y, _, _ = load_dataset(name)
        model = NetworkClassifier(Inception, device=options.device).set_params(**INCEPTION_TIME)
        model.set_params(max_steps=5).fit(X, y)  # Starts cuDNN.
        ours = seconds(partial(model.set_params(max_steps=None).fit, X, y))
        n_steps = model.n_steps_ * model.n_networks
        plain = _plain_step_seconds(model, X, y) * n_steps
        rows.append(
            {"dataset": name, "fit s": ours, "plain s, extrapolated": plain, "×": plain / ours}
        )
    print_table("InceptionTime", rows)


def _plain_step_seconds(model: NetworkClassifier, X: object, y: object, n_steps: int = 20) -> float:
    """An eager step with fused Adam, on data that is already on the device."""
    panel, targets, _, _ = model._fit_input(X, y, None, None)
    series, labels = (torch.from_numpy(each).to(model.device) for each in (panel.values, targets))
    network = Inception(model.n_channels_, len(model.classes_)).to(model.device)
    optimiser = torch.optim.Adam(network.parameters(), model.learning_rate, fused=True)

    def steps() -> None:
        for _ in range(n_steps):
            cases = torch.randint(len(series), (model.batch_size,), device=model.device)
            optimiser.zero_grad()
            F.cross_entropy(network(series[cases]), labels[cases]).backward()
            optimiser.step()

    return interleaved({"": steps})[""] / n_steps
