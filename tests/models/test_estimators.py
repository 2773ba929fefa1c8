"""The estimators as a library: scikit-learn's contract, real data and bad input."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch
from contract import each_check
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mcnn
from mcnn import LTSClassifier, MCNNClassifier, MCNNClassifierCV, MCNNRegressor
from mcnn.data.panel import as_panel
from mcnn.errors import UserError

SMALL = {"n_filters": 16, "max_steps": 40}
# The checks' "series" have two or three points, of which z-normalising leaves only the order.
TABULAR = {"z_normalise": False, "slice_ratio": 1.0, "max_steps": 25}


@each_check(
    [
        MCNNClassifier(n_filters=16, **TABULAR),
        MCNNClassifierCV(
            n_filters=16, filter_ratio=0.1, pool_factor=[2, 3], batch_size=32, **TABULAR
        ),
        MCNNRegressor(n_filters=32, pool_factor=5, **TABULAR | {"max_steps": 80}),
        LTSClassifier(n_shapelets=8, **TABULAR),
    ]
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_it_learns_real_data():
    X_train, y_train, X_test, y_test = mcnn.load_dataset("GunPoint")
    for model in MCNNClassifier(n_filters=32, max_steps=300), LTSClassifier(max_steps=300):
        assert model.fit(X_train, y_train).score(X_test, y_test) > 0.9


def test_long_series_train_without_batch_normalisation(waves):
    X, y = waves(length=1200, n_classes=4)
    assert MCNNClassifier(n_filters=32, max_steps=100, batch_norm=False).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("model", [MCNNClassifier, mcnn.CNNClassifier])
def test_nearly_identical_series_train_without_batch_normalisation(waves, model):
    X, y = waves(n_classes=3)
    X = 0.02 * X + np.sin(np.linspace(0, 5, X.shape[-1]))
    assert model(n_filters=32, max_steps=200, batch_norm=False).fit(X, y).score(X, y) > 0.95


def test_it_works_in_a_pipeline_under_cross_validation(waves):
    pipeline = make_pipeline(StandardScaler(), MCNNClassifier(**SMALL))
    assert cross_val_score(pipeline, *waves(), cv=2).min() > 0.9


def test_a_seed_fixes_the_result_even_between_threads(waves):
    X, y = waves()
    with ThreadPoolExecutor(3) as pool:
        first, again, other = pool.map(
            lambda seed: MCNNClassifier(random_state=seed, **SMALL).fit(X, y).predict_proba(X),
            [1, 1, 2],
        )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_global_state_and_the_input_are_left_alone(waves):
    def state():
        seeds = random.getstate(), str(np.random.get_state()), torch.get_rng_state().tolist()
        return seeds, X.tobytes()

    X, y = waves()
    X[0, 3] = np.nan
    before = state()
    MCNNClassifier(random_state=None, **SMALL).fit(X, y).predict(X)
    assert state() == before


def test_unequal_lengths_as_a_list_or_padded_give_one_model(waves):
    X, y = waves(length=60)
    series = [row[: 60 - index] for index, row in enumerate(X)]
    series[0] = series[0][:2]
    padded = np.array([np.pad(s, (0, 70 - len(s)), constant_values=np.nan) for s in series])
    listed = MCNNClassifier(**SMALL).fit(series, y)
    assert listed.network_.slice_length > 40  # The two-point series did not shrink it.
    assert listed.score(series[1:], y[1:]) == 1
    expected = MCNNClassifier(**SMALL).fit(padded, y).predict_proba(padded)
    np.testing.assert_array_equal(listed.predict_proba(series), expected)
    np.testing.assert_allclose(listed.predict_proba(series[5:6]), expected[5:6], atol=1e-5)


def test_missing_values_are_interpolated_and_trailing_ones_are_padding():
    panel = as_panel([[np.nan, 1, np.nan, 3, np.nan], [1, 2, 3, 4, 5]])
    assert panel.lengths.tolist() == [4, 5]
    assert panel.values[0, 0].tolist() == [1, 1, 2, 3, 0]


def test_a_signal_in_the_second_channel_is_found_beside_a_constant_one(waves):
    X, y = waves()
    X = np.stack([np.full_like(X, 0.1), X], axis=1)
    assert MCNNClassifier(**SMALL).fit(X, y).score(X, y) == 1


def test_level_counts_unless_z_normalising_is_forced():
    y = np.arange(20) % 2
    X = np.full((20, 30), 1e6) + y[:, None]
    for z_normalise, accuracy in (("auto", 1), (False, 1), (True, 0.5)):
        assert MCNNClassifier(z_normalise=z_normalise, **SMALL).fit(X, y).score(X, y) == accuracy


def test_early_stopping_ends_a_run_that_only_overfits(waves):
    X, y = waves(n_cases=40)
    y = np.random.default_rng(0).permutation(y)
    model = MCNNClassifier(n_filters=16, max_steps=300, early_stopping=True, patience=2).fit(X, y)
    assert model.n_steps_ < 300
    assert "validation_error" in model.history_[0]


def test_the_regressor_recovers_an_amplitude(waves):
    X, _ = waves(n_cases=120)
    amplitude = np.random.default_rng(0).uniform(1, 5, 120)
    X, y = X * amplitude[:, None], 1000 + 50 * amplitude
    assert (
        MCNNRegressor(n_filters=32, max_steps=200).fit(X[:80], y[:80]).score(X[80:], y[80:]) > 0.9
    )


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[1, 2], [3, np.inf]], [0, 1], "series 1 .* infinite"),
        ([[np.nan, np.nan], [3, 4]], [0, 1], "series 0 .* only NaN"),
        ([[1, 2], [3, 4]], ["a", "a"], "one class only"),
        ([[1, 2], [3, 4]], [0, np.nan], "no label for series 1"),
        ([[1, 2], [3, 4]], pd.Series(["a", None], dtype="string"), "no label for series 1"),
        ([[1, 2], [3, 4]], [0.5, 1.5], "MCNNRegressor"),
        ([[1, 2], [3, 4]], [0, 1, 0], "2 series but y has 3"),
        ([["a", "b"], ["c", "d"]], [0, 1], "not an array of series"),
        ([np.ones((2, 5)), np.ones((3, 6))], [0, 1], "series 1 has shape"),
        ([np.ones(100_001), np.ones(5)], [0, 1], "the limit is 100,000"),
        ([[1e200, -1e200], [3, 4]], [0, 1], "too large"),
    ],
)
def test_bad_data_is_named(X, y, message):
    with pytest.raises(UserError, match=message):
        MCNNClassifier(**SMALL).fit(X, y)


@pytest.mark.parametrize(
    "bad",
    [
        {"filter_ratio": 1.5},
        {"pool_factor": 2.5},
        {"batch_size": 1},
        {"max_steps": 0},
        {"learning_rate": "fast"},
        {"device": "cuda:99"},
        {"device": "gpu"},
        {"search": "random"},
        {"random_state": -1},
        {"learning_rate": 1e30, "search": "none"},
    ],
)
def test_a_bad_setting_is_named(waves, bad):
    with pytest.raises(UserError, match=next(iter(bad))):
        MCNNClassifierCV(**SMALL | bad).fit(*waves())


def test_another_length_needs_a_list(waves):
    X, y = waves()
    model = MCNNClassifier(**SMALL).fit(X, y)
    with pytest.raises(UserError, match="pass a list"):
        model.predict(X[:, 1:])
    assert model.score(list(X[:, 1:]), y) == 1
