"""The heads, resizing and training of MCNN+, each against a reference."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge as Reference

from mcnn.data.panel import as_panel, resize
from mcnn.models.plus import recipe
from mcnn.models.plus.calibration import calibrate
from mcnn.models.plus.forest import fit_forest
from mcnn.models.plus.ridge import Cases, Ridge, kernel_ridge
from mcnn.models.plus.stacking import stack_heads


def problem(n_cases, n_features, n_folds):
    rng = np.random.default_rng(0)
    features = rng.standard_normal((n_cases, n_features), np.float32)
    targets = features[:, :2] + rng.standard_normal((n_cases, 2))
    weights = rng.uniform(0.1, 3, n_cases)
    return features, Cases(targets, weights / weights.mean(), np.arange(n_cases) % n_folds)


def refitted(model, X, cases, rows):
    """Each row's prediction by a fit without it or, if there are folds, without its fold."""
    folds = cases.folds if cases.folds.any() else np.arange(len(X))
    kept = [folds != folds[row] for row in rows]
    fits = (model.fit(X[k], cases.targets[k], cases.weights[k]) for k in kept)
    return np.concatenate([fit.predict(X[[row]]) for fit, row in zip(fits, rows, strict=True)])


@pytest.mark.parametrize("n_folds", [1, 3])
@pytest.mark.parametrize(("n_features", "n_first"), [(200, 40), (8, 40), (8, 15)])
def test_ridge_matches_scikit_learn_in_any_form_and_batches(n_features, n_first, n_folds):
    features, cases = problem(40, n_features, n_folds)
    ridge = Ridge(features[:n_first], cases.take(np.arange(n_first)), damping=1e-9)
    for first in range(n_first, 40, 13):
        ridge.add(features[first : first + 13], cases.take(np.arange(40)[first : first + 13]))
    [fit] = ridge.solve([0.1])

    centred = features - ridge.centre
    scaled = centred / np.sqrt(n_features * np.square(centred[:n_first]).mean(axis=0))
    design, reference = np.c_[scaled, np.ones(40)], Reference(0.1, fit_intercept=False)
    expected = reference.fit(design, cases.targets, cases.weights).predict(design)
    np.testing.assert_allclose(centred @ fit.coefficients + fit.intercept, expected, atol=1e-3)
    held_out = refitted(reference, design, cases, range(n_first))
    np.testing.assert_allclose(fit.held_out, held_out, atol=1e-3)


@pytest.mark.parametrize("n_folds", [1, 3])
def test_kernel_ridge_matches_scikit_learn(n_folds):
    features, cases = problem(20, 4, n_folds)
    kernel = features @ features.T
    [fit] = kernel_ridge(kernel.copy(), cases, [0.5])
    reference = KernelRidge(0.5, kernel="poly", degree=1, gamma=1, coef0=1)
    expected = reference.fit(features, cases.targets, cases.weights).predict(features)
    np.testing.assert_allclose(kernel @ fit.coefficients + fit.intercept, expected, atol=1e-3)
    held_out = refitted(reference, features, cases, range(20))
    np.testing.assert_allclose(fit.held_out, held_out, atol=1e-3)


def test_stacking_prefers_the_head_that_knows_the_answer():
    rng = np.random.default_rng(0)
    targets = np.eye(3)[rng.integers(3, size=900)] - 1 / 3
    scores = np.stack([rng.standard_normal(targets.shape), targets, -targets / 9])
    weights = stack_heads(scores, Cases(targets, np.ones(900), np.zeros(900, int)))
    np.testing.assert_allclose(weights[:2], [0, 1], atol=0.05)


def test_calibration_recovers_the_true_sharpness():
    rng = np.random.default_rng(0)
    scores = rng.standard_normal((3000, 4)) / 5
    one_hot = rng.multinomial(1, softmax(8 * scores, axis=1))
    assert calibrate(scores, one_hot) == pytest.approx(8, rel=0.15)


def test_resizing_interpolates_each_series_over_its_own_length():
    cases = [np.random.default_rng(n).standard_normal((2, n)) for n in (1, 7, 20, 53)]
    for case, resized in zip(cases, resize(as_panel(cases), 20), strict=True):
        old, new = np.arange(case.shape[1]), np.linspace(0, case.shape[1] - 1, 20)
        np.testing.assert_allclose(resized, [np.interp(new, old, row) for row in case], atol=1e-6)


def test_the_forests_arrays_predict_as_scikit_learns_trees_do():
    rng = np.random.default_rng(0)
    features, targets = rng.standard_normal((1100, 20), np.float32), rng.standard_normal(60)
    ours = fit_forest(features[:60], targets, np.ones(60), seed=1)
    theirs = ExtraTreesRegressor(
        recipe.N_TREES, max_features=recipe.SPLIT_SHARE, min_samples_leaf=3, random_state=1
    )
    expected = theirs.fit(features[:60], targets).predict(features)
    np.testing.assert_allclose(ours.predict(features), expected, atol=1e-6)
