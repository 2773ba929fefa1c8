"""The network's operations as calls to the Numba kernels."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mcnn.backends.branch import Branch, LocalStage
from mcnn.backends.cpu.kernels import averages, dense, dense_gradient, normalise, pool
from mcnn.backends.cpu.kernels.correlate import TILE, choose_plan
from mcnn.backends.cpu.kernels.layout import BLOCK, aligned, block_starts
from mcnn.backends.cpu.kernels.vectors import REGISTER
from mcnn.backends.cpu.program import Program
from mcnn.backends.cpu.steps import CpuSteps
from mcnn.backends.interface import Descent, Stages, Steps
from mcnn.backends.tape import Tape, check_banks, check_weight

# glibc hands freed memory back to the system, and a step or vote then spends up to half its time
# faulting the same pages in again. Freeing one large block makes it keep up to twice that much.
torch.empty(30 * 2**20, dtype=torch.uint8, device="cpu")

# The multiply-adds that take as long as each of these.
_WORK_TO_POOL = 14  # filtering and pooling one value
_WORK_TO_NORMALISE = 30  # one value
_WORK_TO_FETCH = 16  # one weight

_NO_STEP = np.zeros(0, np.float32)


class Features(NamedTuple):
    """A layer's output, laid out as `kernels/layout.py` says."""

    values: np.ndarray  # (member, block, case, slice, position, BLOCK)
    starts: np.ndarray  # each block's first feature, then their number
    lags: np.ndarray  # for each block, how many slices apart its values are most alike


