import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import mcnn
from mcnn.cli.main import main
from mcnn.errors import UserError
from mcnn.explain import survey
from mcnn.explain.build import explain

BUMP = slice(40, 48)
TINY = {"max_steps": 5, "device": "cpu"}


@pytest.fixture(scope="module")
def bumps():
    """Noise, with a bump at a known place in one class. Its label is awkward for matplotlib."""
    X = np.random.default_rng(0).normal(0, 0.1, (20, 64))
    X[::2, BUMP] += 2
    return X, np.array(["$\\bump$ <b>", "flat"] * 10)


@pytest.fixture(scope="module")
def model(bumps):
    return mcnn.MCNNClassifier(n_filters=8, z_normalise=False, **TINY).fit(*bumps)


@pytest.fixture
def command(model, tmp_path, capsys):
    """Run `mcnn explain` on a folder with the model in it; return the status and the output."""

    def command(X, y=None, *options, model=model):
        model.save(tmp_path / "model.safetensors")
        pd.DataFrame(X, y).to_csv(tmp_path / "series.csv", header=False, index=y is not None)
        arguments = [tmp_path, tmp_path / "series.csv", "--out", tmp_path / "out", *options]
        return main(["explain", *map(str, arguments)]), "".join(capsys.readouterr())

    return command


def test_the_most_telling_filter_fires_on_the_planted_bump(model, bumps):
    X, y = bumps
    found = survey.survey_filters(model, X)
    best = survey.most_telling_first(found.pooled, survey.separation(found.pooled, y))[0]
    reach = found.filters[best].span / 2
    positions = found.positions[::2, best]
    assert np.all((positions + reach >= BUMP.start) & (positions - reach < BUMP.stop))
    assert found.pooled[::2, best].min() > found.pooled[1::2, best].max()


def test_batches_give_the_same_survey(model, bumps, monkeypatch):
    whole = survey.survey_filters(model, bumps[0])
    monkeypatch.setattr(survey, "_TIMEPOINTS_PER_BATCH", 3 * 64)
    np.testing.assert_allclose(
        survey.survey_filters(model, bumps[0]).pooled, whole.pooled, atol=1e-5
    )


def test_labelled_series_give_both_figures_and_every_filters_score(command, bumps, tmp_path):
    status, output = command(*bumps, "--filters", "2")
    out = tmp_path / "out"
    assert status == 0
    assert output.count("gets 20 of 20 right") == 2
    assert {f"figure{n}.{kind}" for n in (2, 3) for kind in ("png", "pdf")} < {
        path.name for path in out.iterdir()
    }
    assert "$\\bump$ &lt;b&gt;" in (out / "index.html").read_text(encoding="utf-8")
    scores = pd.read_csv(out / "filters.csv")["separation"]
    drawn = json.loads((out / "summary.json").read_text())["filters"]
    assert scores.is_monotonic_decreasing
    assert max(drawn.values()) == pytest.approx(scores[0], abs=1e-6)


def test_one_series_without_a_label_is_explained_by_its_prediction(command, bumps):
    status, output = command(bumps[0][:1], None, "--filters", "1")
    assert status == 0
    assert "predictions stand in" in output
    assert "one class only" in output


def test_a_regressors_targets_are_cut_into_ranges(command, bumps):
    X, y = bumps[0], np.arange(20) + 0.5
    regressor = mcnn.MCNNRegressor(n_filters=4, **TINY).fit(X, y)
    status, output = command(X, y, "--filters", "1", model=regressor)
    assert status == 0
    assert any(f"y = {low + 0.5} to {low + 4.5}" in output for low in (0, 5, 10, 15))


def test_shapelets_on_unequal_multivariate_series_of_many_classes(tmp_path):
    X, y = np.random.default_rng(0).normal(size=(28, 2, 40)), np.arange(28) % 14
    X[0, :, 6:] = X[1::2, :, 30:] = np.nan
    report = explain(mcnn.LTSClassifier(**TINY).fit(X, y), X, y, tmp_path, n_filters=1)
    assert "shapelets of length" in report.findings[1]
    assert "Of 14 classes" in report.index.read_text(encoding="utf-8")


def test_mistakes_name_their_cause(command, bumps, tmp_path):
    X, y = bumps
    assert command(X, y, "--filters", "0") == (
        1,
        "error: --filters is 0, and must be from 1 to 12.\n",
    )
    status, output = command(X[:, :50], y)
    assert status == 1
    assert "64" in output
    with pytest.raises(UserError, match="object has no single layer of learned filters"):
        explain(object(), X, y, tmp_path)


def test_separation_is_the_anovas_share_of_variance():
    pooled = np.random.default_rng(0).normal(size=(30, 4))
    pooled[:, 3] = 0.1
    groups = np.arange(30) % 3
    f = stats.f_oneway(*(pooled[groups == group, :3] for group in range(3))).statistic
    np.testing.assert_allclose(
        survey.separation(pooled, groups), [*(2 * f / (2 * f + 27)), 0], atol=1e-9
    )


def test_a_near_copy_of_a_chosen_filter_comes_last():
    first, other = np.random.default_rng(0).normal(size=(2, 30))
    pooled = np.column_stack([first, 2 * first + 1, other])
    assert survey.pick_distinct(pooled, np.arange(3), 3) == [0, 2, 1]


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 4), st.booleans()), min_size=2, max_size=12))
def test_no_cut_beats_the_best_threshold(cases):
    values, is_first = map(np.array, zip(*cases, strict=True))

    def right(cut):
        agree = np.sum((values > cut) == is_first)
        return max(agree, len(values) - agree)

    threshold, n_right = survey.best_threshold(values, is_first)
    assert n_right == right(threshold) == max(map(right, range(-1, 5)))
