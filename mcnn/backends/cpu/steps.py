"""Steps of SGD as programs of kernels, which are built once and run for every batch."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from mcnn.backends.cpu.cores import thread_count
from mcnn.backends.cpu.kernels import descent
from mcnn.backends.cpu.kernels.layout import aligned
from mcnn.backends.cpu.pace import Pace
from mcnn.backends.interface import Descent, Stages

# Members with more weights than this go one after another, so that each stays in cache.
_MAX_STACKED_WEIGHTS = 200_000
_WORK_PER_WEIGHT = 30  # multiply-adds that take as long as updating one weight


class _Group(NamedTuple):
    """Members that take their steps together, and the arrays that their programs read."""

    members: slice
    series: np.ndarray
    targets: np.ndarray
    tape: Any


class CpuSteps:
    max_burst = 32  # Short enough for Ctrl-C.

    def __init__(
        self, backend: Any, stages: Stages, parameters: Sequence[Tensor], settings: Descent
    ) -> None:
        self._backend, self._stages, self._settings = backend, stages, settings
        self._n_weights = sum(parameter[0].numel() for parameter in parameters)
        # The rate comes first.
        self._sgd = np.array([0, settings.momentum, settings.weight_decay], np.float32)
        self.loss = torch.from_numpy(np.zeros(1))
        self._groups: list[_Group] = []
        self._pace = Pace()

    def take(self, slices: Tensor, targets: Tensor, rates: Tensor) -> None:
        given, wanted = slices.numpy(), targets.numpy()
        for members, series, labels, tape in self._groups_for(slices):
            for step, self._sgd[0] in enumerate(rates.numpy()):
                series[:], labels[:] = given[step, members], wanted[step, members]
                n_threads = self._pace.threads(thread_count())
                tape.forward.run(n_threads)
                tape.backward.run(n_threads)
                self._pace.tick()

    def settle(self, slices: Tensor) -> None:
        for members, series, _, tape in self._groups_for(slices):
            for series[:] in slices.numpy()[:, members]:
                tape.forward.run(self._pace.threads(thread_count()))

    def _groups_for(self, slices: Tensor) -> list[_Group]:
        if not self._groups:
            batch, n_members = slices.new_empty(slices.shape[1:]), slices.shape[1]
            size = 1 if self._n_weights > _MAX_STACKED_WEIGHTS else n_members
            self._groups = [
                self._record(slice(first, first + size), batch)
                for first in range(0, n_members, size)
            ]
        return self._groups

    def _record(self, members: slice, batch: Tensor) -> _Group:
        smoothing, limit = self._settings.label_smoothing, self._settings.max_gradient_norm
        # Clipping needs the whole gradient before any weight moves.
        tape = self._backend(members) if limit else self._backend(members, self._sgd)
        outputs, program = self._stages(tape, batch)[:, :, 0], tape.backward
        targets, upstream = np.zeros(outputs.shape[:2]), np.empty_like(outputs)
        ends = upstream, self.loss.numpy()
        if smoothing is None:
            program.add(descent.huber, outputs, targets, *ends)
        else:
            program.add(descent.cross_entropy, outputs, targets, float(smoothing), *ends)
        pairs = [
            (tape.buffer(weight).reshape(len(outputs), -1), gradient.reshape(len(outputs), -1))
            for weight, gradient in tape.pull_back(upstream[:, :, None]).items()
            if gradient is not None
        ]
        squares = np.zeros(len(outputs))
        if limit:
            program.add(squares.fill, 0)
            for _, gradient in pairs:
                program.add(descent.add_squares, gradient, squares)
        settings = squares, float(limit or 1), self._sgd
        for weight, gradient in pairs:
            velocity, work = aligned(weight.shape, 0), _WORK_PER_WEIGHT * weight.size
            program.add(descent.descend, weight, gradient, velocity, *settings, work=work)
        return _Group(members, tape.buffer(batch), targets, tape)
