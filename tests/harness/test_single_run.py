import csv
import gzip
import json
import sys
from pathlib import Path

import pytest

from mcnn.records.reading import read_records


def predictions(out="outputs"):
    with next(Path(out).rglob("predictions.csv")).open(newline="") as file:
        return list(csv.DictReader(file))


def test_record_agrees_with_its_predictions(run, results):
    done = run("dataset=gunpoint", "seed=3")
    [result] = results()
    rows = predictions()
    assert done.status == 0
    assert (result["dataset"], result["model"], result["seed"]) == ("GunPoint", "centroid", 3)
    assert result["n_test"] == len(rows) == 150
    assert list(rows[0]) == ["true", "predicted", "p_1", "p_2"]
    assert result["test_error"] == sum(row["true"] != row["predicted"] for row in rows) / 150
    assert all(row[f"p_{row['predicted']}"] == "1" for row in rows)
    assert result["config"]["model"]["cell_seconds"] == 0  # a default that no file names
    assert f"{result['test_error']:.4f} (the paper's MCNN: 0.000)" in done.out
    [record] = read_records(Path("outputs"))
    files = {path.name for path in record.path.parent.glob("[!.]*")}
    assert files == {
        "result.json", "predictions.csv", "cv_results.csv", "curves.json", "model.safetensors",
        "mistakes.npz",
    }  # fmt: skip


def test_finished_run_is_reused_unless_asked(run, journal):
    run()
    assert "earlier run" in run("dataset=coffee", "verbose=false", "device=cpu").out
    assert len(journal("fit")) == 1
    run("rerun=true")
    assert len(journal("fit")) == 2


@pytest.mark.parametrize("change", ["seed=1", "resample=1", "search=full", "model.fault=other"])
def test_changed_config_makes_a_new_record(run, results, change):
    run()
    run(change)
    assert len(results()) == 2


def test_changed_recipe_or_data_makes_a_new_record(run, results, own_data, monkeypatch):
    dataset = f"dataset={own_data('mine', ['a', 'b'], ['a', 'b'])}"
    run(dataset)
    monkeypatch.setattr(sys.modules["own_models"].CentroidSearch, "recipe_version", 2)
    run(dataset)
    own_data("mine", ["a", "b"], ["b", "a"])
    run(dataset)
    assert len(results()) == 3


def test_damaged_record_is_made_again(run, results):
    run()
    next(Path("outputs").rglob("result.json")).write_text("{")
    assert run().status == 0
    assert len(results()) == 1


def test_interrupted_search_goes_on_from_its_cells(run, results, journal, monkeypatch):
    monkeypatch.setenv("OWN_STOP_AT", "0.2")
    assert run().status == 130
    assert results() == []
    cache = next(Path("outputs").rglob("search_cache.json"))
    cache.write_text(json.dumps(json.loads(cache.read_text()) | {"seconds": 1000}))
    monkeypatch.delenv("OWN_STOP_AT")
    assert run().status == 0
    assert journal("cell") == ["cell 0.05", "cell 0.1", "cell 0.2"]
    assert results()[0]["fit_seconds"] >= 1000
    assert not cache.exists()


def test_class_seen_only_in_the_test_split_counts_as_errors(run, results, own_data):
    run(f"dataset={own_data('mine', ['a', 'b'], ['a', 'b', 'new', 'new'])}")
    assert results()[0]["test_error"] == 0.5


def test_a_run_says_what_it_read_and_takes_the_label_column(run, results):
    Path("mine").mkdir()
    rows = "".join(f"{n % 5},{n % 2}.5,{n % 3}.25,0.5,{n % 2}\n" for n in range(20))
    for split in ("TRAIN", "TEST"):
        Path(f"mine/Mine_{split}.csv").write_text(f"site,t0,t1,t2,final outcome\n{rows}")
    assert "data.label_column" in run("dataset=mine").err
    for sweep in ((), ("-m",)):
        assert (
            "Mine: 20 series, 1 channel, 3 points; 2 classes from column 'final outcome'; "
            "left out column 'site'"
        ) in run("dataset=mine", "data.label_column=final outcome", *sweep).out
    assert results()[0]["test_error"] == 0


def test_labels_never_become_formulas(run, own_data):
    run(f"dataset={own_data('mine', ['=1+1', 'b'], ['=1+1', 'b'])}")
    assert [row["predicted"] for row in predictions()] == ["'=1+1", "b"]


@pytest.mark.parametrize("name", ["données (v2), 50%", "a${b}'c\\", "007"])
def test_paths_stay_text(run, results, own_data, name):
    folder = own_data(name, ["a", "b"], ["a", "b"])
    assert run(f"dataset={name}", f"out={name}/runs", "-m").status == 0
    assert [result["dataset"] for result in results(folder / "runs")] == ["Mine"]


