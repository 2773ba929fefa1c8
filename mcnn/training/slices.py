"""Series on a device, and slices of them. Only one batch of slices ever exists."""

import numpy as np
import torch

from mcnn.data.preprocessing import Panel, stretch_to


class SlicedSeries:
    """A dataset whose every series is at least one slice long."""

    def __init__(self, panel: Panel, slice_length: int, device: torch.device) -> None:
        panel = stretch_to(panel, slice_length)
        self.values = torch.from_numpy(panel.values).to(device)
        self.slice_length = slice_length
        self.n_slices = panel.lengths - slice_length + 1

    def draw(
        self, rows: np.ndarray, n_steps: int, batch_size: int, rng: np.random.Generator
    ) -> np.ndarray:
        """(step, 2, batch): a series and a start for each slice, in shuffled epochs of `rows`.

        Every series is drawn equally often, so a long one does not outweigh the rest.
        """
        n_draws = n_steps * batch_size
        epochs = np.tile(rows, (-(-n_draws // len(rows)), 1))
        cases = rng.permuted(epochs, axis=1).ravel()[:n_draws].reshape(n_steps, batch_size)
        return np.stack([cases, rng.integers(self.n_slices[cases])], axis=1)

    def windows(self, cases: torch.Tensor, starts: torch.Tensor, length: int) -> torch.Tensor:
        """(..., channel, length) for `cases` and `starts` of any one shape."""
        return self.values.unfold(2, length, 1)[cases, :, starts]
