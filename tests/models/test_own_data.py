"""Data unlike the archive's, with no settings: levels, amplitudes, durations and mistakes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from torch import nn

import mcnn
from mcnn.data.panel import as_panel, moments, standardise
from mcnn.data.scaling import learn_scaling, scale
from mcnn.errors import UserError


def small_network(n_channels, n_classes):
    return nn.Sequential(
        nn.Conv1d(n_channels, 24, 9), nn.BatchNorm1d(24), nn.ReLU(),
        nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(24, n_classes),
    )  # fmt: skip


MODELS = [
    mcnn.MCNNClassifier(n_filters=32, max_steps=200),
    mcnn.CNNClassifier(n_filters=32, max_steps=400),
    mcnn.LTSClassifier(max_steps=200),
    mcnn.MCNNPlusClassifier(n_networks=1, max_steps=80),
    mcnn.NetworkClassifier(small_network),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
QUICK = mcnn.MCNNClassifier(n_filters=16, max_steps=40)


def task(name, n_cases, seed):
    rng, y = np.random.default_rng(seed), np.arange(n_cases) % 3
    column, noise = y[:, None], rng.normal(0, 0.2, (n_cases, 64))

    def wave(periods):
        return (
            np.sin(2 * np.pi * (periods * np.linspace(0, 1, 64) + rng.random((n_cases, 1)))) + noise
        )

    level, gain = rng.normal(0, 1000, (n_cases, 1)), np.exp(rng.normal(0, 2, (n_cases, 1)))
    return {
        "level": 60 + 10 * column + wave(3),
        "amplitude": 2.0**column * wave(3),
        "amplitude beside a nuisance level": level + 2.0**column * wave(3),
        "shape beside nuisances": level + gain * wave(2 + 3 * column),
        "level, then shape": 5000 * (column == 0) + wave(2 + 4 * (column == 2)),
        "amplitude, then shape": 1000.0 ** (column == 0) * wave(2 + 4 * (column == 2)),
    }[name], y


@each_model
@pytest.mark.parametrize(
    "name",
    [
        "level",
        "amplitude",
        "amplitude beside a nuisance level",
        "shape beside nuisances",
        "level, then shape",
        "amplitude, then shape",
    ],
)
def test_level_and_amplitude_count_exactly_where_they_tell(model, name):
    assert clone(model).fit(*task(name, 45, 0)).score(*task(name, 150, 1)) >= 0.95


@pytest.mark.parametrize(
    "model", [mcnn.MCNNRegressor(n_filters=32, max_steps=300), mcnn.MCNNPlusRegressor()]
)
def test_a_regressor_reads_a_level_and_ignores_a_nuisance(model):
    rng = np.random.default_rng(0)
    periods, level = rng.uniform(2, 6, (240, 1)), rng.normal(0, 1000, (240, 1))
    X = level + np.exp(rng.normal(0, 2, (240, 1))) * np.sin(periods * np.linspace(0, 6, 64))
    for y in (periods[:, 0], level[:, 0]):
        assert clone(model).fit(X[:160], y[:160]).score(X[160:], y[160:]) > 0.95


def test_a_regressor_with_nothing_to_learn_stays_near_the_mean():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 30)).cumsum(axis=1), rng.normal(size=600)
    for model in mcnn.MCNNRegressor(n_filters=64, max_steps=800), mcnn.MCNNPlusRegressor():
        assert model.fit(X[:150], y[:150]).score(X[150:], y[150:]) > -0.08


@each_model
def test_weights_favour_a_rare_class_and_silence_wrong_labels(model):
    rng, y = np.random.default_rng(0), (np.arange(900) % 10 == 0).astype(int)
    X = rng.normal(size=(900, 24)) + 0.45 * y[:, None] * np.sin(np.arange(24))

    def recall(**settings):
        return clone(model).set_params(**settings).fit(X[:300], y[:300]).predict(X[300::10]).mean()

    assert recall(class_weight="balanced") > recall() + 0.04

    X, y = task("shape beside nuisances", 30, 0)
    twice = np.vstack([X, X, X]), np.concatenate([y, (y + 1) % 3, (y + 1) % 3])
    for weight in (0, 0.02):
        weighted = clone(model).fit(*twice, sample_weight=np.repeat([1, weight, weight], 30))
        assert weighted.score(*task("shape beside nuisances", 90, 1)) >= 0.95


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"class_weight": {7: 2}}, "names '7'"),
        ({"class_weight": "equal"}, "balanced"),
        ({"class_weight": {0: -1}}, "each of class_weight"),
        ({"sample_weight": [1, 2]}, "there are 24 series"),
        ({"sample_weight": [np.nan] * 24}, "finite"),
    ],
)
def test_bad_weights_are_named(waves, weights, message):
    model = clone(QUICK).set_params(class_weight=weights.get("class_weight"))
    with pytest.raises(UserError, match=message):
        model.fit(*waves(), sample_weight=weights.get("sample_weight"))


def test_each_channel_keeps_only_what_tells():
    (a, y), (b, _), (c, _) = (
        task(name, 45, 0) for name in ("level", "amplitude", "shape beside nuisances")
    )
    assert clone(QUICK).fit(np.stack([a, b, c], 1), y).kept_["level"] == [0]
    assert clone(QUICK).fit(b, y).kept_ == {"level": [], "amplitude": [0]}


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.integers(4, 60), st.integers(1, 3), st.integers(-8, 8), st.integers(0, 99))
def test_scaling_ignores_units_and_leaves_normalised_data_alone(n_cases, n_channels, power, seed):
    y = np.arange(n_cases) % 2
    X = np.random.default_rng(seed).normal(size=(n_cases, n_channels, 20)) + 9 * y[:, None, None]
    panel, converted = as_panel(X), as_panel((X + 273) * 10.0**power)
    ours, theirs = (scale(p, learn_scaling(p, y)).values for p in (panel, converted))
    np.testing.assert_allclose(ours, theirs, atol=1e-3)
    normalised = standardise(panel, *moments(panel, axis=2))
    # Round-off that happens to follow the class is no signal.
    assert learn_scaling(as_panel(normalised.values + 1e-5 * y[:, None, None]), y) is None


def tones(lengths, periods, seed):
    rng = np.random.default_rng(seed)
    return [
        np.sin(2 * np.pi * (np.arange(n) / period + rng.random())) + rng.normal(0, 0.2, n)
        for n, period in zip(lengths, periods, strict=True)
    ]


@each_model
def test_a_recording_ten_times_the_training_length(model):
    y = np.arange(30) % 3
    periods = np.array([6, 12, 24])[y]
    model = clone(model).fit(tones([60] * 30, periods, 0), y)
    assert model.score(tones([600] * 30, periods, 1), y) >= 0.95


def test_mcnn_plus_follows_a_long_recording_whose_level_and_gain_drift():
    y = np.arange(30) % 3
    periods = np.array([6, 12, 24])[y]
    model = clone(MODELS[3]).fit(tones([60] * 30, periods, 0), y)
    drift = np.linspace(0, 4, 600)
    assert (
        model.score([10 * drift + np.exp(drift) * x for x in tones([600] * 30, periods, 1)], y) == 1
    )


@pytest.mark.parametrize(
    ("model", "telling"), [*((model, "duration") for model in MODELS), (MODELS[3], "speed")]
)
def test_unequal_lengths_hide_neither_duration_nor_speed(model, telling):
    def make(n_cases, seed):
        rng, y = np.random.default_rng(seed), np.arange(n_cases) % 2
        if telling == "speed":
            return tones(rng.integers(50, 150, n_cases), np.array([9, 14])[y], seed), y
        lengths = 50 * (1 + y) + rng.integers(-5, 5, n_cases)
        return tones(lengths, lengths / 3, seed), y

    assert clone(model).fit(*make(40, 0)).score(*make(100, 1)) >= 0.95


def test_confidence_follows_accuracy_and_the_vote_still_decides():
    rng, y = np.random.default_rng(0), np.arange(1200) % 3
    X = np.sin(np.outer(0.3 + 0.03 * y, np.arange(40))) + rng.normal(0, 1.5, (1200, 40))
    model = mcnn.MCNNClassifier(n_filters=64, max_steps=600).fit(X[:200], y[:200])
    probabilities, accuracy = model.predict_proba(X[200:]), model.score(X[200:], y[200:])
    assert accuracy < 0.8
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.07)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), model.predict(X[200:]))


def test_a_trailing_axis_of_one_is_a_channel(waves):
    X, y = waves()
    expected = clone(QUICK).fit(X, y).predict_proba(X)
    for model in clone(QUICK).fit(X[..., None], y), clone(QUICK).fit(X, y):
        for given_as in X, X[..., None], X[:, None], list(X[..., None]):
            np.testing.assert_array_equal(model.predict_proba(given_as), expected)


@pytest.mark.parametrize("n_channels", [3, 32])
def test_channels_last_is_refused_until_the_user_says(n_channels):
    X, y = np.random.default_rng(0).normal(size=(8, n_channels, 64)).cumsum(2), np.arange(8) % 2
    turned = X.swapaxes(1, 2)
    for given_as in turned, [series[: 64 - n] for n, series in enumerate(turned)]:
        with pytest.raises(UserError, match="channels_last=True"):
            clone(QUICK).fit(given_as, y)
    model = clone(QUICK).fit(X, y)
    told = clone(QUICK).set_params(channels_last=True).fit(turned, y)
    np.testing.assert_array_equal(told.predict_proba(turned), model.predict_proba(X))
    with pytest.raises(UserError, match="axes swapped"):
        model.predict(turned)


@pytest.mark.parametrize("prefix", ["t", ""])
def test_a_data_frames_columns_are_matched_by_name(waves, tmp_path, prefix):
    X, y = waves()
    frame = pd.DataFrame(X).add_prefix(prefix) if prefix else pd.DataFrame(X)
    clone(QUICK).fit(frame, y).save(tmp_path / "model")
    model = mcnn.load_model(tmp_path / "model")
    shuffled = frame.sample(frac=1, axis=1, random_state=0)
    np.testing.assert_array_equal(model.predict_proba(shuffled), model.predict_proba(X))
    with pytest.raises(UserError, match="not those of training, at 'label'"):
        model.predict(frame.iloc[:, 1:].assign(label=y))
    with pytest.raises(UserError, match="still holds the column 'label'"):
        clone(QUICK).fit(frame.assign(label=y), pd.Series(y, name="label"))


def test_a_mask_marks_missing_values(waves):
    X, _ = waves()
    mask = np.random.default_rng(0).random(X.shape) < 0.1
    expected = as_panel(np.where(mask, np.nan, X)).values
    masked = np.ma.masked_array(np.where(mask, 1e20, X), mask)
    for given_as in masked, list(masked), [[row] for row in masked]:
        np.testing.assert_array_equal(as_panel(given_as).values, expected)


@pytest.mark.parametrize("fill", [1e30, 9.96921e36, -3.4028235e38, -9999, -999.9, 65535])
@pytest.mark.parametrize("z_normalise", ["auto", False])
def test_a_fill_value_is_named(waves, fill, z_normalise):
    X, y = waves()
    model = clone(QUICK).set_params(z_normalise=z_normalise).fit(X, y)
    X[5, 7] = fill
    for call in (model.predict, lambda X: clone(QUICK).fit(X.astype(np.float32), y)):
        with pytest.raises(UserError, match=r"series 5 .* fill value"):
            call(X)


def test_large_values_and_spikes_are_no_fill_values(waves):
    X, _ = waves()
    spiked, switched = np.where(X > 1.1, 12_345, X), np.where(X > 0, 65535, 0)
    for values in (X * 1e30, spiked, switched, np.clip(X * 40_000, -32768, 32767)):
        np.testing.assert_array_equal(as_panel(values).values[:, 0], values)
