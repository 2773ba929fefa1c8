import numpy as np
import pytest
from mcnn.baselines.forest import ForestRegressor, summarise
from scipy import stats


def test_the_figures_of_a_wave_and_of_a_flat_line():
    wave = 3 + 2 * np.sin(2 * np.pi * 6 * (np.arange(64) + 0.3) / 64)
    found, flat = summarise(np.array([[wave], [np.ones(64)]]))
    moments = [3, 2**0.5, *np.quantile(wave, [0, 0.25, 0.5, 0.75, 1]), stats.skew(wave), 1.5]
    changes = [np.abs(np.diff(wave)).mean(), 11 / 63]
    assert found == pytest.approx([*moments, *changes, 6 / 32, 6 / 32, 0, 0, 1, 0], abs=1e-9)
    assert np.isfinite(flat).all()


def test_the_regressor_follows_the_amplitude():
    rng = np.random.default_rng(0)
    y = rng.uniform(1, 5, 120)
    X = y[:, None] * rng.standard_normal((120, 200))
    assert ForestRegressor(n_estimators=20).fit(X[:80], y[:80]).score(X[80:], y[80:]) > 0.9
