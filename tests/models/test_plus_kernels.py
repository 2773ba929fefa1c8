"""The banks' kernels against plain NumPy."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import uniform_filter1d

from mcnn.backends.cpu.kernels import banks as kernels
from mcnn.backends.cpu.kernels.banks import N_FILTERS, N_GROUPS, N_RIVALS, N_TAPS, N_WORDS
from mcnn.backends.cpu.kernels.ranks import rank_among, rank_distances
from mcnn.models.plus.banks import POOLINGS, Bank

quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)
seeds = st.integers(0, 999)


def whole_numbers(rng, *shape):
    """Float32 holds their sums and products exactly, and they tie often."""
    return rng.integers(-9, 10, shape).astype(np.float32)


@quick
@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 5), seeds)
def test_signals_are_padded_moving_averages_of_mixes(length, smoothing, padding, seed):
    rng = np.random.default_rng(seed)
    view, mixes = whole_numbers(rng, 2, 3, length), whole_numbers(rng, 2, 3)
    signals = np.full((2, 2, length + 2 * padding), np.nan, np.float32)
    kernels.mix_signals(view, mixes, smoothing, padding, signals)
    smooth = uniform_filter1d(mixes @ view, smoothing, mode="nearest")
    np.testing.assert_allclose(signals, np.pad(smooth, [(0, 0), (0, 0), (padding,) * 2]), atol=1e-5)


@quick
@given(st.integers(1, 150), st.integers(1, 9), st.integers(1, 4), st.integers(1, 3), seeds)
def test_a_bank_pools_as_its_feature_maps_would(n_starts, dilation, stride, n_signals, seed):
    rng = np.random.default_rng(seed)
    view = whole_numbers(rng, 2, n_signals, n_starts + (N_TAPS - 1) * dilation)
    starts, order = np.arange(0, n_starts, stride), np.arange(N_TAPS)
    plain = view[:, order % n_signals, starts[:, None] + dilation * order]
    shaped = (plain - plain.mean(axis=2, keepdims=True)) / plain.std(axis=2, keepdims=True)
    shapelets = rng.standard_normal((2, N_TAPS, N_FILTERS), np.float32)
    distances = np.square(np.stack([plain, shaped], 1)[..., None] - shapelets[:, None]).sum(axis=3)
    radii = rng.uniform(0.5, 1.5, (2, N_FILTERS)) * distances.mean(axis=(0, 2, 3))[:, None]
    taps, thresholds = whole_numbers(rng, N_TAPS, N_FILTERS), whole_numbers(rng, N_FILTERS)
    arrays = np.eye(n_signals), taps, thresholds, shapelets, radii
    bank = Bank(np.array([[dilation, 1, 0, stride]]), *(a[None].astype(np.float32) for a in arrays))
    bank.check(*view.shape[1:])
    features = bank.features(view)[:, 0]

    responses = plain @ taps
    above = (responses > thresholds).astype(int)
    times = (np.arange(len(starts)) + 0.5) / len(starts) - 0.5
    position = times @ above / np.maximum(above.sum(axis=1), 1)
    np.testing.assert_allclose(features[:, POOLINGS["position"]], position, atol=1e-5)
    rivals = responses.reshape(2, len(starts), N_RIVALS, N_GROUPS)
    wins = rivals * (rivals == rivals.max(axis=2, keepdims=True))
    spelled = np.packbits(rivals > 0, axis=2)[:, :, 0, : kernels.N_SPELLING_GROUPS]
    counted = {
        "crossings": np.diff(above, axis=1, prepend=0) == 1,
        "contests": np.stack([wins, rivals == rivals.min(axis=2, keepdims=True)], axis=2),
        "words": spelled[..., None] == np.arange(N_WORDS),
    }
    for name, values in counted.items():
        totals = values.sum(axis=1).reshape(2, -1).clip(0)
        np.testing.assert_allclose(features[:, POOLINGS[name]] ** 2, totals, rtol=1e-5)

    nearest, matches = np.moveaxis(features[:, kernels.SHAPELETS :].reshape(2, 2, 2, -1) ** 2, 2, 0)
    np.testing.assert_allclose(nearest, distances.min(axis=2), rtol=1e-4)
    fewest, most = ((distances < slack * radii[:, None]).sum(axis=2) for slack in (0.9999, 1.0001))
    assert ((fewest <= matches.round()) & (matches.round() <= most)).all()


@quick
@given(st.integers(1, 20), st.integers(1, 100), seeds)
def test_ranks_and_their_distances(n_cases, n_features, seed):
    rng = np.random.default_rng(seed)
    features, knots = whole_numbers(rng, n_cases, n_features), whole_numbers(rng, 16, n_features)
    ranks, expected = rank_among(features, knots), (features[:, None] > knots).sum(axis=1)
    np.testing.assert_array_equal(ranks, expected)
    distances = np.abs(expected[:, None] - expected[:3]).sum(axis=2)
    np.testing.assert_array_equal(rank_distances(ranks, ranks[:3]), distances)
