"""Published resamples, other metrics, chosen rivals, and the verdict."""

import numpy as np
import pandas as pd
import pytest
from mcnn.baselines.published import paper_errors, resampled_errors
from scipy import stats

from mcnn.data.archive.catalogue import GROUPS
from mcnn.errors import UserError
from mcnn.report.build import build_report
from mcnn.report.dataset.evidence import paired_p, share_of
from mcnn.report.statistics import bootstrap_mean

DATASETS = GROUPS["ucr112"]()[:12]
TODAY = {"format_version": 3, "task": "classification", "changes": {}, "archive_copy": True}


def table(folder, name):
    return pd.read_csv(folder / f"{name}.csv", index_col=0)


@pytest.mark.parametrize(
    ("archive", "file"), [("ucr", "accuracy"), ("uea", "accuracy"), ("tser", "rmse")]
)
def test_the_shipped_resamples_equal_their_source(shared, archive, file):
    source = pd.read_csv(
        shared / f"published/resamples/{archive}_{file}.csv", index_col=[0, 1]
    ).loc["ResNet"]
    shipped = pd.DataFrame(resampled_errors(archive)["ResNet"]).T
    source = source.rename(lambda name: name.removesuffix("_nmv").removesuffix("_eq"))
    np.testing.assert_allclose(
        shipped if archive == "tser" else 1 - shipped, source.loc[shipped.index], atol=1e-6
    )
    assert len(shipped) == len(source)
    assert set(shipped.index) <= set(GROUPS[archive.replace("ucr", "ucr112")]())


def test_a_users_method_meets_chosen_rivals_over_as_many_splits(runs, add_run, tmp_path):
    hc2 = {name: np.mean(resampled_errors("ucr")["HC2"][name][:3]) for name in DATASETS}
    for name in DATASETS:
        for resample in range(3):
            add_run(name, "mine", hc2[name] + 0.01, resample=resample)
    out = tmp_path / "report"
    findings = build_report(runs, out, control="mine", rivals=["hc2", "MR-Hydra"]).findings
    assert table(out, "table1")["HC2"].to_dict() == pytest.approx(hc2)
    assert set(table(out, "ranks").index) == {"mine", "HC2", "MultiRocketHydra"}
    assert table(out, "differences").loc["HC2"].tolist() == ["worse", *[pytest.approx(0.01)] * 3]
    assert table(out, "matrix").query("against == 'mine'").at["HC2", "better"] == 12
    assert {"vs_HC2.png", "vs_MultiRocketHydra.png"} < {path.name for path in out.iterdir()}
    assert findings[1].startswith("  On 12 UCR datasets, mine ranks")
    with pytest.raises(UserError, match="--rivals HC3 is not among"):
        build_report(runs, out, rivals=["HC3"])


@pytest.mark.parametrize(("metric", "best"), [("auroc", "high"), ("log_loss", "low")])
def test_a_metric_ranks_in_its_own_direction(runs, add_run, tmp_path, metric, best):
    for model, value in ("high", 0.9), ("low", 0.6):
        add_run("Beef", model, 0.5, metrics={metric: value}, **TODAY)
    build_report(runs, tmp_path / "report", metric=metric)
    assert table(tmp_path / "report", "ranks")["mean_rank"].idxmin() == best


def test_an_older_record_gets_a_metric_from_its_predictions(runs, add_run, tmp_path):
    path = add_run("Mine", "mine", 0.25, n_test=4)
    path.with_name("predictions.csv").write_text("true,predicted\na,a\na,a\na,a\nb,a\n")
    build_report(runs, tmp_path / "report", metric="balanced_accuracy")
    assert table(tmp_path / "report", "table1").at["Mine", "mine"] == 0.5
    with pytest.raises(UserError, match="no AUROC"):
        build_report(runs, tmp_path / "report", metric="auroc")


def test_rmses_of_unlike_units_are_compared_as_ratios(runs, add_run, tmp_path):
    for name in ("Covid3Month", "SteamPredictor"):
        rmse = 0.9 * resampled_errors("tser")["DrCIF"][name][0]
        add_run(name, "mine", rmse, **TODAY | {"task": "regression"})
    build_report(runs, tmp_path / "report", rivals=["DrCIF"])
    assert table(tmp_path / "report", "differences").at["DrCIF", "difference"] == pytest.approx(0.9)


