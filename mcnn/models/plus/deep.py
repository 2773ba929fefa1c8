"""Train the networks of MCNN+ on warped slices, and average what they predict."""

from collections.abc import Sequence

import numpy as np
import torch

from mcnn.data.panel import Panel
from mcnn.models.plus import recipe
from mcnn.models.plus.network import PyramidNetwork
from mcnn.training.folds import sole_member
from mcnn.training.loop import Trainer
from mcnn.training.objectives import Classification, mean_probabilities
from mcnn.training.optimisers import AdamW
from mcnn.training.recipe import Recipe
from mcnn.training.slices import SlicedSeries
from mcnn.training.voting import tally_series
from mcnn.training.warps import Warping


def make_trainer(
    series: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray | None,
    n_steps: int,
    seed: int,
    device: torch.device,
) -> Trainer:
    """A fresh network, ready to train on (case, channel, time) `series`."""
    n_cases, n_channels, length = series.shape
    weight_seed, order_seed, warp_seed = np.random.SeedSequence(seed).generate_state(3).tolist()
    n_classes, values = int(codes.max()) + 1, torch.from_numpy(series)
    network = PyramidNetwork(n_channels, length, n_classes, weight_seed)
    network.adapt(values)
    inputs = Panel(network.inputs(values).numpy(), np.full(n_cases, length))
    plan = Recipe(
        Classification(n_classes, recipe.LABEL_SMOOTHING),
        AdamW(recipe.WEIGHT_DECAY),
        # A gain scales values and differences, and a level moves only the values.
        Warping(warp_seed, n_scaled=2 * n_channels, n_shifted=n_channels),
        n_steps,
        recipe.BATCH_SIZE,
        recipe.LEARNING_RATE,
    )
    data = SlicedSeries(inputs, network.slice_length, device)
    return Trainer(network, data, codes, [sole_member(codes, None, order_seed, weights)], plan)


def average_networks(
    networks: Sequence[PyramidNetwork], series: np.ndarray, n_classes: int, device: torch.device
) -> np.ndarray:
    """Mean probabilities. The networks take slices at evenly spread starts."""
    inputs, length = networks[0].inputs(torch.from_numpy(series)).numpy(), networks[0].slice_length
    probabilities = []
    for index, network in enumerate(networks):
        start = round((series.shape[2] - length) * (index + 0.5) / len(networks))
        slices = Panel(inputs[..., start : start + length], np.full(len(series), length))
        tallies = tally_series(network, slices, length, Classification(n_classes), device)
        probabilities.append(mean_probabilities(tallies))
    return np.mean(probabilities, axis=0)
