"""Three views of (case, channel, time) series, in which dependence shows.

None of them is changed by a series' padding, and all but `traits` ignore its level and scale.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_CHUNK_VALUES = 2**19
_N_BINS = 32
_MAX_OUTLINE = 256  # values, over all channels
_N_AXES = 16
_N_BANDS = 6
_MIN_LENGTH = 10  # for noise to be told from shape
_MAX_ORDER = 4  # of the autoregression
# Without it, a clean wave would be predicted exactly, and its rounding would pass for noise.
_RIDGE = 1e-4
_WHITE_FLATNESS = np.exp(-np.euler_gamma)  # of white noise's periodogram


def chunks(n_rows: int, row_size: int) -> Iterator[slice]:
    step = max(1, _CHUNK_VALUES // row_size)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def centred(X: np.ndarray) -> np.ndarray:
    """Along the last axis, with 0 for what is missing."""
    is_known = np.isfinite(X)
    if is_known.all():
        return X - X.mean(axis=-1, keepdims=True)
    X = np.where(is_known, X, 0)
    counts = is_known.sum(axis=-1, keepdims=True, dtype=X.dtype).clip(min=1)
    return (X - X.sum(axis=-1, keepdims=True) / counts) * is_known


def unit(X: np.ndarray) -> np.ndarray:
    """Of length 1 along the last axis, so that products are correlations."""
    norms = np.sqrt(np.einsum("...t,...t->...", X, X))[..., None]
    return X / np.where(norms > 0, norms, 1)


def tamed(X: np.ndarray) -> np.ndarray:
    """Centred rows in which a few large values, such as a pattern's edges, weigh little."""
    sizes, counts = np.abs(values := centred(X)), np.isfinite(X).sum(axis=1, keepdims=True)
    median = np.take_along_axis(np.sort(sizes), X.shape[1] - 1 - (counts - 1).clip(0) // 2, axis=1)
    return centred(np.where(np.isfinite(X), values.clip(-3 * median, 3 * median), np.nan))


def smoothed(X: np.ndarray, width: int) -> np.ndarray:
    """Rows under a triangular filter."""
    for _ in range(2):
        X = np.sum([X[:, n : X.shape[1] - width + 1 + n] for n in range(width)], 0)
    return X


def outlines(X: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each series' coarse shape as it departs from the mean shape, and a linear sketch of it.

    Jitter averages out of the first. In the second, a blend of two series is still their blend.
    """
    n_bins = min(_N_BINS, X.shape[2], max(4, _MAX_OUTLINE // X.shape[1]))
    shapes = np.empty((len(X), X.shape[1] * n_bins), np.float32)
    axes = np.random.default_rng(0).standard_normal((shapes.shape[1], _N_AXES))
    sketches = np.empty((len(X), _N_AXES))
    for rows in chunks(len(X), X[0].size):
        means = _bin_means(centred(X[rows]), lengths[rows], n_bins)
        shapes[rows] = unit(unit(means).reshape(len(means), -1))
        sketches[rows] = unit(means.reshape(len(means), -1) @ axes)
    shapes -= shapes.mean(axis=0)
    return unit(shapes), sketches


def _bin_means(X: np.ndarray, lengths: np.ndarray, n_bins: int) -> np.ndarray:
    means = np.empty((*X.shape[:2], n_bins))
    for length in np.unique(lengths).tolist():
        edges, points = np.linspace(0, length, n_bins + 1), np.arange(length)[:, None]
        shares = np.diff((edges - points).clip(0, 1))
        means[lengths == length] = X[lengths == length, :, :length] @ shares
    return means


def noise(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The noisiest channel, and what the last few points do not predict of each of its points.

    One filter serves all series, so equal stretches give equal noise. NaN stays where it was.
    """
    if X.shape[2] < _MIN_LENGTH:
        return X[:, 0], np.zeros((len(X), _MIN_LENGTH), np.float32)
    sample = X[:: 1 + X.size // _CHUNK_VALUES * 4].swapaxes(0, 1)
    filters = [_whitening_filter(channel) for channel in sample]
    richness = [
        flatness(_filtered(channel, taps)) @ capacity(channel)
        for channel, taps in zip(sample, filters, strict=True)
    ]
    best = int(np.argmax(richness))
    parts = [_filtered(X[rows, best], filters[best]) for rows in chunks(len(X), X.shape[2])]
    return X[:, best], np.concatenate(parts)


def _steps(X: np.ndarray) -> np.ndarray:
    steps = np.diff(np.where(np.isfinite(X), X, np.nan).astype(float))
    sizes = np.sqrt(np.nansum(steps**2, axis=1, keepdims=True))
    return steps / np.where(sizes > 0, sizes, 1)


def _whitening_filter(X: np.ndarray) -> np.ndarray:
    width = 1 + min(_MAX_ORDER, X.shape[1] // _MIN_LENGTH)
    runs = sliding_window_view(_steps(X), width, axis=1).reshape(-1, width)
    runs = runs[~np.isnan(runs).any(axis=1)]
    gram = runs.T @ runs
    gram += _RIDGE * (gram[0, 0] or 1) * np.eye(width)
    return np.r_[-np.linalg.solve(gram[:-1, :-1], gram[:-1, -1]), 1]


def _filtered(X: np.ndarray, taps: np.ndarray) -> np.ndarray:
    steps, width = _steps(X).astype(np.float32), X.shape[1] - len(taps)
    return np.sum([tap * steps[:, n : n + width] for n, tap in enumerate(taps.tolist())], axis=0)


def flatness(X: np.ndarray) -> np.ndarray:
    """The share of each row that its own past cannot predict: 1 for noise, 0 for a clean wave."""
    spans = X.shape[1] - np.isfinite(X)[:, ::-1].argmax(axis=1)
    taper = np.sin(np.pi * (np.arange(X.shape[1]) + 0.5) / spans[:, None], dtype=np.float32) ** 2
    power = np.abs(np.fft.rfft(unit(centred(X)) * taper)) ** 2
    ratios = np.exp(np.log(power + 1e-20).mean(axis=1)) / (power.mean(axis=1) + 1e-12)
    return ratios / _WHITE_FLATNESS


def capacity(X: np.ndarray) -> np.ndarray:
    """About the most nats that each row can hold. Rows that hold few are equal by chance."""
    n_changes = np.count_nonzero(np.abs(np.diff(X)) > 0, axis=-1)
    return n_changes * np.log(3 + np.count_nonzero(np.diff(np.sort(X)) > 0, axis=-1))


def traits(X: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """What a drift or a session can change: each channel's level, spread, spectrum and shape."""
    parts, n_bins = [], min(_N_BINS, X.shape[2], max(2, _MAX_OUTLINE // 4 // X.shape[1]))
    bands = np.unique(np.linspace(0, X.shape[2] // 2, _N_BANDS, endpoint=False).astype(int))
    for rows in chunks(len(X), X[0].size):
        values = centred(X[rows])
        counts = np.isfinite(X[rows]).sum(axis=2, keepdims=True).clip(min=1)
        levels = np.sum(X[rows], axis=2, keepdims=True, where=np.isfinite(X[rows])) / counts
        spreads, values = np.linalg.norm(values, axis=2, keepdims=True), unit(values)
        power = np.abs(np.fft.rfft(values.astype(np.float32))) ** 2
        pitches = power @ np.arange(power.shape[2], dtype=np.float32)[:, None]
        columns = [levels, spreads / np.sqrt(counts), pitches, np.add.reduceat(power, bands, 2)]
        columns.append(_bin_means(values, lengths[rows], n_bins))
        parts.append(np.concatenate(columns, axis=2).reshape(len(values), -1).astype(np.float32))
    return np.concatenate(parts)
