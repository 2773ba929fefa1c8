"""Train the networks of MCNN+ on warped slices, and average what they predict."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch.optim.adamw import adamw

from mcnn.data.preprocessing import Panel
from mcnn.plus.network import PyramidNetwork
from mcnn.training.objectives import Classification
from mcnn.training.slices import SlicedSeries
from mcnn.training.trainer import Member, Recipe, Trainer

_STEPS_PER_ROOT_CASE = 40
_MIN_STEPS = 200
_LABEL_SMOOTHING = 0.1
# A slice is read at a speed that varies smoothly between a few knots, by up to this deviation
# on a log scale. Its gain and level vary too.
_N_KNOTS = 5
_MAX_WARP = 0.3
_JITTER = 0.1
_CASES_PER_CHUNK = 64


class WarpedSeries(SlicedSeries):
    """A network's inputs, whose slices are distorted afresh at every draw."""

    def __init__(self, inputs: np.ndarray, slice_length: int, device: torch.device, seed: int):
        n_cases, _, length = inputs.shape
        super().__init__(Panel(inputs, np.full(n_cases, length)), slice_length, device)
        # On the CPU, so that every device sees the same slices.
        self._generator = torch.Generator().manual_seed(seed)

    def windows(self, cases: torch.Tensor, starts: torch.Tensor, length: int) -> torch.Tensor:
        """`starts` is ignored: the room that a slice has to move in depends on its warp."""
        n_slices, (_, n_inputs, n_timepoints) = cases.numel(), self.values.shape
        draw: dict[str, Any] = {"generator": self._generator, "dtype": torch.float32}
        strength, offset = torch.rand(2, n_slices, 1, 1, **draw)
        knots = _MAX_WARP * strength * torch.randn(n_slices, 1, _N_KNOTS, **draw)
        times = F.interpolate(knots, length, mode="linear", align_corners=True).exp().cumsum(2)
        times = times - times[..., :1]
        last = n_timepoints - 1
        times = times * (last / times[..., -1:]).clamp(max=1)
        # The nearest point, since interpolating would smooth away the noise of a series.
        points = (times + offset * (last - times[..., -1:])).round().long().clamp(0, last)
        points = points.to(cases.device).expand(-1, n_inputs, -1)
        slices = self.values[cases.flatten()].gather(2, points)
        log_gain, level = (_JITTER * torch.randn(2, n_slices, 1, 1, **draw)).to(cases.device)
        slices[:, :-1] *= log_gain.exp()
        slices[:, : n_inputs // 2] += level
        return slices.unflatten(0, cases.shape)


class AdamTrainer(Trainer):
    """The shared loop with AdamW in place of SGD. `velocities` hold the first moments."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._squares = [torch.zeros_like(parameter) for parameter in self.parameters]
        self._counts = [parameter.new_zeros(()) for parameter in self.parameters]

    def update(self, gradients: Sequence[torch.Tensor], rate: Any) -> None:
        adamw(
            self.parameters,
            [gradient.contiguous() for gradient in gradients],
            self.velocities,
            self._squares,
            [],
            self._counts,
            fused=True,
            lr=rate,
            beta1=self.recipe.momentum,
            beta2=0.999,
            eps=1e-8,
            weight_decay=self.recipe.weight_decay,
            amsgrad=False,
            maximize=False,
        )


def default_steps(n_cases: int) -> int:
    return max(_MIN_STEPS, round(_STEPS_PER_ROOT_CASE * math.sqrt(n_cases)))


def make_trainer(
    series: np.ndarray, codes: np.ndarray, n_steps: int, seed: int, device: torch.device
) -> Trainer:
    """A fresh network, ready to train on (case, channel, time) `series`."""
    n_cases, n_channels, length = series.shape
    weight_seed, order_seed, warp_seed = np.random.SeedSequence(seed).generate_state(3).tolist()
    n_classes, values = int(codes.max()) + 1, torch.from_numpy(series)
    network = PyramidNetwork(n_channels, length, n_classes, weight_seed)
    network.adapt(values)
    data = WarpedSeries(network.inputs(values).numpy(), network.slice_length, device, warp_seed)
    members = [Member(np.arange(n_cases), np.arange(0), order_seed)]
    recipe = Recipe(n_steps, batch_size=32, learning_rate=0.01, momentum=0.9, weight_decay=0.1)
    objective = Classification(n_classes, _LABEL_SMOOTHING)
    return AdamTrainer(network, data, codes, members, objective, recipe)


@torch.no_grad()
def average_networks(
    networks: Sequence[PyramidNetwork], series: np.ndarray, device: torch.device
) -> np.ndarray:
    """Mean probabilities. The networks take slices at evenly spread starts."""
    spare = series.shape[2] - networks[0].slice_length
    probabilities = []
    for index, network in enumerate(networks):
        network.to(device).eval()
        start = round(spare * (index + 0.5) / len(networks))
        logits = []
        for chunk in torch.from_numpy(series).split(_CASES_PER_CHUNK):
            inputs = network.inputs(chunk.to(device))
            logits.append(network(inputs[None, ..., start : start + network.slice_length])[0].T)
        probabilities.append(torch.cat(logits).double().softmax(dim=1).cpu().numpy())
    return np.mean(probabilities, axis=0)
