"""The local stage: convolve every branch and max-pool, for all slices of a series at once."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F

from mcnn.kernels import averages, pool
from mcnn.kernels.correlate import TILE, choose_plan
from mcnn.kernels.layout import BLOCK, aligned, block_starts
from mcnn.kernels.threads import Program
from mcnn.kernels.vectors import REGISTER
from mcnn.models.multiscale.branches import Branch, fold_averages
from mcnn.models.multiscale.compiled import Features, Pullback, has_kernels, run_compiled, unblock

_WORK_PER_VALUE = 14  # multiply-adds that take as long as filtering and pooling one value


def convolve_pool(
    series: torch.Tensor,
    filters: Sequence[torch.Tensor],
    branches: Sequence[Branch],
    slice_length: int,
    pool_factor: int,
) -> torch.Tensor:
    """Pool each filter's response over `pool_factor` segments of every slice.

    `series` is (member, case, channel, time), and each branch's `filters` are
    (member, filter, channel, window * tap). Returns (member, case * slice, segment, filter).
    Training passes single slices; the kernels give gradients only then, and only to the filters.
    """

    def layers(program: Program, banks: list[np.ndarray]) -> tuple[np.ndarray, Pullback]:
        stage = banks, branches, slice_length, pool_factor
        pooled, to_filters = compiled_convolve_pool(program, series.contiguous().numpy(), *stage)
        result, to_pooled = unblock(program, pooled)
        return result, lambda upstream: to_filters(*to_pooled(upstream))

    if has_kernels(series):
        return run_compiled(layers, filters)
    pooled = [
        _torch_pool(series, fold_averages(bank, branch), branch, slice_length, pool_factor)
        for bank, branch in zip(filters, branches, strict=True)
    ]
    return torch.cat(pooled, dim=3)


def _torch_pool(
    series: torch.Tensor, filters: torch.Tensor, branch: Branch, slice_length: int, pool_factor: int
) -> torch.Tensor:
    stride, width = branch.segments(slice_length, pool_factor)
    n_slices, rate = series.shape[3] - slice_length + 1, branch.rate
    if n_slices == 1:
        windows = series[..., ::rate].unfold(3, filters.shape[3], 1)
        with torch.no_grad():
            responses = torch.einsum("mncot,mfct->mfno", windows, filters)
            winners = responses.unfold(3, width, stride)[:, :, :, :pool_factor].argmax(dim=4)
            winners += stride * torch.arange(pool_factor, device=series.device)
        # Only the winning windows enter the graph, so the backward pass is as sparse as they are.
        members = torch.arange(len(series), device=series.device)[:, None, None, None]
        cases = torch.arange(series.shape[1], device=series.device)[:, None]
        return torch.einsum("mfnsct,mfct->mnsf", windows[members, cases, :, winners], filters)
    windows = series.unfold(3, (filters.shape[3] - 1) * rate + 1, 1)[..., ::rate]
    responses = torch.einsum("mncot,mfct->mfno", windows, filters)
    span = (width - 1) * rate + n_slices
    pooled = [
        F.max_pool1d(responses[..., start : start + span].flatten(0, 1), width, 1, dilation=rate)
        for start in range(0, pool_factor * stride * rate, stride * rate)
    ]
    return torch.stack(pooled, dim=3).view(*filters.shape[:2], -1, pool_factor).movedim(1, 3)


def compiled_convolve_pool(
    program: Program,
    series: np.ndarray,
    filters: Sequence[np.ndarray],
    branches: Sequence[Branch],
    slice_length: int,
    pool_factor: int,
) -> tuple[Features, Pullback]:
    n_members, n_cases, n_channels, n_timepoints = series.shape
    n_slices = n_timepoints - slice_length + 1
    starts = block_starts(tuple(bank.shape[1] for bank in filters))
    shape = n_members, len(starts) - 1, n_cases, n_slices, pool_factor, BLOCK
    out = aligned(shape, 0 if starts[-1] < shape[1] * BLOCK else None)
    winners, lags, done = aligned(out.shape) if n_slices == 1 else out, list[int](), []
    for branch, bank in zip(branches, filters, strict=True):
        # The kernels check no bounds.
        expected = n_members, n_channels, len(branch.windows) * branch.n_taps
        if (len(bank), *bank.shape[2:]) != expected or n_slices < 1:
            raise ValueError(f"filters {bank.shape} do not fit series {series.shape}")
        folded, rate = _fold(program, bank, branch, backwards=False), branch.rate
        n_phases, padded = min(rate, n_slices), -(-n_timepoints // rate) + max(REGISTER, TILE + 1)
        signals = np.zeros((n_members, n_cases * n_phases, n_channels, padded), np.float32)
        program.add(pool.split_phases, series, rate, n_phases, signals)
        n_outputs = branch.n_outputs(slice_length) + (n_slices - 1) // rate
        program.add(
            pool.convolve_pool, signals, folded,
            len(lags), rate, *branch.segments(slice_length, pool_factor),
            n_outputs, *choose_plan(n_outputs, folded.shape[3], n_channels), out, winners,
            work=_WORK_PER_VALUE * bank.shape[1] * signals.size,
        )  # fmt: skip
        done.append((branch, signals, len(lags), folded.shape))
        lags += [rate] * -(-bank.shape[1] // BLOCK)

    def pullback(upstream: np.ndarray) -> list[np.ndarray]:
        if n_slices != 1:
            raise RuntimeError("gradients need one slice a case")
        gradients = []
        for branch, signals, first_block, size in done:
            gradient = aligned(size)
            work = 4 * n_cases * pool_factor * (gradient.size + 16 * gradient[..., 0].size)
            program.add(
                pool.filter_gradient, signals, winners, upstream, first_block, gradient, work=work
            )
            gradients.append(_fold(program, gradient, branch, backwards=True))
        return gradients

    return Features(out, starts, np.array(lags, np.intp)), pullback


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
