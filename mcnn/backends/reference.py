"""The operations in plain torch, for any device and precision. The others are held to these."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from mcnn.backends.branch import Branch, LocalStage, fold_averages
from mcnn.backends.interface import Backend, Stages
from mcnn.backends.statistics import EPSILON, MOMENTUM


class Reference(Backend):
    def convolve_pool(self, series: Tensor, banks: Sequence[Tensor], stage: LocalStage) -> Tensor:
        pool = _pool_one_slice if series.shape[3] == stage.slice_length else _pool_every_slice
        pairs = zip(banks, stage.branches, strict=True)
        return torch.cat([pool(series, fold_averages(bank, b), b, stage) for bank, b in pairs], 3)

    def activate(
        self, features: Tensor, affine: Tensor, running: Tensor | None, training: bool
    ) -> Tensor:
        if running is None:
            return (features + affine.mT[:, None]).relu()
        scale, shift = affine.view(-1, 2).T.contiguous()
        mean, variance = running.view(-1, 2).T.contiguous()
        rows = features.movedim(0, 2)
        normalised = F.batch_norm(
            rows.reshape(-1, len(scale)), mean, variance, scale, shift, training, MOMENTUM, EPSILON
        )
        if training:
            running.view(-1, 2).copy_(torch.stack([mean, variance], dim=1))
        return normalised.relu().view(rows.shape).movedim(2, 0)

    def convolve_max(self, features: Tensor, weight: Tensor) -> Tensor:
        windows = features.unfold(2, weight.shape[1], 1)
        return torch.einsum("mnpit,mtoi->mnpo", windows, weight).amax(dim=2, keepdim=True)

    def finish(self, features: Tensor, bias: Tensor | None = None) -> Tensor:
        return features if bias is None else features + bias.mT[:, None]

    @classmethod
    def run(cls, stages: Stages, series: Tensor, parameters: Sequence[Tensor]) -> Tensor:
        return stages(cls(), series)

    @classmethod
    def values_kept(cls, stage: LocalStage, n_filters: int, n_channels: int, n_slices: int) -> int:
        """A branch's windows and feature map, and a few copies of what is pooled."""
        n_taps = n_channels * max(branch.n_folded_taps for branch in stage.branches)
        pooled = n_slices * stage.pool_factor * len(stage.branches) * n_filters
        return (stage.slice_length + n_slices) * (n_taps + 2 * n_filters) + 4 * pooled


BACKEND = Reference


def _pool_one_slice(series: Tensor, filters: Tensor, branch: Branch, stage: LocalStage) -> Tensor:
    stride, width = branch.segments(stage.slice_length, stage.pool_factor)
    windows = series[..., :: branch.rate].unfold(3, filters.shape[3], 1)
    with torch.no_grad():
        responses = torch.einsum("mncot,mfct->mfno", windows, filters)
        winners = responses.unfold(3, width, stride)[:, :, :, : stage.pool_factor].argmax(dim=4)
        winners += stride * torch.arange(stage.pool_factor, device=series.device)
    # Only the winning windows enter the graph, so the backward pass is as sparse as they are.
    members = torch.arange(len(series), device=series.device)[:, None, None, None]
    cases = torch.arange(series.shape[1], device=series.device)[:, None]
    return torch.einsum("mfnsct,mfct->mnsf", windows[members, cases, :, winners], filters)


def _pool_every_slice(series: Tensor, filters: Tensor, branch: Branch, stage: LocalStage) -> Tensor:
    (stride, width), rate = branch.segments(stage.slice_length, stage.pool_factor), branch.rate
    windows = series.unfold(3, (filters.shape[3] - 1) * rate + 1, 1)[..., ::rate]
    responses = torch.einsum("mncot,mfct->mfno", windows, filters)
    span = (width - 1) * rate + series.shape[3] - stage.slice_length + 1
    pooled = [
        F.max_pool1d(responses[..., start : start + span].flatten(0, 1), width, 1, dilation=rate)
        for start in range(0, stage.pool_factor * stride * rate, stride * rate)
    ]
    return torch.stack(pooled, dim=3).view(*filters.shape[:2], -1, stage.pool_factor).movedim(1, 3)
