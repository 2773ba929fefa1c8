"""The layers after the local stage, each in plain torch and on the kernels."""

import numpy as np
import torch
import torch.nn.functional as F

from mcnn.kernels import dense, dense_gradient, normalise
from mcnn.kernels.layout import BLOCK, aligned, block_starts
from mcnn.kernels.threads import Program
from mcnn.models.multiscale.compiled import Features, Pullback

_WORK_PER_VALUE = 30  # multiply-adds that take as long as normalising one value
_WORK_PER_WEIGHT = 16  # and as fetching one weight


def convolve_max(weight: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
    """Convolve (member, case, position, in), and keep the maximum over positions.

    `weight` is (member, tap, out, in). A fully connected layer is the case of one tap.
    """
    windows = features.unfold(2, weight.shape[1], 1)
    return torch.einsum("mnpit,mtoi->mnpo", windows, weight).amax(dim=2, keepdim=True)


def compiled_convolve_max(
    program: Program, weight: np.ndarray, features: Features, sgd: np.ndarray
) -> tuple[Features, Pullback]:
    """Unless `sgd` is empty, the pullback updates `weight` at once and gives it no gradient."""
    values, starts, lags = features
    n_members, _, n_cases, n_slices, n_positions, _ = values.shape
    _, n_taps, n_out, n_in = weight.shape
    out_starts = block_starts((n_out,))
    # The kernels check no bounds.
    if (len(weight), n_in) != (n_members, starts[-1]) or n_taps > n_positions:
        raise ValueError(f"weights {weight.shape} do not fit {starts[-1]} features")
    shape = n_members, len(out_starts) - 1, n_cases, n_slices, 1, BLOCK
    out, winners = aligned(shape), aligned(shape)
    work = weight.size * (_WORK_PER_WEIGHT + n_cases * n_slices)
    program.add(dense.convolve_max, weight, values, starts, lags, out, winners, work=work)

    def pullback(upstream: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
        of_weight, of_values = aligned(weight.shape, 0), aligned(values.shape)
        arrays = weight, values, starts, winners, upstream, of_weight, of_values, sgd
        program.add(dense_gradient.convolve_max_gradient, *arrays, work=2 * work)
        return None if len(sgd) else of_weight, of_values

    return Features(out, out_starts, np.ones(shape[1], np.intp)), pullback


class Activation(torch.nn.Module):
    """Batch normalisation, or a bias, then ReLU. Members share no statistics."""

    running: torch.Tensor

    def __init__(self, n_members: int, n_features: int, batch_norm: bool) -> None:
        super().__init__()
        self.batch_norm = batch_norm
        initial = torch.tensor([1.0, 0.0] if batch_norm else [0.0])  # scale and shift, or a bias
        self.affine = torch.nn.Parameter(initial.repeat(n_members, n_features, 1))
        if batch_norm:
            mean_and_variance = torch.tensor([0.0, 1.0])
            self.register_buffer("running", mean_and_variance.repeat(n_members, n_features, 1))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """Acts on (member, case, position, feature)."""
        if not self.batch_norm:
            return (features + self.affine.mT[:, None]).relu()
        scale, shift = self.affine.view(-1, 2).T.contiguous()
        mean, variance = self.running.view(-1, 2).T.contiguous()
        rows = features.movedim(0, 2)
        normalised = F.batch_norm(
            rows.reshape(-1, len(scale)), mean, variance, scale, shift,
            self.training, normalise.MOMENTUM, normalise.EPSILON,
        )  # fmt: skip
        self.running.view(-1, 2).copy_(torch.stack([mean, variance], dim=1))
        return normalised.relu().view(rows.shape).movedim(2, 0)

    def standardise(self, features: torch.Tensor) -> torch.Tensor:
        """The gains that give `features` a variance of 1. The bias is set to centre the result."""
        variance, mean = torch.var_mean(features, dim=(1, 2), correction=0)
        gains = (variance + normalise.EPSILON).rsqrt()
        self.affine[..., 0] = -mean * gains
        return gains

    def compiled(
        self, program: Program, affine: np.ndarray, features: Features, members: slice
    ) -> tuple[Features, Pullback]:
        values, starts, lags = features
        training, work = self.training, _WORK_PER_VALUE * values.size
        running = self.running.numpy()[members] if self.batch_norm else affine
        out = aligned(values.shape) if training else values
        moments = aligned((*values.shape[:2], 3 * BLOCK))
        arrays = values, starts, affine, running, training, out, moments
        program.add(normalise.normalise_rectify, *arrays, work=work)

        def pullback(upstream: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            if not training:
                raise RuntimeError("gradients need training mode")
            gradient = np.empty_like(affine)
            arrays = values, starts, moments, out, upstream, gradient
            program.add(normalise.normalise_rectify_gradient, *arrays, work=work)
            return gradient, upstream

        return Features(out, starts, lags), pullback
