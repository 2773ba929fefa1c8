"""Which runs share a column, and which columns are ranked on which datasets."""

import pytest

from mcnn.data.archive.copies import known_fingerprint
from mcnn.errors import UserError
from mcnn.records.reading import read_records
from mcnn.report import lineups
from mcnn.report.columns import pool_records
from mcnn.report.compare import difference_from_reference

TRIAL = {"search": "none", "params": {}}


def line_up(lineup, runs, control=None, **options):
    columns = pool_records(read_records(runs))
    return lineup(columns, lineups.choose_control(columns, control), **options)


def table1(runs, control=None):
    return line_up(lineups.against_paper, runs, control, as_printed=False)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"format_version": 99}, "format 99.*Upgrade"),
        ({"format_version": None}, "no format_version"),
        ({"test_error": float("nan")}, "test_error is nan"),
        ({"seed": "0"}, "seed is missing or not"),
        ({"fit_seconds": -1}, "fit_seconds is -1"),
    ],
)
def test_a_bad_record_is_named_with_its_cause(runs, add_run, fields, cause):
    add_run("Beef", "mcnn", 0.1, **fields)
    with pytest.raises(UserError, match=rf"result\.json.*{cause}"):
        read_records(runs)


def test_a_cut_off_record_and_an_empty_folder_are_clear_errors(runs, add_run):
    path = add_run("Beef", "mcnn", 0.1)
    path.write_text(path.read_text()[:30])
    with pytest.raises(UserError, match="not a usable run record"):
        read_records(runs)
    path.unlink()
    with pytest.raises(UserError, match=r"There is no result\.json"):
        read_records(runs)


def test_seeds_give_mean_and_spread_and_a_copied_record_counts_once(runs, add_run):
    for seed, error in [(0, 0.1), (0, 0.1), (1, 0.2), (2, 0.3)]:
        add_run("Beef", "mcnn", error, seed=seed)
    table = table1(runs)
    assert table.errors.at["Beef", "MCNN"] == pytest.approx(0.2)
    assert table.spread.at["Beef", "MCNN"] == pytest.approx(0.1)


@pytest.mark.parametrize("sweep", [["Beef", "Fish"], ["Beef"]])
def test_a_trial_run_neither_joins_the_sweep_nor_takes_its_name(runs, add_run, sweep):
    for seed in range(3):
        add_run("Beef", "mcnn", 0.5, seed=seed, settings=TRIAL, fit_seconds=4)
    for dataset in sweep:
        add_run(dataset, "mcnn", 0.1)
    table = table1(runs)
    assert table.errors.loc["Beef", ["MCNN", "MCNN [search=none]"]].tolist() == [0.1, 0.5]
    assert "MCNN [search=none]" not in table.ranked


def test_an_ablation_never_takes_the_plain_name_however_widely_it_ran(runs, add_run):
    for dataset in ("Beef", "Fish", "Adiac"):
        add_run(dataset, "mcnn", 0.5, settings={"params": {"batch_norm": False}}, fit_seconds=99)
    assert table1(runs).control == "MCNN [batch_norm=False]"
    add_run("Beef", "mcnn", 0.1, settings={"params": {"batch_norm": True}})
    assert table1(runs, "mcnn").errors.loc["Beef", "MCNN"] == 0.1


def test_old_records_of_other_data_with_an_archive_name_and_size_stay_apart(runs, add_run):
    add_run("GunPoint", "mcnn", 0.0, data_fingerprint=known_fingerprint("GunPoint"))
    add_run("GunPoint", "mcnn", 0.5, data_fingerprint="c" * 16)
    assert table1(runs).errors["MCNN"].to_dict() == {"GunPoint": 0, "GunPoint (data cccccccc)": 0.5}


def test_a_newer_recipe_takes_the_name(runs, add_run):
    add_run("Beef", "mcnn", 0.5, settings={"recipe_version": 1}, fit_seconds=99)
    add_run("Beef", "mcnn", 0.1, settings={"recipe_version": 2})
    errors = table1(runs).errors
    assert errors.loc["Beef", ["MCNN", "MCNN [recipe_version=1]"]].tolist() == [0.1, 0.5]


def test_who_is_ranked_against_the_paper_and_against_todays_classifiers(runs, add_run):
    for model in ["mcnn", "cnn", "mcnn_plus", "ed", "minirocket", "mine"]:
        add_run("Beef", model, 1 / 3)
        add_run("Fish", model, 0.1)
    add_run("Beef", "partial", 0.0)
    paper, modern = table1(runs), line_up(lineups.against_modern, runs)
    assert paper.ranked[14:] == ["MCNN", "mine"]
    assert paper.ranks.at["Beef", "MCNN"] == paper.ranks.at["Beef", "DTWCV"]  # printed as 0.333
    assert (paper.origins["ED"], paper.origins["ED (here)"]) == ("published", "measured")
    assert "partial" not in paper.mean_errors.dropna()
    assert modern.ranked[11:] == ["MCNN", "CNN", "MCNN+", "ED (here)", "mine"]
    columns = pool_records(read_records(runs))
    assert lineups.challenger(columns, columns[0]).name == "MCNN+"
    assert "CNN" in table1(runs, "cnn").ranked
    with pytest.raises(UserError, match="--control nobody is not among"):
        table1(runs, "nobody")


def test_other_datasets_are_shown_but_stay_out_of_the_papers_ranking(runs, add_run):
    add_run("Beef", "mcnn", 0.1)
    add_run("Car", "mcnn", 0.2)
    add_run("Fish", "mcnn", 0.3, n_test=7)
    add_run("Mine", "mcnn", 0.4, data_fingerprint="a" * 16)
    add_run("Mine", "mcnn", 0.5, data_fingerprint="b" * 16)
    table = table1(runs)
    assert table.errors["MCNN"].to_dict() == {
        "Beef": 0.1,
        "Car": 0.2,
        "Fish (own data)": 0.3,
        "Mine (data aaaaaaaa)": 0.4,
        "Mine (data bbbbbbbb)": 0.5,
    }
    assert table.mean_errors["MCNN"] == 0.1
    assert line_up(lineups.against_modern, runs).counted == ["Beef", "Car"]


def test_resamples_meet_only_the_same_resamples(runs, add_run):
    for resample, error in enumerate([0.1, 0.2, 0.6]):
        add_run("Beef", "mcnn", error, resample=resample)
        add_run("Beef", "cnn", error + 0.1, resample=resample)
    add_run("Beef", "cnn", 1.0, resample=3)
    add_run("Beef", "ed", 0.0, resample=1)
    resampled = line_up(lineups.over_resamples, runs)
    assert table1(runs).errors.at["Beef", "MCNN"] == 0.1
    assert resampled.errors.loc["Beef"].to_dict() == pytest.approx({"MCNN": 0.3, "CNN": 0.4})


def test_difference_from_the_reference(runs, add_run, tmp_path):
    reference = tmp_path / "reference"
    for dataset, ours, theirs in [("Beef", 0.3, 0.2), ("Fish", 0.1, 0.1)]:
        add_run(dataset, "mcnn", ours, settings=TRIAL)
        add_run(dataset, "mcnn", theirs, folder=reference)
    add_run("Adiac", "mcnn", 0.9, folder=reference)
    text = difference_from_reference(runs, reference)
    assert "2 datasets, with other settings: mean error 0.2000 here, 0.1500 in the ref" in text
    assert text.endswith("furthest apart: Beef 0.300 against 0.200")
    assert difference_from_reference(runs, runs).endswith("the same error on every dataset")
    assert "no reference results" in difference_from_reference(runs, tmp_path / "absent")
