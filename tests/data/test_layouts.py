"""Tables in the layouts that people bring give the right series, or a refusal."""

import gzip
import subprocess
import zipfile
from shutil import which

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from mcnn import load_dataset, read_series
from mcnn.data import limits
from mcnn.data.datasets import is_archive_copy
from mcnn.data.files import source
from mcnn.data.keys import Keys, Purpose
from mcnn.data.reader import read as read_path
from mcnn.errors import UserError

BARE = {"header": False, "index": False}
NAMED = {"index": False}


def made(n_cases=30, length=12, n_classes=3, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n_cases, length)).cumsum(axis=1), np.arange(n_cases) % n_classes


def label_first(X, y, name="kind"):
    return pd.concat([pd.Series(y, name=name), pd.DataFrame(X)], axis=1)


def label_last(X, y):
    return pd.DataFrame(X).assign(outcome=y)


def worded(table):
    return table.set_axis([f"col_{chr(97 + n)}" for n in range(table.shape[1])], axis=1)


LAYOUTS = {
    "first": lambda X, y: label_first(X, y).to_csv(**BARE),
    "last": lambda X, y: label_last(X, y).to_csv(**BARE),
    "index, first": lambda X, y: label_first(X, y).to_csv(header=False),
    "index, last": lambda X, y: label_last(X, y).to_csv(header=False),
    "pandas": lambda X, y: label_last(X, y).to_csv(),
    "pandas twice": lambda X, y: label_last(X, y).reset_index(names="Unnamed: 0").to_csv(),
    "pandas, no names": lambda X, y: label_first(X, y).T.reset_index(drop=True).T.to_csv(**NAMED),
    "R": lambda X, y: label_first(X, y).add_prefix("V").to_csv(sep=" ", index_label=False),
    "words, first": lambda X, y: worded(label_first(X, y)).to_csv(**NAMED),
    "words, last": lambda X, y: worded(label_last(X, y)).to_csv(**NAMED),
    "European": lambda X, y: label_last(X, y).to_csv(sep=";", decimal=",", **NAMED),
}


