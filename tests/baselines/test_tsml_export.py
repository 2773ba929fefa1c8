import json

import pytest

from mcnn.errors import UserError
from mcnn.report.tsml import export_tsml

PREDICTIONS = "true,predicted,p_2,p_10\n2,2,0.75,0.25\n10,2,0.5,0.5\n10,10,0.1111111,0.8888888\n"


def write_run(folder, predictions=PREDICTIONS, **fields):
    record = {
        "format_version": 1,
        "dataset": "Beef",
        "model": "mcnn",
        "seed": 0,
        "resample": 0,
        "test_error": 1 / 3,
        "n_test": 3,
        "fit_seconds": 1.5,
        "predict_seconds": 0.25,
        "settings": {"search": "none"},
        "data_fingerprint": "abc",
    }
    folder.mkdir(parents=True)
    (folder / "result.json").write_text(json.dumps(record | fields))
    (folder / "predictions.csv").write_text(predictions)


def test_layout_and_lines(tmp_path):
    write_run(tmp_path / "runs", resample=4)
    (path,) = export_tsml(tmp_path / "runs", tmp_path / "out")
    assert path == tmp_path / "out/mcnn/Predictions/Beef/testResample4.csv"
    lines = path.read_text().splitlines()
    assert lines[0].startswith("Beef,mcnn,TEST,4,MILLISECONDS,")
    assert lines[2:4] == [f"{2 / 3},1500,250,-1,-1,2,N/A,-1,-1", "1,1,,0.25,0.75"]
    assert sum(map(float, lines[5].split(",")[3:])) == pytest.approx(1, abs=1e-12)


def test_escaped_labels_and_a_class_seen_only_in_the_test_split(tmp_path):
    write_run(tmp_path / "runs", "true,predicted,p_=a,p_b\n'=a,'=a,1,0\nb,b,0,1\nc,b,0,1\n")
    (path,) = export_tsml(tmp_path / "runs", tmp_path / "out")
    rows = path.read_text().splitlines()[3:]
    assert rows == ["0,0,,1.0,0.0,0.0", "1,1,,0.0,1.0,0.0", "2,1,,0.0,1.0,0.0"]


def test_seeds_and_settings_never_overwrite_each_other(tmp_path):
    for name, fields in enumerate([{}, {"seed": 1}, {"settings": {"search": "full"}}]):
        write_run(tmp_path / f"runs/{name}", **fields)
    assert len({path.parts[-4] for path in export_tsml(tmp_path / "runs", tmp_path / "out")}) == 3
    write_run(tmp_path / "runs/other data", data_fingerprint="def")
    with pytest.raises(UserError, match="would both be exported"):
        export_tsml(tmp_path / "runs", tmp_path / "out")


def test_names_stay_one_folder_and_one_cell(tmp_path):
    write_run(tmp_path / "runs", dataset="../a,b", model="..")
    (path,) = export_tsml(tmp_path / "runs", tmp_path / "out")
    assert path.parent.resolve() == tmp_path.resolve() / "out/_./Predictions/_._a_b"


@pytest.mark.parametrize("predictions", ["", PREDICTIONS[:-30], PREDICTIONS[:-12]])
def test_damaged_predictions_export_nothing(tmp_path, predictions):
    write_run(tmp_path / "runs/a")
    write_run(tmp_path / "runs/b", predictions, dataset="Coffee")
    with pytest.raises(UserError, match=r"predictions\.csv cannot be read"):
        export_tsml(tmp_path / "runs", tmp_path / "out")
    assert not (tmp_path / "out").exists()
