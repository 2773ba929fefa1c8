"""The transformation stage of MCNN+: readings that give series one length, and views of those."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.fft import rfft

from mcnn.data.panel import Panel

RESIZED, PADDED = "resized", "padded"
Readings = dict[str, np.ndarray]  # each (case, channel, time)


class View(NamedTuple):
    """A transform along time. A smoothed view is also averaged over each filter's dilation."""

    transform: Callable[[np.ndarray], np.ndarray]
    smoothed: bool = False
    reading: str = RESIZED

    def of(self, readings: Readings, cases: np.ndarray | slice) -> np.ndarray:
        # Copied if need be, since Numba would compile the kernels again for other layouts.
        return np.require(self.transform(readings[self.reading][cases]), np.float32, ["C", "W"])


def spectrum(series: np.ndarray) -> np.ndarray:
    return np.sqrt(np.abs(rfft(series)))


def with_slopes(series: np.ndarray) -> np.ndarray:
    """Every channel, and then every channel's slope."""
    return np.concatenate([series, np.gradient(series, axis=2)], axis=1)


def pointwise(series: np.ndarray) -> np.ndarray:
    return np.concatenate([series, np.diff(series), spectrum(series)], axis=2)


def intervals(series: np.ndarray, most: int = 32) -> np.ndarray:
    """The highest, mean and lowest value in up to `most` intervals, in pairs of those, and so on.

    They are of the series, its first and second differences and its spectrum.
    """
    length = series.shape[2]
    views = np.zeros((4, *series.shape), np.float32)
    for row, view in enumerate([series, np.diff(series), np.diff(series, 2), spectrum(series)]):
        views[row] = view[..., np.arange(length) * view.shape[2] // length]
    starts = np.unique(np.arange(most) * length // most)
    high, low, total = (
        reduce.reduceat(views, starts, axis=3) for reduce in (np.maximum, np.minimum, np.add)
    )
    mean, levels = total / np.diff(starts, append=length).astype(np.float32), []
    while True:
        levels += [high, mean, low - mean]
        if high.shape[3] == 1:
            return np.concatenate(np.concatenate(levels, axis=3), axis=2)
        pairs = np.arange(0, high.shape[3], 2)
        high, low = np.maximum.reduceat(high, pairs, 3), np.minimum.reduceat(low, pairs, 3)
        mean = np.add.reduceat(mean, pairs, 3) / 2


VIEWS = {
    "series": View(np.asarray),
    "difference": View(np.diff),
    "smoothed series": View(np.asarray, smoothed=True),
    "smoothed difference": View(np.diff, smoothed=True),
    "series and slope": View(with_slopes, smoothed=True),
    "spectrum": View(spectrum, smoothed=True),
    "points": View(pointwise),
    "intervals": View(intervals),
}
# Resizing lines up series that run at different speeds, but hides their speed and duration.
VIEWS |= {f"padded {name}": view._replace(reading=PADDED) for name, view in VIEWS.items()}


def pad(panel: Panel, length: int) -> np.ndarray:
    """Every series at its own speed, cut at `length` points or held at its last value till then."""
    points = np.minimum(np.arange(length), panel.lengths[:, None] - 1)
    return np.take_along_axis(panel.values, points[:, None], axis=2)


def cut_windows(panel: Panel, window: int, cases: np.ndarray, starts: np.ndarray) -> Panel:
    """Up to `window` points of each of `cases`, from `starts` on."""
    windows = np.lib.stride_tricks.sliding_window_view(panel.values, window, axis=2)
    return Panel(windows[cases, :, starts], np.minimum(panel.lengths[cases], window))