@settings(
    max_examples=120,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(
    st.sampled_from(sorted(LAYOUTS)),
    st.tuples(st.integers(10, 60), st.integers(8, 24), st.integers(2, 5), st.integers(0, 99)),
    st.sampled_from([[0, 1, 2, 3, 4], [-1, 1, 7, 12, 400], ["up", "down", "NA", "é", "true"]]),
    st.booleans(),
)
def test_any_layout_gives_the_same_series(write, layout, shape, classes, sort):
    X, codes = made(*shape)
    y = np.array(classes)[np.sort(codes) if sort else codes]
    found_X, found_y = read_series(write(LAYOUTS[layout](X, y)))
    assert_array_equal(found_X, X)
    assert_array_equal(found_y, y)


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y", "%b-%y", "%B %Y", "%m/%Y"])
def test_dated_columns_that_were_sorted_as_text_are_refused(write, form):
    X, y = made(length=30)
    dates = pd.date_range("2020-03-01", periods=30, freq="MS").strftime(form)
    table = pd.DataFrame(X, columns=dates).assign(label=y)
    assert_array_equal(read_series(write(table.to_csv(**NAMED)))[0], X)
    assert_array_equal(read_series(write(table.iloc[:, ::-1].to_csv(**NAMED)))[0], X)
    with pytest.raises(UserError, match="out of order"):
        read_series(write(table.sort_index(axis=1).to_csv(**NAMED)))


def test_a_number_beside_the_labels_name_is_no_value(write):
    X, y = made()
    table = label_last(X, y).assign(name=np.array(["up", "down", "flat"])[y])
    assert_array_equal(read_series(write(table.to_csv(**BARE)))[0], X)


def test_the_awkward_wide_files(shared):
    X, y = read_series(shared / "awkward/wide/clean.csv")
    paths = sorted((shared / "awkward/wide").iterdir())
    assert len(paths) == 16
    for path in paths:
        if path.stem == "series_in_columns":
            with pytest.raises(UserError, match="a series in each column"):
                read_series(path)
            continue
        found_X, found_y = read_series(path)
        interleaved = path.stem == "interleaved_channels"
        assert_array_equal(found_X, X.reshape(30, 4, 3).swapaxes(1, 2) if interleaved else X)
        assert_array_equal(pd.factorize(found_y)[0], y)
    described = read_path(shared / "awkward/wide/months.csv", Keys(), Purpose()).describe()
    assert described == "30 series, 1 channel, 12 points; 3 classes from column 'outcome'"


@pytest.mark.parametrize("n_channels", [1, 3, 20])
@pytest.mark.parametrize("form", ["named", "bare", "shuffled", "stream"])
def test_a_long_table_is_never_read_across(write, form, n_channels):
    values = np.hstack([made(8, 30, seed=seed)[0].reshape(-1, 1) for seed in range(n_channels)])
    rows = np.arange(240)
    table = pd.DataFrame(values).add_prefix("ch").assign(what=rows // 30 % 2)
    if form != "stream":
        table = pd.concat([pd.DataFrame({"rec": rows // 30, "n": rows % 30}), table], axis=1)
    table = table.sample(frac=1, random_state=0) if form == "shuffled" else table
    path = write(table.to_csv(header=form != "bare", index=False))
    if form in ("bare", "stream"):
        with pytest.raises(UserError, match=r"long table|could be the label|data\.window"):
            read_series(path)
    else:
        series = values.reshape(8, 30, -1).swapaxes(1, 2).squeeze()
        assert_array_equal(read_series(path)[0], series)


@pytest.mark.parametrize("n_classes", [2, 5, 40])
@pytest.mark.parametrize("layout", ["first", "last", "pandas"])
def test_one_series_for_each_class(write, layout, n_classes):
    X, y = made(n_classes, 30, n_classes)
    for split in ("TRAIN", "TEST"):
        path = write(LAYOUTS[layout](X, y), f"mine/Mine_{split}.csv")
    dataset = load_dataset(path.parent)
    assert_array_equal(dataset.X_test, X)
    assert_array_equal(dataset.y_train, y)


@pytest.mark.parametrize("classes", [[1, 2], ["up", "down"]])
def test_unequal_rows_that_end_in_their_label(write, classes):
    X, codes = made(6, 9, 2)
    y = np.array(classes)[codes]
    X[np.arange(9) > np.arange(3, 9)[:, None]] = np.nan
    rows = [[*row[~np.isnan(row)], label] for row, label in zip(X, y, strict=True)]
    path = write("\n".join(",".join(map(str, row)) for row in rows))
    for label_column in (None, "last"):
        found_X, found_y = read_series(path, label_column=label_column)
        assert_array_equal(found_X, X)
        assert_array_equal(found_y, y)


@pytest.mark.parametrize("end", ["padded", "padded and whole", "few fractions"])
def test_a_last_point_with_few_values_is_kept(write, end):
    X, y = made(60)
    X[:, -1] = {"few fractions": 0.5 + np.arange(60) % 4}.get(end, np.nan)
    X[:2, -1] = 2 if "whole" in end else 2.5
    found, _ = read_series(write(label_first(X, y).to_csv(na_rep="NaN", **BARE)))
    assert_array_equal(found, X)


def test_a_few_fractions_may_be_the_classes(write):
    X, y = made()
    assert_array_equal(read_series(write(label_first(X, y / 2).to_csv(**BARE), "mine.csv"))[0], X)


def test_whole_values_with_the_label_at_either_end(write):
    X, y = made()
    X = (100 * X).round().astype(int)
    for layout in ("first", "last"):
        assert_array_equal(read_series(write(LAYOUTS[layout](X, y)))[0], X)
    for unlabelled in (X, X / 7):
        with pytest.raises(UserError, match="no column looks like labels"):
            read_series(write(pd.DataFrame(unlabelled).to_csv(**BARE)))


def test_a_subject_beside_unnumbered_names_is_no_point_of_the_series(write):
    X, y = made()
    table = worded(pd.DataFrame(X)).assign(subject=np.arange(30) // 10, label=y)
    assert_array_equal(read_series(write(table.to_csv(**NAMED)))[0], X)


@pytest.mark.parametrize("subjects", [[1, 2, 3], ["Ann", "Bo", "Cy"]])
@pytest.mark.parametrize("classes", [[0, 1, 2], ["up", "down", "flat"]])
def test_two_columns_that_could_be_labels_need_the_setting(write, subjects, classes):
    X, codes = made()
    y = np.array(classes)[codes]
    table = label_first(X, np.repeat(subjects, 10), "site").assign(outcome=y)
    for options, setting in ((NAMED, "Outcome"), (BARE, "last")):
        path = write(table.to_csv(**options))
        with pytest.raises(UserError, match=r"could be the label; set data\.label_column"):
            read_series(path)
        assert_array_equal(read_series(path, label_column=setting)[1], y)
    with pytest.raises(UserError, match="no columns are called 'nope' among site"):
        read_series(write(table.to_csv(**NAMED)), label_column="nope")


def test_the_test_split_is_read_as_the_training_split_was(write):
    X, y = made()
    write(LAYOUTS["index, last"](X, y), "mine/Mine_TRAIN.csv")
    folder = write(LAYOUTS["index, last"](X[:1], y[:1]), "mine/Mine_TEST.csv").parent
    assert_array_equal(load_dataset(folder).X_test, X[:1])

    table = worded(label_first(X, y))
    write(table.to_csv(**NAMED), "mine/Mine_TRAIN.csv")
    write(table.iloc[:, [0, 2, 1, *range(3, 13)]].to_csv(**NAMED), "mine/Mine_TEST.csv")
    assert_array_equal(load_dataset(folder).X_test, X)


@pytest.mark.parametrize("name", ["subject", "patient_id", "age", "store_id", "trial"])
def test_what_is_named_as_something_else_is_the_label_only_if_asked(write, name):
    X, y = made()
    path = write(label_first(X, y, name).to_csv(**NAMED))
    with pytest.raises(UserError, match=rf"data\.label_column={name}"):
        read_series(path)
    assert_array_equal(read_series(path, label_column=name)[1], y)


@pytest.mark.parametrize("header", [False, True])
def test_an_unlabelled_tables_first_column_is_no_label(write, header):
    X, _ = made(60)
    counts = np.random.default_rng(0).poisson(3, X.shape)
    for table in pd.DataFrame(X).reset_index(names="reading"), pd.DataFrame(counts):
        with pytest.raises(UserError, match="no column looks like labels"):
            read_series(write(table.to_csv(header=header, index=False), "mine.csv"))


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "csv.gz"])
def test_other_formats(tmp_path, write, suffix):
    X, y = made()
    X[0, 3] = X[1, -2:] = np.nan
    table = label_last(X.round(6), np.array(["a", "NA", "c"])[y]).rename(columns=str)
    method = {"parquet": table.to_parquet, "xlsx": table.to_excel, "csv.gz": table.to_csv}[suffix]
    for split in ("TRAIN", "TEST"):
        method(tmp_path / f"Mine_{split}.{suffix}")
    dataset = load_dataset(tmp_path)
    assert_array_equal(dataset.X_train, X.round(6))
    assert_array_equal(dataset.y_test, table["outcome"])
    with pytest.raises(UserError, match=r"not an intact|cannot be read"):
        read_series(write("1,2,3\n", f"broken.{suffix}"))


def test_packed_files_are_measured_unpacked(write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    with pytest.raises(UserError, match="larger than the limit"):
        read_series(write(gzip.compress(b"1,0.5,2\n" * 10_000), "big.csv.gz"))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_file_of_many_blocks_reads_the_same(write, monkeypatch, layout):
    X, y = made()
    X[2, 4] = np.nan
    path = write(LAYOUTS[layout](X, y).replace(",,", ", NA ,").replace("  ", " NA "))
    monkeypatch.setattr(source, "BLOCK_SIZE", 3000)
    assert_array_equal(read_series(path)[0], X)


def test_regression_targets_are_numbers(write):
    X, y = read_series(write("@targetLabel true\n@data\n1,2:-0.5\n3,4:2\n"))
    assert_array_equal(y, np.array([-0.5, 2.0]), strict=True)
    X, _ = made()
    assert_array_equal(read_series(write(label_last(X, X[:, 0]).to_csv()))[1], X[:, 0], strict=True)


@pytest.mark.parametrize("locked", [False, True])
def test_data_dir_takes_the_archives_zip_or_the_folder_above_it(write, tmp_path, locked):
    if locked and not which("zip"):
        pytest.skip("needs the zip program to set a password")
    root = "from/UCRArchive_2018"
    for split in ("TRAIN", "TEST"):
        write("1\t0.5\t2\n2\t1.5\t3\n", f"{root}/Yoga/Yoga_{split}.tsv")
        write("1\t9.5\t9\n2\t9.5\t9\n", f"{root}/Adjusted/Yoga/Yoga_{split}.tsv")
    path = tmp_path / "downloads" / "UCRArchive_2018.zip"
    path.parent.mkdir()
    if locked:
        command = ["zip", "-qr", "-P", "someone", path, "UCRArchive_2018"]
        subprocess.run(command, cwd=tmp_path / "from", check=True)
    else:
        with zipfile.ZipFile(path, "w") as archive:
            for file in (tmp_path / root).rglob("*.tsv"):
                archive.write(file, file.relative_to(tmp_path / "from"))
    for data_dir in (path, path.parent, tmp_path / "from"):
        assert load_dataset("Yoga", data_dir=data_dir).X_test.tolist() == [[0.5, 2], [1.5, 3]]
        assert len(load_dataset("Coffee", data_dir=data_dir).X_train) == 28


@pytest.mark.parametrize("change", [None, "label", "series", "level"])
def test_a_copy_of_an_archive_dataset_is_told_from_changed_data(tmp_path, change):
    X_train, y_train, X_test, y_test = load_dataset("GunPoint")
    y_test[0] = 3 - y_test[0] if change == "label" else y_test[0]
    X_train[3] += 0.01 * (change == "series") * np.sin(np.arange(150))
    X_test += change == "level"
    for split, X, y in (("TRAIN", X_train, y_train), ("TEST", X_test, y_test)):
        np.savetxt(tmp_path / f"GunPoint_{split}.txt", np.column_stack([y, X])[::-1], "%.5g")
    assert is_archive_copy(tmp_path, tmp_path, load_dataset(tmp_path)) == (change is None)


@pytest.mark.parametrize(
    ("names", "n_channels"),
    [
        ([f"Q{n % 4 + 1} {2000 + n // 4}" for n in range(12)], 1),
        ([f"day{n // 6}_h{n % 6}" for n in range(12)], 1),
        ([f"{month} {year}" for year in range(2020, 2024) for month in ("May", "Jul", "Sep")], 1),
        ([f"{n // 4:02}:{n % 4 * 15:02}" for n in range(12)], 1),
        ([f"{n - 3}ms" for n in range(12)], 1),
        ([f"{axis}_{n}" for axis in "xy" for n in range(6)], 2),
        ([f"ch{channel}_t{n}" for channel in (1, 2) for n in range(6)], 2),
        ([f"t{n}_ch{channel}" for channel in (1, 2) for n in range(6)], 2),
    ],
)
def test_only_names_that_count_points_make_channels(write, names, n_channels):
    X, y = made()
    table = pd.DataFrame(X, columns=names).assign(outcome=y)
    found, _ = read_series(write(table.to_csv(**NAMED)))
    assert_array_equal(found, X.reshape(30, n_channels, -1).squeeze())
