"""Copies and overlapping windows never help a model across a split."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mcnn
from mcnn.data.reading import Reading, Wanted
from mcnn.data.splits.dependence import find_overlaps
from mcnn.data.splits.trials import cross_validation
from mcnn.data.windows import in_windows
from mcnn.errors import UserError

quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)


def overlaps_of(X):
    return find_overlaps(X, Reading(X, None).lengths, np.arange(len(X)) % 2)


def assert_nothing_crosses(trial):
    X = trial.data.X_train
    assert sorted(np.concatenate([test for _, test in trial.fold_rows()])) == list(range(len(X)))
    for train, test in trial.fold_rows():
        assert len(train) > len(X) / 3
        assert not np.isin(X[test], X[train]).any()


@quick
@given(st.integers(1, 3), st.integers(1, 30), st.booleans(), st.integers(0, 999))
def test_shuffled_windows_are_put_back_in_their_places(n_channels, hop, is_coarse, seed):
    rng = np.random.default_rng(seed)
    streams = rng.standard_normal((3, n_channels, 300))
    streams = (9 * streams).round() if is_coarse else streams
    places = rng.permutation([(r, hop * n) for r in range(3) for n in range(8)])
    cuts = overlaps_of(np.array([streams[r, :, start : start + 60] for r, start in places]))
    assert cuts.recordings.max() == 2
    for recording in range(3):
        own = places[:, 0] == recording
        assert np.ptp(cuts.recordings[own]) == np.ptp(cuts.starts[own] - places[own, 1]) == 0


def test_series_that_agree_by_chance_or_only_in_part_are_unrelated():
    rng = np.random.default_rng(0)
    same_lead_in = np.c_[np.tile(rng.standard_normal(40), (50, 1)), rng.standard_normal((50, 20))]
    pulses = np.eye(60)[rng.integers(60, size=200)]
    for X in (same_lead_in, pulses, np.zeros((9, 60)), rng.integers(2, size=(500, 6)) * 1.0):
        assert overlaps_of(X) is None


def test_copies_are_found_among_few_values_gaps_and_unequal_lengths():
    X = np.random.default_rng(0).integers(2, size=(20, 100)) * 1.0
    X[:, :40], X[3, 50], X[4, 90:] = X[0, :40], np.nan, np.nan
    assert overlaps_of(X[[*range(20), 3, 4]]).recordings.tolist() == [*range(20), 3, 4]


@pytest.mark.parametrize(
    ("starts", "split_by"),
    [
        (np.arange(0, 3000, 10), "block of time"),
        (np.add.outer(np.arange(0, 3000, 100), [0, 10, 20]).ravel(), "recording"),
        (np.arange(0, 3000, 50).repeat(2), "recording"),
        (np.r_[0:3000:50, 0, 60], None),
    ],
)
def test_no_value_is_on_both_sides_of_a_fold(starts, split_by):
    rng = np.random.default_rng(0)
    starts = rng.permutation(starts)
    X = rng.standard_normal(3100)[starts[:, None] + np.arange(40)]
    trial = cross_validation(Reading(X, starts // 100 % 2), 5, 0)
    assert trial.split_by == split_by
    assert_nothing_crosses(trial)


def test_windows_of_one_recording_for_each_class_are_dealt_in_blocks():
    starts = np.add.outer(np.arange(0, 6000, 1000), np.arange(0, 900, 20)).ravel()
    X = np.random.default_rng(0).standard_normal(6000)[starts[:, None] + np.arange(40)]
    trial = cross_validation(Reading(X, starts // 1000), 5, 0)
    assert trial.split_by == "block of time"
    assert_nothing_crosses(trial)


@pytest.mark.parametrize("shift", [0, 1])
def test_classes_without_noise_are_dealt_like_any_series(shift):
    y, times = np.arange(20) % 2, np.arange(64) + shift * np.arange(20)[:, None]
    trial = cross_validation(Reading(np.sin(times / (3 + y[:, None])), y), 5, 0)
    assert [len(train) for train, _ in trial.fold_rows()] == [16] * 5


def test_a_recording_filed_twice_does_not_cross_with_subjects_or_windows():
    rows = np.r_[0:20, 0:6]
    reading = Reading(np.random.default_rng(0).standard_normal((20, 80))[rows], rows % 2)
    assert_nothing_crosses(cross_validation(reading._replace(groups=np.arange(26) // 3), 5, 0))
    assert_nothing_crosses(cross_validation(in_windows(reading, Wanted(window=40, hop=10)), 5, 0))


def test_one_recording_for_each_class_is_refused():
    reading = Reading(np.random.default_rng(0).standard_normal((3, 400)), np.arange(3))
    with pytest.raises(UserError, match=r"never saw.*more than one recording"):
        cross_validation(in_windows(reading, Wanted(window=40)), 5, 0)


@pytest.mark.parametrize(
    "model", [mcnn.MCNNPlusClassifier(), mcnn.MCNNClassifier(n_filters=32, max_steps=300)]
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
