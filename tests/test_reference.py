"""The committed reference results, and the figures that the README quotes from them."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mcnn
from mcnn.data.archive.catalogue import development_datasets
from mcnn.data.panel import as_panel
from mcnn.data.scaling import learn_scaling
from mcnn.records.reading import read_records
from mcnn.report.build import build_report

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "results" / "reference"


@pytest.fixture(scope="module")
def records():
    return read_records(REFERENCE / "runs")


@pytest.fixture(scope="module")
def rebuilt(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    build_report(REFERENCE / "runs", folder)
    return folder


def test_the_records_rebuild_the_committed_tables_and_the_readmes_figures(rebuilt):
    for table in REFERENCE.glob("*.csv"):
        assert (rebuilt / table.name).read_text() == table.read_text(), table.name

    summary = json.loads((rebuilt / "summary.json").read_text())
    readme = (ROOT / "README.md").read_text()
    rows = dict(re.findall(r"^\| \**(.+?)\** \| (0\.\d+) \|", readme, re.MULTILINE))
    modern = pd.read_csv(rebuilt / "modern_errors.csv", index_col=0).drop(development_datasets())
    errors = summary["table1"]["mean_error"] | modern.dropna(axis=1).mean().to_dict()
    assert {"MCNN", "MCNN+", "CNN", "HC2"} <= rows.keys()
    assert rows == {method: f"{errors[method]:.4f}" for method in rows}
    assert f"mean rank of {summary['table1']['mean_rank']['MCNN']:.2f}" in readme
    assert f"On {summary['datasets']['n_run']} of the paper's 44" in readme


def test_each_error_follows_from_its_predictions(records):
    for record in records:
        labels = pd.read_csv(io.StringIO(record.packed.labels))
        assert len(labels) == record.n_test
        error = (labels["true"] != labels["predicted"]).mean()
        if record.is_regression:
            error = np.sqrt(np.square(labels["true"] - labels["predicted"]).mean())
        assert error == pytest.approx(record.test_error)


def test_the_records_are_of_todays_defaults_on_the_archives_data(records):
    assert {record.model for record in records} == {"mcnn", "cnn", "mcnn_strict", "mcnn_plus"}
    for record in records:
        changes = {"search": "full"} if record.model == "mcnn_strict" else {}
        assert (record.changes, record.archive_copy) == (changes, True)
        estimator = getattr(mcnn, record.settings["target"].removeprefix("mcnn."))
        assert (
            record.settings["recipe_version"]
            == estimator(**record.settings["params"]).recipe_version
        )


def test_the_papers_datasets_are_only_z_normalised(shared, records):
    for name in {record.dataset for record in records if record.model == "mcnn"}:
        X, y, _, _ = mcnn.load_dataset(name, data_dir=shared / "ucr")
        panel = as_panel(X)
        assert learn_scaling(panel, np.unique(y, return_inverse=True)[1]) is None, name
        assert np.ptp(panel.lengths) == 0
