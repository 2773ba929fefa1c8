"""Why one series got its label, on a pattern whose place is known."""

import numpy as np
import pytest
from mcnn.baselines.lite import LITE

import mcnn
from mcnn.explain.occlusion import explain_series

WIDTH = 14


def planted(n_cases, n_channels, seed):
    """Noise, with a bump or a zigzag somewhere in the last channel."""
    rng = np.random.default_rng(seed)
    X, y = 0.3 * rng.standard_normal((n_cases, n_channels, 80)), np.arange(n_cases) % 2
    starts, phase = rng.integers(5, 75 - WIDTH, n_cases), np.linspace(0, np.pi, WIDTH)
    for series, label, start in zip(X, y, starts, strict=True):
        series[-1, start : start + WIDTH] += 2 * np.sin(phase * (4 if label else 1))
    return X, y, starts


@pytest.mark.parametrize(
    ("model", "n_channels"),
    [
        (mcnn.MCNNPlusClassifier(), 6),
        (mcnn.MCNNClassifier(n_filters=16, max_steps=200), 2),
        (mcnn.CNNClassifier(n_filters=16, max_steps=200), 1),
        (mcnn.LTSClassifier(n_shapelets=8, max_steps=200), 1),
        (mcnn.NetworkClassifier(LITE, max_steps=60), 1),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_top_stretch_overlaps_the_pattern(model, n_channels):
    model.fit(*planted(60, n_channels, 0)[:2])
    X, _, starts = planted(30, n_channels, 1)
    hits = [
        top.channel == n_channels - 1
        and top.start < start + WIDTH
        and top.stop > start
        and top.stop - top.start < 3 * WIDTH
        for series, start in zip(X, starts, strict=True)
        for top in explain_series(model, series).stretches[:1]
    ]
    assert sum(hits) >= 27


def test_a_regressor_is_explained_by_what_moves_its_value():
    X, _, starts = planted(60, 1, 0)
    model = mcnn.MCNNPlusRegressor().fit(X, np.abs(np.diff(X)).max(axis=(1, 2)))
    top = explain_series(model, X[1]).stretches[0]
    assert top.start < starts[1] + WIDTH // 2 < top.stop
