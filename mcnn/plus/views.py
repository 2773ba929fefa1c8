"""The transformation stage of MCNN+: one length for all series, and the views taken of them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mcnn.data.preprocessing import Panel


class View(NamedTuple):
    """A transform along time. A smoothed view is also averaged over each filter's dilation."""

    transform: Callable[[np.ndarray], np.ndarray]
    smoothed: bool


VIEWS = {
    "series": View(np.asarray, smoothed=False),
    "difference": View(np.diff, smoothed=False),
    "smoothed series": View(np.asarray, smoothed=True),
    "smoothed difference": View(np.diff, smoothed=True),
}


def resize(panel: Panel, length: int) -> np.ndarray:
    """Every series stretched or shrunk to `length` points by linear interpolation."""
    if (panel.lengths == length).all():
        return panel.values[..., :length]
    positions = np.linspace(0, panel.lengths - 1, length, axis=1)[:, None]
    before, after = (
        np.take_along_axis(panel.values, rounded(positions).astype(np.intp), axis=2)
        for rounded in (np.floor, np.ceil)
    )
    return before + (after - before) * (positions % 1).astype(np.float32)
