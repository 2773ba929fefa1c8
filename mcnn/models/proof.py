"""Choose a device's backend. The Triton kernels must first agree with plain torch on that GPU."""

from functools import cache, partial

import numpy as np
import torch

from mcnn.backends.interface import load_backend
from mcnn.data.panel import Panel
from mcnn.errors import first_line, warn_once
from mcnn.models.multiscale.architecture import Architecture
from mcnn.models.multiscale.branches import plan_branches
from mcnn.models.multiscale.network import MultiScaleNetwork
from mcnn.training.folds import stratified_folds
from mcnn.training.loop import Trainer
from mcnn.training.objectives import Classification, Regression
from mcnn.training.optimisers import SGD
from mcnn.training.recipe import Recipe
from mcnn.training.scheduling import train_all
from mcnn.training.slices import SlicedSeries, WindowSlicing

_N_STEPS = 3
_TOLERANCE = 1e-3  # Round-off is a hundred times smaller.


def proven_backend(device: torch.device, cuda_graphs: bool) -> str:
    if device.type != "cuda":
        return "cpu"
    if fault := find_fault(device, cuda_graphs):
        warn_once(f"{device} runs plain torch, which is slower, since {fault}")
        return "reference"
    return "cuda"


@cache
@torch.inference_mode(False)
def find_fault(device: torch.device, cuda_graphs: bool) -> str | None:
    """What is wrong with a few steps and a vote, of two small networks that use every kernel."""
    try:
        load_backend("cuda")
        found = _trial("cuda", device, cuda_graphs)
    except ModuleNotFoundError as error:
        return f"{error.name} is not installed"
    except Exception as error:
        return f"the Triton kernels failed ({first_line(error)})"
    for ours, theirs in zip(found, _trial("reference", device, cuda_graphs=False), strict=True):
        if not np.linalg.norm(ours - theirs) <= _TOLERANCE * np.linalg.norm(theirs):
            return "the Triton kernels disagree with it"
    return None


def _trial(backend: str, device: torch.device, cuda_graphs: bool) -> list[np.ndarray]:
    builders = [partial(_trainer, backend, device, classifies) for classifies in (True, False)]
    results = []
    for trainer in train_all(builders, device, lambda _: None, cuda_graphs):
        results += [tensor.cpu().numpy() for tensor in trainer.network.state_dict().values()]
        results += [trainer.scores[:, 1], np.array([p["train_loss"] for p in trainer.history])]
    return results


def _trainer(backend: str, device: torch.device, classifies: bool) -> Trainer:
    """A classifier with batch normalisation, or a regressor with clipping."""
    series = np.random.default_rng(0).standard_normal((6, 2, 26), np.float32)
    targets = np.arange(6) % 3 if classifies else series[:, 0, 0] * 2
    objective = Classification(3, 0.1) if classifies else Regression()
    branches = plan_branches(24, 5, 3, rates=[2], window_ratios=[0.4, 0.6])
    shape = Architecture(2, objective.n_outputs, 24, branches, 3, 16, 16, 16, classifies)
    network = MultiScaleNetwork(shape, [0, 1])
    network.backend = backend
    recipe = Recipe(
        objective,
        SGD(0.9, 0.01),
        WindowSlicing(),
        _N_STEPS,
        batch_size=8,
        learning_rate=0.05,
        settle_statistics=classifies,
        max_gradient_norm=None if classifies else 1.0,
    )
    data = SlicedSeries(Panel(series, np.full(6, 26)), 24, device)
    return Trainer(network, data, targets, stratified_folds(targets, 2, seed=0), recipe)
