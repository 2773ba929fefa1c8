"""What users stored with earlier releases, at commits 99d6a80, d481ff9 and 4d9fb55."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mcnn
from mcnn.cli.main import main
from mcnn.records.reading import read_records
from mcnn.report.build import build_report

FORMAT_1 = Path(__file__).with_name("format_1")
FORMATS = sorted(Path(__file__).parent.glob("format_*"))
MODELS = [path for folder in FORMATS for path in sorted(folder.glob("[A-Z]*.safetensors"))]


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_model_predicts_what_it_did(path, tmp_path):
    stored = json.loads(path.with_name("predictions.json").read_text())
    model = getattr(mcnn, path.stem).load(path)
    model.save(tmp_path / "again")
    for opened in (model, mcnn.load_model(tmp_path / "again")):
        for method, values in stored["expected"][path.stem].items():
            found = getattr(opened, method)([np.array(series) for series in stored["series"]])
            if found.dtype.kind == "f":
                np.testing.assert_allclose(found, values, atol=1e-4)
            else:
                assert found.tolist() == values


@pytest.mark.parametrize(
    "folder", [folder / "record" for folder in FORMATS], ids=[f.name for f in FORMATS]
)
def test_a_record_opens_whole(folder, tmp_path):
    [record] = read_records(folder)
    written = json.loads((folder / "result.json").read_text())
    assert all(record.content[key] == written[key] for key in written.keys() - {"format_version"})
    assert f"{written['test_error']:.4f}" in " ".join(build_report(folder, tmp_path).findings)

    X = mcnn.load_dataset("GunPoint").X_test
    probabilities = mcnn.load_model(folder / "model.safetensors").predict_proba(X)
    table = pd.read_csv(folder / "predictions.csv")
    np.testing.assert_allclose(probabilities, table[["p_1", "p_2"]], atol=1e-4)


def test_a_model_with_numbered_classes_predicts_what_it_did():
    X = mcnn.load_dataset("ItalyPowerDemand").X_test[:5]
    probabilities = mcnn.load_model(FORMAT_1 / "italy.safetensors").predict_proba(X)
    np.testing.assert_allclose(probabilities, np.loadtxt(FORMAT_1 / "italy.txt"), atol=1e-5)


@pytest.mark.parametrize("name", ["wide", "bare", "long"])
def test_a_model_reads_new_files_as_it_did(name, tmp_path):
    stem, out = Path(__file__).with_name("format_3") / "files" / name, tmp_path / "labels.csv"
    assert main(["predict", f"{stem}.safetensors", f"{stem}.csv", "--out", str(out)]) == 0
    pd.testing.assert_frame_equal(pd.read_csv(out), pd.read_csv(f"{stem}_labels.csv"), atol=1e-4)
