"""Dependent series never help a model across a split. Others are dealt plainly."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

import mcnn
from mcnn.data.pairs import Dataset
from mcnn.data.reading import Cuts, Reading
from mcnn.data.splits.dependence import found_groups
from mcnn.data.splits.trials import cross_validation, held_out_trial, kept_together
from mcnn.errors import UserError

quick = settings(max_examples=8, deadline=None, derandomize=True, database=None)
seeds = st.integers(0, 2**16)
N_UNITS, N_EACH, LENGTH = 60, 4, 64
UNITS = np.arange(N_UNITS).repeat(N_EACH)


def coin_flips(rng, n_units=N_UNITS, n_each=N_EACH):
    return rng.permutation(np.arange(n_units) % 2).repeat(n_each)


def windows(recordings, length=LENGTH, hop=8):
    cut = sliding_window_view(recordings, length, axis=2)[:, :, ::hop]
    return cut.swapaxes(1, 2).reshape(-1, recordings.shape[1], length)


def z_normalised(X):
    return (X - X.mean(axis=2, keepdims=True)) / X.std(axis=2, keepdims=True)


def noisy_copies(rng, n_channels):
    X = rng.standard_normal((N_UNITS, n_channels, LENGTH))[UNITS]
    return X + 0.1 * rng.standard_normal(X.shape), coin_flips(rng)


def smooth_copies(rng, n_channels):
    """All their noise is their own."""
    tones = np.sin(np.arange(1, 9)[:, None] * np.linspace(0, np.pi, LENGTH))
    X = (rng.standard_normal((N_UNITS, n_channels, 8)) @ tones)[UNITS]
    return X + 0.05 * rng.standard_normal(X.shape), coin_flips(rng)


def blends(rng, n_channels):
    """As SMOTE makes them."""
    X, y = rng.standard_normal((80, n_channels, LENGTH)), np.arange(80) % 2
    one = np.arange(80).repeat(2)
    other = (one + 2 * rng.integers(1, 40, len(one))) % 80
    return np.r_[X, X[one] + rng.random((len(one), 1, 1)) * (X[other] - X[one])], np.r_[y, y[one]]


def scaled_windows(rng, n_channels):
    X = windows(rng.standard_normal((N_UNITS, n_channels, LENGTH + 8 * (N_EACH - 1))))
    return z_normalised(X), coin_flips(rng)


def windows_of_few_values(rng, n_channels):
    X = windows(rng.integers(3, size=(N_UNITS, n_channels, LENGTH + 8 * (N_EACH - 1))))
    return X * 1.0, coin_flips(rng)


def resampled_windows(rng, n_channels):
    X = windows(rng.standard_normal((N_UNITS, n_channels, 128 + 20 * (N_EACH - 1))), 128, 20)
    weights = (1 - np.abs(np.linspace(0, 127, 100) - np.arange(128)[:, None])).clip(min=0)
    return X @ weights, coin_flips(rng)


def windows_of_a_stream(rng, n_channels):
    X = windows(rng.standard_normal((1, n_channels, LENGTH + 8 * (len(UNITS) - 1))))
    return z_normalised(X), coin_flips(rng, 40, 6)


def sessions(rng, n_channels):
    X = rng.standard_normal((N_UNITS, n_channels, LENGTH))[UNITS]
    return X + 1.2 * rng.standard_normal(X.shape), coin_flips(rng)


def sessions_sorted_by_label(rng, n_channels):
    X, y = sessions(rng, n_channels)
    return X, np.sort(y)


def drift(rng, n_channels, spell=20):
    steps, noise = rng.standard_normal((2, len(UNITS), n_channels, LENGTH))
    return 0.4 * steps.cumsum(axis=0) + noise, np.arange(len(UNITS)) // spell % 2


def drift_under_one_spell_each(rng, n_channels):
    return drift(rng, n_channels, len(UNITS) // 2)


IN_ANY_ORDER = [
    noisy_copies,
    smooth_copies,
    blends,
    scaled_windows,
    windows_of_few_values,
    resampled_windows,
    windows_of_a_stream,
]
IN_ORDER = [sessions, sessions_sorted_by_label, drift, drift_under_one_spell_each]
MAY_BE_REFUSED = [blends, drift_under_one_spell_each]


def recalled(trial):
    """What a model that only remembers would say: the label of the likest series, at any shift."""
    X, y = np.nan_to_num(trial.data.X_train), trial.data.y_train
    spectra = np.fft.rfft(z_normalised(X)[:, 0].astype(np.float32), 2 * X.shape[2])
    predicted = np.empty_like(y)
    for train, test in trial.fold_rows():
        likeness = np.fft.irfft(spectra[test, None] * spectra[train].conj()).max(axis=2)
        predicted[test] = y[train][likeness.argmax(axis=1)]
    return predicted


def error_of(trial):
    return np.mean(recalled(trial) != trial.data.y_train)


@pytest.mark.parametrize("design", IN_ANY_ORDER + IN_ORDER)
@quick
@given(seed=seeds, n_channels=st.integers(1, 3), has_gaps=st.booleans(), resample=st.integers(0, 2))
def test_meaningless_labels_give_chance_or_a_refusal(design, seed, n_channels, has_gaps, resample):
    rng = np.random.default_rng(seed)
    X, y = design(rng, n_channels)
    if has_gaps:
        X = X.copy()
        X[::7, :, 30] = np.nan
        if design not in (smooth_copies, blends):  # These are known by their whole outline.
            X[::5, :, -4:] = np.nan
    rows = rng.permutation(len(y))
    reading = Reading(X[rows], y[rows], sequence=rows if design in IN_ORDER else None)
    try:
        trial = cross_validation(reading, 5, resample)
    except UserError as refusal:
        if design not in MAY_BE_REFUSED or "data.independent=true" not in str(refusal):
            raise
    else:
        assert error_of(trial) > 0.3


@pytest.mark.parametrize("design", IN_ANY_ORDER + IN_ORDER)
def test_plain_folds_flatter_every_design(design):
    trial = cross_validation(Reading(*design(np.random.default_rng(0), 1)), 5, 0, False)
    assert (trial.split_by, error_of(trial) < 0.25) == (None, True)


@pytest.mark.parametrize("design", [noisy_copies, scaled_windows, sessions])
def test_meaningless_targets_cannot_be_recalled(design):
    rng = np.random.default_rng(0)
    reading = Reading(design(rng, 1)[0], rng.standard_normal(N_UNITS)[UNITS])
    plain, kept_apart = (recalled(cross_validation(reading, 5, 0, seek)) for seek in (False, True))
    assert np.corrcoef(plain, reading.y)[0, 1] > 0.5
    assert np.corrcoef(kept_apart, reading.y)[0, 1] < 0.25


def assert_ordinary(reading):
    trial, plain = (cross_validation(reading, 5, 0, seek) for seek in (True, False))
    assert (trial.description, trial.fingerprint) == (plain.description, plain.fingerprint)


@settings(quick, max_examples=40)
@given(seeds, st.sampled_from([4, 12, 64]), st.sampled_from([8, 100]), st.integers(0, 3))
def test_independent_series_sorted_by_label_keep_ordinary_folds(seed, length, n_series, kind):
    X = np.random.default_rng(seed).standard_normal((n_series, length))
    y = np.arange(n_series) * 2 // n_series
    X = [X + y[:, None], X.cumsum(axis=1), (X > 0) * 1.0, X[y] + 0.1 * X[::-1].cumsum(axis=1)][kind]
    trial = cross_validation(Reading(X, y), 5, 0)
    assert trial.split_by is None
    assert all(len(train) + len(test) == n_series for train, test in trial.fold_rows())


@pytest.mark.parametrize("wave", [np.sin, lambda t: np.sign(np.sin(t)), lambda t: t % 6])
@pytest.mark.parametrize("noise", [0, 0.01, 0.3])
@pytest.mark.parametrize("largest_shift", [0, 50])
def test_made_up_waves_keep_ordinary_folds(wave, noise, largest_shift):
    rng, y = np.random.default_rng(0), np.arange(60) // 30
    times = np.arange(LENGTH) + rng.uniform(0, largest_shift, (60, 1))
    X = wave(times * (0.3 + 0.4 * y[:, None]))
    assert_ordinary(Reading(X + noise * rng.standard_normal(X.shape), y))


@pytest.mark.parametrize("name", ["Coffee", "GunPoint", "Lightning7"])
def test_real_series_keep_their_error(name):
    X_train, y_train, X_test, y_test = mcnn.load_dataset(name)
    X, y = np.r_[X_train, X_test][:, None], np.r_[y_train, y_test]
    rows = np.lexsort([np.random.default_rng(0).random(len(y)), y])
    trial, plain = (cross_validation(Reading(X[rows], y[rows]), 5, 0, s) for s in (True, False))
    assert not any(map(len, trial.left_out))
    assert error_of(trial) == pytest.approx(error_of(plain), abs=0.05)


def test_a_file_sorted_by_its_targets_keeps_ordinary_folds():
    rng = np.random.default_rng(0)
    y = np.sort(rng.standard_normal(100))
    assert_ordinary(Reading(y[:, None] + 0.1 * rng.standard_normal((100, 30)), y))


def test_the_coarsest_unit_with_several_values_is_kept_whole():
    X, y = sessions(np.random.default_rng(0), 1)
    units = {"subject": np.full(len(y), "S1"), "session": UNITS, "recording": np.arange(len(y))}
    reading = Reading(X, y, units=units)
    assert kept_together(reading) is UNITS
    assert kept_together(Reading(X, y)) is None
    for seek in (True, False):
        trial = cross_validation(reading, 5, 0, seek)
        assert trial.description.endswith("5 folds by session")
        assert len(set(zip(UNITS, trial.folds, strict=True))) == N_UNITS


def test_a_series_filed_under_two_subjects_is_left_out_and_counted():
    rows = np.r_[0:40, 0:6]
    X = np.random.default_rng(0).standard_normal((40, 50))[rows]
    trial = cross_validation(Reading(X, rows % 2, units={"subject": np.arange(46) // 10}), 5, 0)
    assert "up to 6 series that depend on a fold left out" in trial.description
    assert not any(np.isin(X[test], X[train]).any() for train, test in trial.fold_rows())


def stream_of(y, hop=10):
    starts, recording = hop * np.arange(len(y)), np.zeros(len(y), int)
    X = np.random.default_rng(0).standard_normal(starts[-1] + 40)[starts[:, None] + np.arange(40)]
    cuts = Cuts(recording, starts, np.full(len(y), 40))
    return Reading(X, y, units={"recording": recording}, cuts=cuts)


def test_a_stream_is_cut_between_spells_and_no_value_crosses():
    reading = stream_of(np.arange(300) // 15 % 3)
    trial = cross_validation(reading, 5, 0)
    assert trial.split_by == "block of time"
    assert np.ptp(trial.folds.reshape(-1, 15), axis=1).max() == 0
    for train, test in trial.fold_rows():
        assert len(train) > 180
        assert not np.isin(reading.X[test], reading.X[train]).any()


def test_one_spell_or_recording_for_each_class_is_refused():
    reading = stream_of(np.arange(120) // 40)
    with pytest.raises(UserError, match=r"never saw.*more than one spell.*data.independent=true"):
        cross_validation(reading, 5, 0)
    assert cross_validation(reading, 5, 0, seek_overlaps=False).folds.max() == 4
    with pytest.raises(UserError, match=r"never saw.*more than one recording$"):
        cross_validation(Reading(reading.X, reading.y, units={"recording": reading.y}), 5, 0)


@pytest.mark.parametrize("design", [noisy_copies, windows_of_a_stream, sessions, drift])
def test_resamples_deal_other_folds(design):
    reading = Reading(*design(np.random.default_rng(0), 1))
    dealt = (cross_validation(reading, 5, resample).folds for resample in range(3))
    assert len({(folds[:, None] == folds).tobytes() for folds in dealt}) == 3


def test_a_pair_of_files_has_its_leak_named_and_a_resample_mends_it():
    X, y = noisy_copies(np.random.default_rng(0), 1)
    train, test = Reading(X[::2], y[::2]), Reading(X[1::2], y[1::2])
    data = Dataset(train.X, train.y, test.X, test.y)
    assert "of which 120 share values" in held_out_trial(data, train, test, 0, True).description
    dealt = held_out_trial(data, train, test, 1, True).data
    assert len(dealt.X_train) + len(dealt.X_test) == len(X)
    assert np.linalg.norm(dealt.X_train - dealt.X_test[:, 0], axis=2).min() > 5


def test_a_fit_finds_only_equal_values():
    rng, lengths = np.random.default_rng(0), np.full(len(UNITS), LENGTH)
    X = windows(rng.standard_normal((N_UNITS, 2, LENGTH + 8 * (N_EACH - 1))))
    np.testing.assert_array_equal(found_groups(X, lengths, UNITS % 2), UNITS)
    assert found_groups(noisy_copies(rng, 2)[0], lengths, UNITS % 2) is None


@pytest.mark.parametrize(
    "model", [mcnn.MCNNPlusClassifier(), mcnn.MCNNClassifier(n_filters=16, max_steps=100)]
)
def test_fit_holds_copies_out_together(model):
    rng, rows = np.random.default_rng(0), np.tile(np.arange(60), 4)
    X, new = rng.standard_normal((60, 40))[rows], rng.standard_normal((200, 40))
    found, told, parted = (
        model.fit(X, rows % 2, groups=groups).predict_proba(new)
        for groups in (None, rows, np.arange(len(X)))
    )
    np.testing.assert_array_equal(found, told)
    assert not np.allclose(found, parted)
