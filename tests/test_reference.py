"""The committed reference results, and the figures that the README quotes from them."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

import mcnn
from mcnn.harness.models import describe_settings
from mcnn.report.build import build_report

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "results" / "reference"
RECORDS = sorted(REFERENCE.glob("runs/*/*/*/result.json"))


@pytest.fixture(scope="module")
def rebuilt(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    build_report(REFERENCE / "runs", folder)
    return folder


def test_the_records_rebuild_the_committed_tables_and_the_readmes_figures(rebuilt):
    for table in REFERENCE.glob("*.csv"):
        assert (rebuilt / table.name).read_text() == table.read_text(), table.name

    summary = json.loads((rebuilt / "summary.json").read_text())
    errors = summary["table1"]["mean_error"] | summary["modern"]["mean_error"]
    readme = (ROOT / "README.md").read_text()
    rows = re.findall(r"^\| \**(.+?)\** \| (0\.\d+) \|", readme, re.MULTILINE)
    assert {"MCNN", "MCNN+", "CNN"} <= dict(rows).keys()
    assert rows == [(method, f"{errors[method]:.4f}") for method, _ in rows]
    assert f"methods is {summary['table1']['mean_rank']['MCNN']:.2f}," in readme
    assert f"on {summary['datasets']['n_run']} of the paper's 44" in readme


def test_each_error_follows_from_its_predictions():
    assert RECORDS
    for path in RECORDS:
        labels, record = pd.read_csv(path.with_name("labels.csv.gz")), json.loads(path.read_text())
        assert len(labels) == record["n_test"]
        assert (labels["true"] != labels["predicted"]).mean() == pytest.approx(record["test_error"])


def test_the_records_are_of_todays_defaults():
    for path in RECORDS:
        settings = json.loads(path.read_text())["settings"]
        estimator = getattr(mcnn, settings["target"].removeprefix("mcnn."))()
        assert describe_settings(estimator, settings["target"]) == settings, path