def test_seed_reaches_inside_a_pipeline_and_stays_out_of_its_settings(run, results):
    for out, seed in (("a", 0), ("b", 0), ("c", 1)):
        run("model=pipeline", "dataset=GunPoint", f"out={out}", f"seed={seed}")
    assert predictions("a") == predictions("b") != predictions("c")
    assert results("a")[0]["settings"] == results("c")[0]["settings"]


def test_search_does_not_split_a_model_that_has_none(run, results):
    assert run("model=ridge", "search=full,none").status == 0
    assert len(results()) == 1


def test_aeon_classifier(run, results):
    pytest.importorskip("aeon")
    assert run("model=aeon_dummy").status == 0
    assert results()[0]["test_error"] == pytest.approx(13 / 28)


def test_missing_extra_says_what_to_install(run, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("aeon.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "aeon", None)
    assert 'pip install ".[baselines]"' in run("model=aeon_dummy").err


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ("dataset=Cofee", "Coffee"),
        ("dataset=Yoga", "data.dir"),
        ("dataset=", "dataset"),
        ("model=nope", "unknown model 'nope'"),
        ("model.cell_second=1", "cell_seconds"),
        ("model.random_state=1", "seed="),
        ("model._target_=no.such.Class", "no.such.Class"),
        ("model._target_=collections.Counter", "not an estimator"),
        ("model.fault=raise286", "the solver diverged"),
        ("search=fast", "halving, full, none"),
        ("seed=abc", "seed"),
        ("seed=-1", "seed"),
        ("sede=1", "unknown key 'sede'"),
        ("Coffee", "key=value"),
        ("tracking=wandb", "mlflow, none"),
        ("tracking=mlflow,none", "one value"),
        ("out=journal/runs", "journal"),
    ],
)
def test_mistake_gives_one_line(run, journal, mistake, cause):
    done = run(mistake)
    assert done.status == 1
    [line] = done.err.splitlines()
    assert cause in line


def test_archive_keeps_the_result_and_drops_weights_and_paths(
    run, cli, results, own_data, tmp_path
):
    run(f"dataset={own_data('mine', ['a', 'b'], ['a', 'new'])}", f"out={tmp_path}/outputs")
    assert cli("archive", "outputs", "--out", "public").status == 0
    [record] = read_records(Path("public"))
    files = {path.name: path.read_bytes() for path in record.path.parent.iterdir()}
    assert set(files) == {"result.json", "cv_results.csv", "labels.csv.gz"}
    assert gzip.decompress(files["labels.csv.gz"]) == b"true,predicted\na,a\nnew,b\n"
    assert str(tmp_path).encode() not in files["result.json"]
    assert record.content | {"config": 0} == results()[0] | {"config": 0}
    assert cli("archive", "outputs", "--out", "outputs").status == 1


def test_packs_grow_and_hold_all_that_folders_do(run, cli, query):
    def files(folder):
        return {
            p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()
        }

    for dataset in ("Coffee", "Beef", "Coffee"):
        run(f"dataset={dataset}", f"out={dataset}")
        cli("archive", dataset, "--out", "folders")
        assert cli("archive", dataset, "--out", "packs", "--pack").status == 0
    [pack] = Path("packs").iterdir()
    assert cli("archive", "packs", "--out", "unpacked").status == 0
    assert files("unpacked") == files("folders")
    for runs in ("packs", "folders"):
        assert cli("report", runs, "--dataset", "Beef", "--out", f"on_{runs}").status == 0
    assert files("on_packs") == files("on_folders")
    assert cli("log", "packs", "--store", "store").status == 0
    assert query("select count(*) from metrics where key = 'test_error'", "store") == [(2,)]

    pack.write_bytes(damaged := pack.read_bytes()[:-20])
    done = cli("archive", "Beef", "--out", "packs", "--pack")
    assert "is not a usable pack" in done.err
    assert pack.read_bytes() == damaged


@pytest.mark.parametrize("sweep", [(), ("-m", "hydra/launcher=joblib")])
def test_a_users_model_file_wins_over_ours_of_its_name(run, results, sweep):
    Path("mine/model").mkdir(parents=True)
    Path("mine/config.yaml").write_text("of_another_project: true\n")
    target = "sklearn.ensemble.RandomForestClassifier"
    Path("mine/model/forest.yaml").write_text(f"_target_: {target}\nn_estimators: 3\n")
    run(*sweep, "dataset=Coffee", "model=forest", "--config-dir", "mine")
    [result] = results()
    assert (result["settings"]["target"], result["changes"]) == (target, {})
