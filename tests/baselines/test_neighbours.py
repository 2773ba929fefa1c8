import csv

import numpy as np
import pytest
from mcnn.baselines.neighbours import EuclideanClassifier
from numpy.testing import assert_array_equal

from mcnn import load_dataset


@pytest.fixture(scope="module")
def warping():
    pytest.importorskip("aeon")
    from mcnn.baselines import warping

    return warping


@pytest.fixture(params=["ed", "dtw", "dtwcv"])
def method(request):
    if request.param == "ed":
        return "ed", EuclideanClassifier()
    warping = request.getfixturevalue("warping")
    classes = {"dtw": warping.DTWClassifier, "dtwcv": warping.DTWClassifierCV}
    return request.param, classes[request.param]()


# SmoothSubspace matches only once z-normalised, and MoteStrain's learned window is not 0.
@pytest.mark.parametrize("name", ["ItalyPowerDemand", "MoteStrain", "SmoothSubspace"])
def test_errors_are_the_archives_to_four_decimals(shared, method, name):
    column, model = method
    rows = csv.DictReader((shared / "published/archive.csv").read_text().splitlines())
    published = next(row[f"{column}_error"] for row in rows if row["dataset"] == name)
    X_train, y_train, X_test, y_test = load_dataset(name, data_dir=shared / "ucr", offline=True)
    assert round(1 - model.fit(X_train, y_train).score(X_test, y_test), 4) == float(published)


def test_pruned_window_search_finds_the_true_neighbours(warping):
    series = np.random.default_rng(0).normal(size=(12, 1, 30)).cumsum(axis=-1)
    found = dict(warping.nearest_by_window(series))
    assert sorted(found) == list(range(101))
    for percent, nearest in found.items():
        distances = warping.dtw_pairwise_distance(series, window=warping.aeon_window(percent, 30))
        np.fill_diagonal(distances, np.inf)
        assert_array_equal(nearest, distances.argmin(axis=1))


def test_irregular_multivariate_series(method):
    _, model = method
    rising = np.tile(np.arange(12.0), (2, 1))
    X = np.stack([rising, rising, -rising, -rising, 0 * rising])
    y = ["up", "up", "down", "down", "flat"]
    X[0, :, 4] = X[2, :, 9:] = np.nan
    assert model.fit(X, y).predict(X).tolist() == y
    assert model.predict(X[:, :, :10]).tolist() == y
