"""Whole reports, through the command line."""

import json
import subprocess
import sys

import pandas as pd
import pytest
from mcnn.baselines.published import paper_errors

from mcnn.cli.main import main
from mcnn.report.build import build_report
from mcnn.report.errors_file import read_errors

NOT_RUN = ["StarLightCurves", *(f"UWaveGestureLibrary{axis}" for axis in "XYZ"), "Yoga"]
AWKWARD = ["=1+1", "a_b & <i>c</i> 5%", r"$\frac$ [x]|*", "_" + "long" * 30]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "report"


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "errors.csv"
    errors = [[0.1, 0.2, 0.3, 0.4], [0.2, 0.1, None, 0.4], [0.1, 0.1, 0.2, 0.3]]
    pd.DataFrame(errors, ["@one", "[two]", "three"], AWKWARD).to_csv(path)
    return path


def report(*arguments):
    return main(["report", *map(str, arguments)])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_runs_that_equal_the_papers_give_its_figures_on_39_datasets(runs, add_run, out, capsys):
    for dataset, error in paper_errors()["MCNN"].items():
        if dataset not in NOT_RUN:
            add_run(dataset, "mcnn", error)
            add_run(dataset, "cnn", error + 0.01)
            add_run(dataset, "mcnn_plus", error / 2, fit_seconds=1)
    assert report(runs, "--out", out, "--as-printed") == 0

    summary = json.loads((out / "summary.json").read_text())
    assert summary["datasets"] == {"n_run": 39, "n_expected": 44, "not_run": NOT_RUN}
    assert summary["table1"]["tests"]["MCNN vs CNN"]["better"] == 39
    assert summary["paper"]["tests"]["MCNN vs MCNN (paper)"]["tie"] == 39
    assert list(summary["modern"]["tests"]) == ["MCNN+ vs HC2", "MCNN+ vs MultiRocketHydra"]
    assert summary["modern"]["mean_error"]["HC2"] == pytest.approx(0.0955, abs=5e-5)
    assert summary["runs"]["MCNN+"]["seconds"] == 2 * 39

    ranks = pd.read_csv(out / "ranks.csv", index_col="method")
    assert len(ranks) == 15
    assert ranks["mean_rank"][:2].round(2).to_dict() == {"COTE": 3.68, "MCNN": 4.15}
    assert ranks["mean_error"][:2].round(4).to_dict() == {"COTE": 0.1189, "MCNN": 0.1313}
    table1 = pd.read_csv(out / "table1.csv", index_col="dataset")
    assert list(table1)[-4:] == ["MCNN", "MCNN (paper)", "CNN", "MCNN+"]
    assert pd.read_csv(out / "table2.csv").shape == (14, 8)
    assert "| Coffee | 0.036 | 0.036 | 0.046 | 0.018 | **0.000** |" in (
        out / "table1.md"
    ).read_text(encoding="utf-8")

    page = (out / "index.html").read_text(encoding="utf-8")
    for text in (page, capsys.readouterr().out):
        assert "39 of 44" in text
        assert ", ".join(NOT_RUN) in text
    pictures = {path.stem for path in out.glob("*.png")}
    assert pictures >= {
        "figure4",
        "figure5_nemenyi",
        "figure5_wilcoxon",
        "figure6",
        "error_vs_time",
    }
    assert pictures == {path.stem for path in out.glob("*.pdf")}
    assert page.count('src="data:image/png') == page.count("src=") == len(pictures)


@pytest.mark.parametrize(("dataset", "resample"), [("Beef", 0), ("Mine", 0), ("Beef", 2)])
def test_a_single_run_makes_a_report(runs, add_run, out, dataset, resample):
    add_run(dataset, "mine", 0.25, resample=resample)
    build_report(runs, out)
    table1 = pd.read_csv(out / "table1.csv", index_col="dataset")
    assert table1["mine"].to_dict() == {dataset: 0.25}
    assert ("COTE" in table1) == ((dataset, resample) == ("Beef", 0))


def test_expected_datasets_are_named_when_missing(runs, add_run, out):
    add_run("Mine", "mcnn", 0.25)
    findings = build_report(runs, out, ["Mine", "Yoga"]).findings
    assert findings[0] == "MCNN was run on 1 of 2 datasets. Not run: Yoga."


def test_names_stay_text_in_every_format(table, out):
    assert report("--errors", table, "--out", out) == 0
    files = {name: content.decode(errors="ignore") for name, content in contents(out).items()}
    assert files["table1.csv"].startswith("dataset,'=1+1,")
    assert "\n'@one," in files["table1.csv"]
    assert "<i>" not in files["index.html"]
    assert "a_b &amp; &lt;i&gt;c&lt;/i&gt; 5%" in files["index.html"]
    assert r"a\_b \& \<i\>c\</i\> 5% | \$\\frac\$ \[x\]\|\* |" in files["table1.md"]
    assert r"a\_b \& \textless{}i\textgreater{}c" in files["table1.tex"]
    assert r"5\% & \$\textbackslash{}frac\$" in files["table1.tex"]
    assert "\n{[}two{]} & " in files["table1.tex"]
    pd.testing.assert_frame_equal(read_errors(out / "table1.csv").errors, read_errors(table).errors)


def test_another_process_writes_the_same_bytes_without_torch(table, out, tmp_path):
    report("--errors", table, "--out", out)
    script = (
        "import sys; from mcnn.cli.main import main; main(sys.argv[1:]);"
        "assert not {'torch', 'hydra', 'mlflow'} & set(sys.modules)"
    )
    arguments = ["report", "--errors", table, "--out", tmp_path / "again"]
    subprocess.run([sys.executable, "-c", script, *arguments], check=True)
    assert contents(tmp_path / "again") == contents(out)


def test_rebuilding_removes_outdated_files_and_no_others(runs, add_run, out, tmp_path):
    twins = tmp_path / "twins.csv"
    twins.write_text("dataset,A,B\none,0,0\ntwo,0.0,0.0\n")
    assert report("--errors", twins, "--out", out) == 0
    assert (out / "table2.csv").read_text().splitlines()[1] == "B,0,2,0,1,1,1,1"
    (out / "mine.png").write_text("mine")
    add_run("Mine", "mcnn", 0.25)
    build_report(runs, out)
    assert [path.name for path in out.glob("*.png")] == ["mine.png"]


def test_a_users_file_is_never_overwritten(runs, add_run, table, tmp_path, capsys):
    source = table.rename(tmp_path / "table1.csv")
    before = source.read_bytes()
    assert report("--errors", source, "--out", tmp_path) == 1
    assert "would overwrite" in capsys.readouterr().err
    add_run("Mine", "mcnn", 0.25)
    assert report(runs, "--out", tmp_path) == 1
    assert "table1.csv was not written by `mcnn report`" in capsys.readouterr().err
    assert source.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "either a folder of runs or --errors"),
        (["absent"], "absent is not a folder"),
        (["--errors", "absent.csv"], "absent.csv: cannot be read: No such file"),
        (["runs", "--alpha", "5"], "--alpha is 5"),
        (["runs", "--accuracies"], "go with --errors"),
    ],
)
def test_a_mistake_gives_one_line(arguments, cause, capsys):
    assert report(*arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