class Cpu(Tape):
    """A pass of some `members`.

    Given the settings of `sgd`, `convolve_max` updates its weight while that is in cache, and
    gives it no gradient.
    """

    _program_class = Program

    def __init__(self, members: slice = slice(None), sgd: np.ndarray = _NO_STEP) -> None:
        super().__init__()
        self._members, self._sgd = members, sgd

    def buffer(self, tensor: Tensor) -> np.ndarray:
        return super().buffer(tensor).numpy()[self._members]

    def convolve_pool(self, series: Tensor, banks: Sequence[Tensor], stage: LocalStage) -> Features:
        check_banks(series, banks, stage)
        (branches, slice_length, pool_factor), given = stage, self.buffer(series)
        n_members, n_cases, n_channels, n_timepoints = given.shape
        n_slices, n_filters = n_timepoints - slice_length + 1, banks[0].shape[1]
        starts = block_starts((n_filters,) * len(banks))
        shape = n_members, len(starts) - 1, n_cases, n_slices, pool_factor, BLOCK
        out = aligned(shape, 0 if starts[-1] < shape[1] * BLOCK else None)
        winners, lags, done = aligned(out.shape) if n_slices == 1 else out, list[int](), []
        for branch, bank in zip(branches, map(self.buffer, banks), strict=True):
            folded, rate = _fold(self.forward, bank, branch, backwards=False), branch.rate
            n_phases = min(rate, n_slices)
            padded = -(-n_timepoints // rate) + max(REGISTER, TILE + 1)
            signals = np.zeros((n_members, n_cases * n_phases, n_channels, padded), np.float32)
            self.forward.add(pool.split_phases, given, rate, n_phases, signals)
            n_outputs = branch.n_outputs(slice_length) + (n_slices - 1) // rate
            self.forward.add(
                pool.convolve_pool, signals, folded,
                len(lags), rate, *branch.segments(slice_length, pool_factor),
                n_outputs, *choose_plan(n_outputs, folded.shape[3], n_channels), out, winners,
                work=_WORK_TO_POOL * n_filters * signals.size,
            )  # fmt: skip
            done.append((branch, signals, len(lags), folded.shape))
            lags += [rate] * -(-n_filters // BLOCK)

        def pullback(program: Program, upstream: np.ndarray) -> list[np.ndarray | None]:
            if n_slices != 1:
                raise RuntimeError("gradients need one slice a case")
            gradients = []
            for branch, signals, first_block, size in done:
                gradient = aligned(size)
                work = 4 * n_cases * pool_factor * (gradient.size + 16 * gradient[..., 0].size)
                arrays = signals, winners, upstream, first_block, gradient
                program.add(pool.filter_gradient, *arrays, work=work)
                gradients.append(_fold(program, gradient, branch, backwards=True))
            return [None, *gradients]

        self.on_the_way_back(pullback, *banks)
        return Features(out, starts, np.array(lags, np.intp))

    def activate(
        self, features: Features, affine: Tensor, running: Tensor | None, training: bool
    ) -> Features:
        (values, starts, lags), terms = features, self.buffer(affine)
        statistics = terms if running is None else self.buffer(running)
        out = aligned(values.shape) if training else values
        moments, work = aligned((*values.shape[:2], 3 * BLOCK)), _WORK_TO_NORMALISE * values.size
        arrays = values, starts, terms, statistics, training, out, moments
        self.forward.add(normalise.normalise_rectify, *arrays, work=work)

        def pullback(program: Program, upstream: np.ndarray) -> list[np.ndarray]:
            if not training:
                raise RuntimeError("gradients need training mode")
            gradient = np.empty_like(terms)
            arrays = values, starts, moments, out, upstream, gradient
            program.add(normalise.normalise_rectify_gradient, *arrays, work=work)
            return [upstream, gradient]

        self.on_the_way_back(pullback, affine)
        return Features(out, starts, lags)

    def convolve_max(self, features: Features, weight: Tensor) -> Features:
        (values, starts, lags), weights, sgd = features, self.buffer(weight), self._sgd
        n_members, _, n_cases, n_slices, n_positions, _ = values.shape
        check_weight(weight[self._members], n_members, n_positions, starts[-1])
        out_starts = block_starts((weight.shape[2],))
        shape = n_members, len(out_starts) - 1, n_cases, n_slices, 1, BLOCK
        out, winners = aligned(shape), aligned(shape)
        work = weights.size * (_WORK_TO_FETCH + n_cases * n_slices)
        self.forward.add(dense.convolve_max, weights, values, starts, lags, out, winners, work=work)

        def pullback(program: Program, upstream: np.ndarray) -> list[np.ndarray | None]:
            of_weight, of_values = aligned(weights.shape, 0), aligned(values.shape)
            arrays = weights, values, starts, winners, upstream, of_weight, of_values, sgd
            program.add(dense_gradient.convolve_max_gradient, *arrays, work=2 * work)
            return [of_values, None if len(sgd) else of_weight]

        self.on_the_way_back(pullback, weight)
        return Features(out, out_starts, np.ones(shape[1], np.intp))

    def finish(self, features: Features, bias: Tensor | None = None) -> np.ndarray:
        values, starts, _ = features
        rows = values.reshape(*values.shape[:2], -1, *values.shape[4:])
        result = np.empty((len(rows), *rows.shape[2:4], starts[-1]), np.float32)
        spans = list(enumerate(pairwise(starts)))
        for block, (start, end) in spans:
            self.forward.add(np.copyto, result[..., start:end], rows[:, block, ..., : end - start])

        def into_blocks(program: Program, upstream: np.ndarray) -> list[np.ndarray]:
            gradient = np.zeros_like(rows)
            for block, (start, end) in spans:
                part = gradient[:, block, ..., : end - start]
                program.add(np.copyto, part, upstream[..., start:end])
            return [gradient.reshape(values.shape)]

        def to_bias(program: Program, upstream: np.ndarray) -> list[np.ndarray]:
            gradient = np.empty((len(rows), starts[-1], 1), np.float32)
            program.add(np.add.reduce, upstream, (1, 2), None, gradient[..., 0])
            return [upstream, gradient]

        self.on_the_way_back(into_blocks)
        if bias is not None:
            self.forward.add(np.add, result, self.buffer(bias).swapaxes(1, 2)[:, None], result)
            self.on_the_way_back(to_bias, bias)
        return result

    @classmethod
    def values_kept(cls, stage: LocalStage, n_filters: int, n_channels: int, n_slices: int) -> int:
        pooled = n_slices * stage.pool_factor * len(stage.branches) * n_filters
        return pooled + (stage.slice_length + n_slices) * n_channels

    @classmethod
    def steps(
        cls, stages: Stages, parameters: Sequence[Tensor], descent: Descent, cuda_graphs: bool
    ) -> Steps:
        return CpuSteps(cls, stages, parameters, descent)

    @classmethod
    def accepts(cls, tensor: Tensor) -> bool:
        return tensor.is_cpu and tensor.dtype == torch.float32


BACKEND = Cpu


def _fold(program: Program, given: np.ndarray, branch: Branch, backwards: bool) -> np.ndarray:
    """`fold_averages`, or its gradient."""
    if branch.windows == (1,):
        return given
    length = len(branch.windows) * branch.n_taps if backwards else branch.n_folded_taps
    result = np.empty((*given.shape[:3], length), np.float32)
    apart, folded = (result, given) if backwards else (given, result)
    apart, folded = apart.reshape(-1, apart.shape[3]), folded.reshape(-1, folded.shape[3])
    program.add(averages.fold, apart, np.array(branch.windows), folded, backwards)
    return result
