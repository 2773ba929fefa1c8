"""A wide bank of fixed filters and shapelets at several scales, and the features that it pools."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from mcnn.backends.cpu.kernels import banks as kernels
from mcnn.backends.cpu.kernels.banks import N_FEATURES, N_FILTERS, N_TAPS
from mcnn.models.plus import recipe

# Each one's features among those of a scale.
POOLINGS = {
    "position": slice(kernels.POSITION, kernels.CROSSINGS),
    "crossings": slice(kernels.CROSSINGS, kernels.WINS),
    "contests": slice(kernels.WINS, kernels.WORDS),
    "words": slice(kernels.WORDS, kernels.SHAPELETS),
    "shapelets": slice(kernels.SHAPELETS, kernels.NORMALISED_SHAPELETS),
    "normalised shapelets": slice(kernels.NORMALISED_SHAPELETS, N_FEATURES),
}


class Bank(NamedTuple):
    """Every array has the scale as its first axis. Shapelets come plain, then z-normalised."""

    # (scale, 4): the dilation, the moving average's width, the zeros at each end, and the stride
    geometry: np.ndarray
    mixes: np.ndarray  # (scale, signal, row of the view). A window's taps take the signals in turn.
    taps: np.ndarray  # (scale, tap, filter)
    thresholds: np.ndarray  # (scale, filter)
    shapelets: np.ndarray  # (scale, 2, tap, shapelet)
    radii: np.ndarray  # (scale, 2, shapelet)

    def features(self, view: np.ndarray) -> np.ndarray:
        """(case, scale, feature) from (case, row, time)."""
        features = np.empty((len(view), len(self.geometry), N_FEATURES), np.float32)
        # Numba would compile the kernel again for read-only arrays.
        kernels.pool_bank(view, *(a if a.flags.writeable else a.copy() for a in self), features)
        return features

    def check(self, n_rows: int, length: int) -> None:
        """The kernels check no bounds, so arrays from a file must be just what they expect."""
        n, n_signals = len(self.geometry), max(1, *self.mixes.shape[1:2])
        shapes = [(n, 4), (n, n_signals, n_rows), (n, N_TAPS, N_FILTERS), (n, N_FILTERS)]
        shapes += [(n, 2, N_TAPS, N_FILTERS), (n, 2, N_FILTERS)]
        types = [np.int64] + [np.float32] * 5
        for name, array, shape, dtype in zip(self._fields, self, shapes, types, strict=True):
            if (array.shape, array.dtype) != (shape, dtype):
                raise ValueError(f"{name} is {array.dtype} {array.shape}, not {shape}")
        dilations, smoothing, padding, strides = self.geometry.T
        reach, steps = (N_TAPS - 1) * dilations, np.stack([dilations, smoothing, strides])
        fits = (steps >= 1) & (steps <= length) & (padding >= 0) & (padding <= reach)
        if not (fits.all() and (reach < length + 2 * padding).all()):
            raise ValueError(f"the filters do not fit series of {length} points")


def draw_band(
    view: np.ndarray, smoothed: bool, band: int, shares: np.ndarray, rng: np.random.Generator
) -> Bank:
    """Random filters, with thresholds and shapelets taken from the training series in `view`.

    `shares` has each channel's chance to be read.
    """
    length = view.shape[2]
    widest = max(1, (length - 1) // (N_TAPS - 1)) ** recipe.WIDEST_POWER
    dilations = np.geomspace(1, widest, recipe.N_BANDS * recipe.SCALES_PER_BAND).round()
    stride_share = recipe.SMOOTHED_STRIDE_SHARE if smoothed else recipe.STRIDE_SHARE
    scales = []
    for index in range(band * recipe.SCALES_PER_BAND, (band + 1) * recipe.SCALES_PER_BAND):
        dilation = int(dilations[index])
        # Padded filters see the ends of a series, and unpadded ones nothing but data.
        padding = N_TAPS // 2 * dilation if index % 2 != smoothed or length < N_TAPS else 0
        smoothing, stride = dilation if smoothed else 1, max(1, int(stride_share * dilation))
        mixes = _draw_mixes(shares, view.shape[1] // len(shares), rng)
        signals = np.empty((len(view), len(mixes), length + 2 * padding), np.float32)
        kernels.mix_signals(view, mixes, smoothing, padding, signals)
        if len(mixes) > 1:  # They share windows, so none may drown the others.
            spreads = signals.std(axis=(0, 2))[:, None]
            gains = np.divide(spreads[0], spreads, out=np.ones_like(spreads), where=spreads > 1e-6)
            mixes, signals = mixes * gains, signals * gains
        geometry = np.array([dilation, smoothing, padding, stride], np.int64)
        filters = _draw_filters(signals, dilation, rng)
        scales.append((geometry, mixes, *filters, *_draw_shapelets(signals, dilation, rng)))
    return Bank(*map(np.array, zip(*scales, strict=True)))


def _draw_mixes(shares: np.ndarray, n_kinds: int, rng: np.random.Generator) -> np.ndarray:
    """(signal, row) weights, each for one channel and up to a few others.

    A view with several kinds of row for each channel gives each signal one kind.
    """
    n_channels = len(shares)
    n_signals = max(n_kinds, min(n_channels, recipe.N_SIGNALS))
    mixes = np.zeros((n_signals, n_kinds, n_channels), np.float32)
    for signal, mix in enumerate(mixes):
        count = 1 + rng.integers(recipe.MAX_MIXED_CHANNELS)
        main, *others = rng.choice(n_channels, count, p=shares) if n_channels > 1 else [0]
        mix[signal % n_kinds, others] = rng.uniform(-1, 1, len(others))
        mix[signal % n_kinds, main] = 1
    if n_channels > 1 and rng.random() < recipe.ONE_MIX_SHARE:
        for signal in range(1, n_signals):
            mixes[signal] = np.roll(mixes[0], signal, axis=0)
    return mixes.reshape(n_signals, -1)


def _draw_windows(
    signals: np.ndarray, dilation: int, count: int, rng: np.random.Generator
) -> np.ndarray:
    """(tap, count) values of random windows."""
    n_cases, n_signals, length = signals.shape
    starts = rng.integers(length - (N_TAPS - 1) * dilation, size=count)
    taps = np.arange(N_TAPS)[:, None]
    return signals[rng.integers(n_cases, size=count), taps % n_signals, starts + dilation * taps]


def _draw_filters(
    signals: np.ndarray, dilation: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Taps that ignore the level and compete on equal terms, and a threshold for each filter."""
    taps = rng.standard_normal((N_TAPS, N_FILTERS), np.float32)
    taps -= taps.mean(axis=0)
    taps /= np.abs(taps).sum(axis=0)
    # The response to one random window is a uniformly random quantile of all responses.
    return taps, (taps * _draw_windows(signals, dilation, N_FILTERS, rng)).sum(axis=0)


def _draw_shapelets(
    signals: np.ndarray, dilation: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Plain and z-normalised windows, and the squared distance within which each one matches."""
    plain, shaped = (
        _draw_windows(signals, dilation, N_FILTERS + recipe.N_RADIUS_SAMPLES, rng) for _ in range(2)
    )
    shaped = (shaped - shaped.mean(axis=0)) / np.sqrt(shaped.var(axis=0) + kernels.FLAT_VARIANCE)
    shapelets, samples = np.split(np.stack([plain, shaped]), [N_FILTERS], axis=2)
    distances = [
        cdist(*(w.T for w in pair), "sqeuclidean") for pair in zip(shapelets, samples, strict=True)
    ]
    rank = round(recipe.MATCH_SHARE * recipe.N_RADIUS_SAMPLES)
    return shapelets, np.partition(np.array(distances, np.float32), rank)[..., rank]
