import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mcnn.data import limits
from mcnn.data.archive.catalogue import resolve_entry
from mcnn.data.archive.resampling import resampled_rows
from mcnn.data.datasets import Dataset, dataset_name, load_dataset
from mcnn.data.splits.trials import fingerprint
from mcnn.errors import UserError

ROWS = "1,0.5,0.25\n2,1.5,0.75\n1,2.5,0.5\n2,3.5,0.25\n"


@pytest.fixture
def folder(write):
    def write_splits(train=ROWS, test=ROWS, prefix="mine/Mine"):
        write(train, f"{prefix}_TRAIN.csv")
        return write(test, f"{prefix}_TEST.csv").parent

    return write_splits


@pytest.mark.parametrize(
    "name", ["Adiac", "Beef", "Coffee", "GunPoint", "ItalyPowerDemand", "Lightning7"]
)
def test_bundled_datasets_load_offline(name):
    X_train, y_train, X_test, y_test = load_dataset(name.lower())
    entry = resolve_entry(name)
    assert X_train.shape == (entry.n_train, entry.length)
    assert X_test.shape == (entry.n_test, entry.length)
    assert len(set(y_train)) == len(set(y_test)) == entry.n_classes


def test_data_dir_comes_first_in_any_spelling(folder, monkeypatch):
    data_dir = folder(prefix="archive/Gun_Point/Gun_Point").parent
    assert len(load_dataset("GunPoint", data_dir=data_dir).X_train) == 4
    monkeypatch.setenv("MCNN_DATA_DIR", str(data_dir))
    assert len(load_dataset("GunPoint").X_train) == 4
    assert len(load_dataset("Coffee").X_train) == 28


def test_a_name_wins_over_a_folder_in_the_working_directory(folder, monkeypatch):
    monkeypatch.chdir(folder(prefix="Coffee/Coffee").parent)
    assert len(load_dataset("Coffee").X_train) == 28
    assert len(load_dataset("./Coffee").X_train) == 4


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("Yoga", {}, "downloads are off.*MCNN_DATA_DIR.*Yoga.zip"),
        ("Coffee", {"data_dir": "no/such/place"}, "data.dir.*No such file"),
        ("no/such/place", {}, "no such folder or zip"),
        ("Cofee", {}, "did you mean Coffee"),
        ("Coffee", {"resample": -1}, "resample must be"),
        (__file__, {}, "has no test split"),
    ],
)
def test_mistakes(name, options, message):
    with pytest.raises(UserError, match=message):
        load_dataset(name, **options)


def test_a_zip_is_its_folder(folder, write, tmp_path):
    path = folder(prefix="packed/inner/Mine")
    write(b"\0\5", "packed/__MACOSX/inner/._Mine_TRAIN.csv")
    archive = shutil.make_archive(tmp_path / "download", "zip", path.parent)
    assert dataset_name(archive) == dataset_name(path) == "Mine"
    assert fingerprint(load_dataset(archive)) == fingerprint(load_dataset(path))


def test_a_zip_is_measured_unpacked(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("Big_TRAIN.csv", ROWS * 1000)
        archive.writestr("Big_TEST.csv", ROWS)
    monkeypatch.setattr(limits, "MAX_BYTES", 10 * (tmp_path / "big.zip").stat().st_size)
    with pytest.raises(UserError, match=r"Big_TRAIN\.csv: larger than the limit"):
        load_dataset(tmp_path / "big.zip")


def test_a_folder_needs_exactly_one_pair(folder):
    folder(prefix="both/A")
    path = folder(prefix="both/B")
    with pytest.raises(UserError, match="holds 2 datasets"):
        load_dataset(path)
    for name in "AB":
        (path / f"{name}_TEST.csv").unlink()
    with pytest.raises(UserError, match=r"A_TRAIN\.csv has no partner"):
        load_dataset(path)


def test_splits_share_one_length_and_label_type(folder):
    dataset = load_dataset(folder(test="1.0,1,2,4\n2.0,3,1,2\nnew,2,3,1\n"))
    assert dataset.y_train.tolist() == ["1", "2", "1", "2"]
    assert dataset.y_test.tolist() == ["1", "2", "new"]
    assert_array_equal(dataset.X_train[0], [0.5, 0.25, np.nan])


@pytest.mark.parametrize(
    ("train", "test", "message"),
    [
        ("1,0.5,2\n1,3,1\n", ROWS, "only one class"),
        ("0.1,5,1\n0.2,3,2\n", "0.3,4,1\n", "no column looks like labels"),
        (ROWS, "a,1,2\nb,2,1\n", "no label is shared"),
        (ROWS, "@classLabel true\n@data\n1,2:3,4:1", "number of channels"),
    ],
)
def test_unusable_splits(folder, train, test, message):
    with pytest.raises(UserError, match=message):
        load_dataset(folder(train, test))


def test_fingerprint_follows_content_not_format(folder):
    original = fingerprint(load_dataset(folder()))
    assert fingerprint(load_dataset(folder(ROWS.replace(",", ";")))) == original
    assert fingerprint(load_dataset(folder(test=ROWS.replace("3.5", "3.6")))) != original
    assert fingerprint(load_dataset(folder(test=ROWS.replace("1,", "2,", 1)))) != original


def test_resample_deals_the_series_as_tsml_eval_does():
    X, y = np.arange(10.0)[:, None], np.array([1, 2, 10, 1, 2, 10, 10, 10, 2, 1])
    train, test = resampled_rows(y, 6, 3, None)
    resampled = Dataset(X[train], y[train], X[test], y[test])
    # From tsml-eval 0.6.0's stratified_resample_data_indices, on these labels as text.
    assert resampled.X_train.ravel().tolist() == [3, 0, 7, 6, 8, 4]
    assert resampled.X_test.ravel().tolist() == [9, 2, 5, 1]


def test_resample_keeps_class_counts():
    original, resampled = load_dataset("Lightning7"), load_dataset("Lightning7", resample=1)
    assert sorted(resampled.y_train) == sorted(original.y_train)
    assert sorted(map(bytes, resampled.X_train)) != sorted(map(bytes, original.X_train))


def test_loading_imports_nothing_heavy():
    code = "import sys, mcnn; mcnn.load_dataset('Coffee'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "sklearn", "scipy", "requests"} & set(modules)
