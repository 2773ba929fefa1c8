"""Steps of SGD as one program of kernels, which is built once and run for every batch."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from mcnn.kernels import descent
from mcnn.kernels.layout import aligned
from mcnn.kernels.threads import Program
from mcnn.models.multiscale.compiled import NO_STEP, Pullback
from mcnn.training.objectives import Classification
from mcnn.training.recipe import Recipe

# Members with more weights than this go one after another, so that each stays in cache.
_MAX_STACKED_WEIGHTS = 200_000
_WORK_PER_WEIGHT = 30  # multiply-adds that take as long as updating one weight

Layers = Callable[
    [np.ndarray, Program, list[np.ndarray], slice, np.ndarray], tuple[np.ndarray, Pullback]
]


class CompiledSteps:
    """What `Trainer.step` does, for `layers` with these `weights`."""

    def __init__(self, layers: Layers, weights: list[torch.Tensor], recipe: Recipe) -> None:
        self._layers, self._weights, self._recipe = layers, weights, recipe
        sgd: Any = recipe.optimiser
        self._sgd = np.array([0, sgd.momentum, sgd.weight_decay], np.float32)  # The rate is first.
        self._loss = np.zeros(1)
        self._programs: list[tuple[slice, np.ndarray, np.ndarray, Program]] = []

    def __call__(self, slices: np.ndarray, targets: np.ndarray, rates: np.ndarray) -> float:
        if not self._programs:
            n_members, size = slices.shape[1], sum(weight[0].numel() for weight in self._weights)
            n_stacked = 1 if size > _MAX_STACKED_WEIGHTS else n_members
            for first in range(0, n_members, n_stacked):
                members = slice(first, first + n_stacked)
                batch = slices[0, members].copy(), targets[0, members].astype(float)
                self._programs.append((members, *batch, self._build(members, *batch)))
        self._loss[0] = 0
        for members, series, wanted, program in self._programs:
            for step, self._sgd[0] in enumerate(rates):
                series[:], wanted[:] = slices[step, members], targets[step, members]
                program.run()
        return float(self._loss[0])

    def _build(self, members: slice, series: np.ndarray, targets: np.ndarray) -> Program:
        program, objective = Program(), self._recipe.objective
        weights = [weight.detach().numpy()[members] for weight in self._weights]
        # Clipping needs the whole gradient before any weight moves.
        limit = self._recipe.max_gradient_norm
        outputs, pullback = self._layers(
            series, program, weights, members, NO_STEP if limit else self._sgd
        )
        ends = np.empty_like(outputs), self._loss
        if isinstance(objective, Classification):
            smoothing = float(objective.label_smoothing)
            program.add(descent.cross_entropy, outputs, targets, smoothing, *ends)
        else:
            program.add(descent.huber, outputs, targets, *ends)
        pairs = [
            (weight.reshape(len(series), -1), gradient.reshape(len(series), -1))
            for weight, gradient in zip(weights, pullback(ends[0]), strict=True)
            if gradient is not None
        ]
        squares = np.zeros(len(series))
        if limit:
            program.add(squares.fill, 0)
            for _, gradient in pairs:
                program.add(descent.add_squares, gradient, squares)
        settings = squares, float(limit or 1), self._sgd
        for weight, gradient in pairs:
            velocity, work = aligned(weight.shape, 0), _WORK_PER_WEIGHT * weight.size
            program.add(descent.descend, weight, gradient, velocity, *settings, work=work)
        return program
