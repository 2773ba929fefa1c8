"""A record's files are checked by all that read them, and no output replaces one, or an input."""

import gzip
import io
import json
import shutil
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from mcnn.errors import UserError
from mcnn.harness.tracking import process
from mcnn.records.overwriting import check_output
from mcnn.records.reading import finished_record

STORED = Path(__file__).parents[1] / "stored"


def record_folder(out="outputs"):
    return next(Path(out).rglob("result.json")).parent


def cut_short(path, n_bytes=4):
    path.write_bytes(path.read_bytes()[:-n_bytes])


def flip_first_label(text):
    header, row, *rest = text.split("\n")
    true, predicted, *others = row.split(",")
    other = next(name for name in {line[:1] for line in rest if line} if name != predicted)
    return "\n".join([header, ",".join([true, other, *others]), *rest])


@pytest.mark.parametrize("has_checksum", [True, False])
def test_changed_predictions_are_never_passed_on(run, cli, has_checksum):
    run()
    folder = record_folder()
    path = folder / "predictions.csv"
    path.write_text(flip_first_label(path.read_text()))
    if not has_checksum:
        result = json.loads((folder / "result.json").read_text())
        del result["predictions_checksum"]
        (folder / "result.json").write_text(json.dumps(result))
    for command in ["report"], ["archive"], ["archive", "--pack"], ["export"]:
        assert f"{path} cannot be read" in cli(*command, "outputs", "--out", "out").err
        assert not Path("out").exists()
    assert finished_record(folder) is None


def test_changed_archived_labels_and_search_results_are_refused(run, cli):
    run()
    cli("archive", "outputs", "--out", "public")
    path = record_folder("public") / "labels.csv.gz"
    path.write_bytes(
        gzip.compress(flip_first_label(gzip.decompress(path.read_bytes()).decode()).encode())
    )
    assert "labels.csv.gz cannot be read" in cli("archive", "public", "--out", "again").err
    path = record_folder() / "cv_results.csv"
    path.write_text(path.read_text().replace("0.01", "0.02"))
    assert "cv_results.csv cannot be read" in cli("archive", "outputs", "--out", "again").err


def test_mlflow_gets_only_the_whole_records(monkeypatch):
    folders = [shutil.copytree(STORED / "format_3" / "record", name) for name in "abcd"]
    for folder, name in zip(folders, ["model.safetensors"] * 2 + ["predictions.csv"], strict=False):
        cut_short(Path(folder, name), 100)
    lines = "".join(f"{json.dumps(['record', folder, False])}\n" for folder in folders)
    monkeypatch.setattr(sys, "stdin", io.StringIO(lines))
    monkeypatch.setattr(process, "Store", Mock())  # MLflow takes seconds to import.
    monkeypatch.setitem(sys.modules, "mcnn.harness.tracking.runs", runs := Mock())
    assert "predictions.csv cannot be read" in str(process.serve(Path("store"), "mcnn"))
    assert [
        call.args[0].path.parent.name for call in runs.RunLogger().log_record.call_args_list
    ] == ["d"]


@pytest.mark.parametrize("damage", [Path.unlink, cut_short])
def test_a_run_without_its_whole_model_is_made_again(run, journal, damage):
    run()
    path = record_folder() / "model.safetensors"
    whole = path.read_bytes()
    damage(path)
    run()
    run()
    assert (len(journal("fit")), path.read_bytes()) == (2, whole)


@pytest.mark.parametrize("stored", sorted(STORED.glob("format_*")), ids=lambda path: path.name)
def test_an_earlier_records_model_is_checked_by_its_own_header(stored):
    folder = shutil.copytree(stored / "record", Path("record"))
    assert finished_record(folder, saves_model=True)
    cut_short(folder / "model.safetensors")
    assert not finished_record(folder)
    (folder / "model.safetensors").unlink()
    assert not finished_record(folder, saves_model=True)
    assert finished_record(folder, saves_model=False)
    result = json.loads((folder / "result.json").read_text()) | {"model_not_saved": "no room"}
    (folder / "result.json").write_text(json.dumps(result))
    assert finished_record(folder, saves_model=True)


def test_predict_keeps_off_the_record_but_may_write_beside_it(cli):
    folder = shutil.copytree(STORED / "format_3" / "record", Path("record"))
    np.savetxt("new.csv", np.sin(np.arange(300)).reshape(2, 150), delimiter=",")
    Path("linked").symlink_to(folder)
    Path("soft").symlink_to(folder / "predictions.csv")
    Path("hard").hardlink_to(folder / "model.safetensors")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for out in *before, "linked/result.json", "soft", "hard", "record/../new.csv":
        assert "would overwrite" in cli("predict", folder, "new.csv", "--out", out).err
    assert before == {path: path.read_bytes() for path in folder.iterdir()}
    for _ in range(2):
        assert not cli("predict", folder, "new.csv", "--no-labels", "--out", "record/my.csv").status


@pytest.mark.parametrize("source", ["data", "data/*/*.csv", "**/a.csv", "d*"])
def test_a_file_that_a_folder_or_a_glob_holds_is_an_input(source):
    Path("data/ann").mkdir(parents=True)
    for name in "data/ann/a.csv", "elsewhere.csv":
        Path(name).touch()
    with pytest.raises(UserError, match="overwrite an input"):
        check_output(Path("data/ann/a.csv"), [Path(source)])
    for out in "data/ann/new.csv", "elsewhere.csv":
        check_output(Path(out), [Path(source)])


def test_an_archive_never_replaces_an_original(run, cli):
    run()
    shutil.copytree("outputs", "copy")
    before = (record_folder() / "result.json").read_bytes()
    assert "would overwrite the run record" in cli("archive", "copy", "--out", "outputs").err
    assert (record_folder() / "result.json").read_bytes() == before
