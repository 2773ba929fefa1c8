"""The heads, resizing and training of MCNN+, each against a reference."""

import numpy as np
import pytest
import torch
from scipy.special import softmax
from sklearn.linear_model import RidgeCV

from mcnn.data.preprocessing import as_panel
from mcnn.plus import ridge
from mcnn.plus.deep import WarpedSeries, make_trainer
from mcnn.plus.views import resize

CPU = torch.device("cpu")


@pytest.mark.parametrize("n_features", [5, 200])
def test_ridge_matches_scikit_learn(n_features):
    rng = np.random.default_rng(0)
    features = rng.standard_normal((30, n_features))
    targets = features[:, :3] + rng.standard_normal((30, 3))
    features, targets = features - features.mean(axis=0), targets - targets.mean(axis=0)
    alphas = ridge.PENALTIES * np.square(features).sum(axis=1).mean()
    reference = RidgeCV(alphas, store_cv_results=True).fit(features, targets)

    fitted = ridge.fit_ridge(features, targets, judges=np.ones(30, bool))
    np.testing.assert_allclose(fitted.coefficients, reference.coef_.T, atol=1e-6)
    squared_errors = reference.cv_results_[..., np.argmin(abs(alphas - reference.alpha_))]
    np.testing.assert_allclose(np.square(fitted.held_out - targets), squared_errors, atol=0.01)


def test_stacking_prefers_the_head_that_knows_the_answer():
    rng = np.random.default_rng(0)
    targets = np.eye(3)[rng.integers(3, size=300)] - 1 / 3
    heads = np.stack([rng.standard_normal(targets.shape), targets, -targets / 9])
    np.testing.assert_allclose(ridge.stack_heads(heads, targets)[:2], [0, 1], atol=0.05)


def test_calibration_recovers_the_true_sharpness():
    rng = np.random.default_rng(0)
    scores = rng.standard_normal((3000, 4)) / 5
    one_hot = rng.multinomial(1, softmax(8 * scores, axis=1))
    assert ridge.calibrate(scores, one_hot) == pytest.approx(8, rel=0.15)


def test_shards_hold_every_case_once_and_share_out_each_class():
    codes = np.repeat([0, 1, 2], [4000, 1000, 3])
    shards = ridge.deal_shards(codes, np.random.default_rng(0))
    np.testing.assert_array_equal(np.sort(np.concatenate(shards)), np.arange(len(codes)))
    assert max(map(len, shards)) <= ridge.MAX_SHARD_CASES
    assert np.ptp([np.bincount(codes[rows]) for rows in shards], axis=0).max() <= 1


def test_resizing_interpolates_each_series_over_its_own_length():
    cases = [np.random.default_rng(n).standard_normal((2, n)) for n in (1, 7, 20, 53)]
    for case, resized in zip(cases, resize(as_panel(cases), 20), strict=True):
        old, new = np.arange(case.shape[1]), np.linspace(0, case.shape[1] - 1, 20)
        np.testing.assert_allclose(resized, [np.interp(new, old, row) for row in case], atol=1e-6)


def test_warped_slices_run_forwards_at_varying_speeds_and_reach_both_ends():
    inputs = np.tile(np.arange(100, dtype=np.float32), (1, 3, 1))
    cases = torch.zeros((1, 500), dtype=torch.int64)
    times = WarpedSeries(inputs, 90, CPU, seed=0).windows(cases, cases, 90)[0, :, -1]
    assert set(times.diff().unique().tolist()) >= {0, 1, 2}
    assert (times.diff() >= 0).all()
    assert (times.min(), times.max()) == (0, 99)


def test_updates_match_torchs_adamw():
    series = np.random.default_rng(0).standard_normal((4, 1, 20), np.float32)
    trainer = make_trainer(series, np.arange(4) % 2, n_steps=3, seed=0, device=CPU)
    twins = [parameter.detach().clone() for parameter in trainer.parameters]
    reference = torch.optim.AdamW(twins, lr=0.01, weight_decay=trainer.recipe.weight_decay)
    generator = torch.Generator().manual_seed(0)
    for _ in range(3):
        for twin in twins:
            twin.grad = torch.randn(twin.shape, generator=generator)
        reference.step()
        with torch.no_grad():
            trainer.update([twin.grad for twin in twins], torch.tensor(0.01))
    torch.testing.assert_close(trainer.parameters, twins)
