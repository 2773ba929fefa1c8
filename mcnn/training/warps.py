"""Slices that are read at a varying speed, and whose gain and level vary too."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F

from mcnn.training.slices import SlicedSeries

# The speed varies smoothly between a few knots, by up to this deviation on a log scale.
_N_KNOTS = 5
_MAX_WARP = 0.3
_JITTER = 0.1


@dataclass(frozen=True)
class Warping:
    """The first `n_scaled` channels get a random gain, and the first `n_shifted` a level."""

    seed: int
    n_scaled: int
    n_shifted: int

    def draw(self, data: SlicedSeries, cases: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each slice: its series' last point, its offset, log gain and level, and the knots."""
        n_steps, size = cases.shape
        generator = torch.Generator().manual_seed(self.seed)
        draws = torch.empty(n_steps, size, 4 + _N_KNOTS, dtype=torch.float32)
        draws[..., 0] = torch.from_numpy(data.lengths[cases] - 1)
        # Step by step, so that a longer training begins with the slices of a shorter one.
        for step in draws:
            strength, step[:, 1] = torch.rand(2, size, generator=generator, dtype=torch.float32)
            knots = torch.randn(size, _N_KNOTS, generator=generator, dtype=torch.float32)
            step[:, 4:] = _MAX_WARP * strength[:, None] * knots
            jitter = torch.randn(2, size, generator=generator, dtype=torch.float32)
            step[:, 2:4] = _JITTER * jitter.T
        return draws.numpy()

    def cut(self, data: SlicedSeries, cases: torch.Tensor, draws: torch.Tensor) -> torch.Tensor:
        parts = draws.flatten(0, -2)[:, None].split([1, 1, 1, 1, _N_KNOTS], dim=2)
        last, offset, log_gain, level, knots = (part.contiguous() for part in parts)
        speeds = F.interpolate(knots, data.slice_length, mode="linear", align_corners=True).exp()
        times = speeds.cumsum(2)
        times = times - times[..., :1]
        times = times * (times[..., -1:].reciprocal() * last).nan_to_num(1).clamp(max=1)
        # The nearest point, since interpolating would smooth away the noise of a series.
        points = (times + offset * (last - times[..., -1:])).round().minimum(last).clamp(min=0)
        series = data.values[cases.flatten()]
        slices = series.gather(2, points.long().expand(-1, series.shape[1], -1))
        slices[:, : self.n_scaled] *= log_gain.exp()
        slices[:, : self.n_shifted] += level
        return slices.unflatten(0, cases.shape)