def test_a_folder_of_tsml_results(tmp_path):
    for method, accuracy, rows in (
        ("A", 1.0, "0,0,,0.9,0.1\n1,1,,0.4,0.6"),
        ("B", -1, "0,1,,0.2,0.8\n1,1,,0,1"),
    ):
        folder = tmp_path / "results" / method / "Predictions" / "Mine"
        folder.mkdir(parents=True)
        head = f"Mine,{method},TEST,0,MILLISECONDS,\nno parameters\n{accuracy},5,5,-1,-1,2,,-1,-1\n"
        (folder / "testResample0.csv").write_text(head + rows)
    build_report(tmp_path / "results", tmp_path / "report")
    assert table(tmp_path / "report", "table1").loc["Mine"].to_dict() == {"A": 0, "B": 0.5}


def test_the_bootstrap_interval_agrees_with_scipys():
    values = np.random.default_rng(0).exponential(size=60)
    theirs = stats.bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
    np.testing.assert_allclose(bootstrap_mean(values, 0.05), theirs, atol=0.02)


def test_intervals_cover_the_truth_though_a_subjects_series_are_alike():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(12), 30)
    draws = (1.0 * (rng.random(360) < rng.beta(0.6, 2.4, 12)[groups]) for _ in range(300))
    ends = np.array(
        [[share_of(hits, g, 0.05)[1:] for g in (groups, np.arange(360))] for hits in draws]
    )
    grouped, naive = ((ends[..., 0] < 0.2) & (ends[..., 1] > 0.2)).mean(axis=0)
    assert naive < 0.6 < 0.92 < grouped


@pytest.mark.parametrize(("n_better", "n_groups"), [(9, 10), (28, 40)])
def test_swapping_whole_groups_gives_the_sign_test_where_gaps_are_equal(n_better, n_groups):
    groups = np.repeat(np.arange(n_groups), 5)
    found = paired_p(np.where(groups < n_better, 1.0, -1.0), groups)
    assert found == pytest.approx(stats.binomtest(n_better, n_groups).pvalue, abs=0.004)


def test_each_seed_is_ranked_alone_and_the_strict_network_meets_the_paper(runs, add_run, tmp_path):
    paper = pd.DataFrame(paper_errors()).head(8)
    for dataset, error in paper["MCNN"].items():
        add_run(dataset, "mcnn", error, **TODAY)
        add_run(dataset, "mcnn", 1.0, seed=1, **TODAY)
    add_run(paper.index[0], "mcnn", 0.0, seed=2, **TODAY)  # Too few datasets for a row.
    for dataset in paper.index[:2]:
        add_run(dataset, "mcnn_strict", 0.5, **TODAY | {"changes": {"search": "full"}})
    verdict = " ".join(build_report(runs, tmp_path / "out").findings)

    own = [paper["MCNN"].mean(), paper.rank(axis=1)["MCNN"].mean()]
    seeds = table(tmp_path / "out", "by_seed")
    assert list(seeds.index) == ["MCNN (paper)", "MCNN", "MCNN"]
    np.testing.assert_allclose(seeds[["mean_error", "mean_rank"]], [own, own, [1, 15]])
    assert f"Its 2 seeds give {own[0]:.4f} to 1.0000." in verdict
    assert "On 2 of its 44 datasets, the mean error of Strict MCNN [search=full] (MCNN w" in verdict
    assert f"is 0.5000 here and {paper['MCNN'][:2].mean():.4f} in the paper" in verdict


@pytest.mark.parametrize(
    ("handicap", "opening"), [(0, "as far as these"), (0.1, "only with two additions")]
)
def test_the_verdict_on_the_paper_heeds_the_strict_network(
    runs, add_run, tmp_path, handicap, opening
):
    for dataset, error in pd.DataFrame(paper_errors()).head(8)["MCNN"].items():
        add_run(dataset, "mcnn", error, **TODAY)
        add_run(dataset, "mcnn_strict", error + handicap, **TODAY | {"changes": {"search": "full"}})
    assert opening in " ".join(build_report(runs, tmp_path / "out").findings)


def test_development_datasets_stand_apart(runs, add_run, tmp_path):
    for dataset, error in {"Adiac": 0.0, "Beef": 0.1, "ArrowHead": 0.9}.items():
        add_run(dataset, "mcnn_plus", error, **TODAY)
    build_report(runs, tmp_path / "out")
    apart = table(tmp_path / "out", "modern_apart").set_index("datasets", append=True)
    assert apart.loc["MCNN+", "mean_error"].to_dict() == {"other": 0.05, "development": 0.9}
    assert apart.loc["HC2", "wins"].to_dict() == {"other": 2, "development": 0}
