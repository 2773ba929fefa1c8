"""Folders of recordings, labels files, and formats whose columns have types."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat, wavfile

from mcnn import read_series
from mcnn.data.folders import path_fields
from mcnn.data.keys import Keys, Purpose
from mcnn.data.reader import read
from mcnn.errors import UserError

VALUES = np.random.default_rng(0).standard_normal((6, 2, 40)).round(3)
LABELS = ["run", "sit"] * 3
PATTERN = "{label}/s{subject}_{id}.*"


def table_of(n):
    return pd.DataFrame({"time": np.arange(40) / 20, "ax": VALUES[n, 0], "ay": VALUES[n, 1]})


@pytest.fixture
def folder(tmp_path):
    def save(write=lambda n, path: table_of(n).to_csv(path, index=False), suffix="csv"):
        for n, label in enumerate(LABELS):
            path = tmp_path / "mine" / label / f"s{n // 2}_{n}.{suffix}"
            path.parent.mkdir(parents=True, exist_ok=True)
            write(n, path)
        return tmp_path / "mine"

    return save


WRITERS = {
    "csv": lambda n, path: table_of(n).to_csv(path, index=False),
    "tsv": lambda n, path: table_of(n).iloc[:, :: -1 if n else 1].to_csv(path, sep="\t"),
    "txt": lambda n, path: np.savetxt(path, VALUES[n].T),
    "csv.gz": lambda n, path: table_of(n).to_csv(path, sep=";", decimal=",", index=False),
    "parquet": lambda n, path: table_of(n).set_index("time", drop=False).to_parquet(path),
    "xlsx": lambda n, path: table_of(n).to_excel(path, index=False),
    "npy": lambda n, path: np.save(path, VALUES[n].T),
    "mat": lambda n, path: savemat(path, {"rig": {"data": VALUES[n], "fs": 20}}),
    "npz": lambda n, path: np.savez(path, **{f"X{n}_DE": VALUES[n, 0], f"X{n}_FE": VALUES[n, 1]}),
    "wav": lambda n, path: wavfile.write(path, 20, VALUES[n].T),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_folder_in_any_format(folder, suffix):
    path = folder(WRITERS[suffix], suffix)
    X, y, groups = read_series(path, path_pattern=PATTERN, return_groups=True)
    assert_array_equal(X, VALUES)
    assert (y.tolist(), "".join(groups)) == (LABELS, "001122")


def test_a_zip_and_a_glob_are_the_folder_and_other_files_are_counted(folder, tmp_path):
    path = folder()
    (path / "notes.txt").write_text("by hand")
    (path / "run" / "._s0_0.csv").write_bytes(b"\0")
    packed = shutil.make_archive(tmp_path / "download", "zip", tmp_path, "mine")
    for source in path, packed, path / "*" / "*.csv":
        assert_array_equal(read_series(source, path_pattern=PATTERN)[0], VALUES)
    assert read_series(path / "run" / "*.csv", path_pattern=PATTERN)[1].tolist() == ["run"] * 3
    [left_out] = read(path, Keys(path_pattern=PATTERN), Purpose()).left_out
    assert left_out == "1 file that data.path_pattern does not fit (notes.txt)"


def test_files_whose_ids_start_afresh_for_each_label_stay_apart(folder):
    X, _ = read_series(folder(), path_pattern="{label}/s{id}_*")
    assert_array_equal(X, VALUES)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.replace("0.5,", "0.5,oops"), "line 12: column 'ax' holds 'oops"),
        (lambda text: text[: text.rindex(",")], "line 41: it has too few cells"),
        (lambda text: text.replace("ay", "az"), "no values in 'ay'"),
        (lambda text: text.partition("\n")[2], "no header"),
        (lambda text: "", "empty"),
    ],
)
def test_a_bad_file_among_many_is_named(folder, change, cause):
    bad = folder() / "sit" / "s1_3.csv"
    bad.write_text(change(bad.read_text()))
    with pytest.raises(UserError, match=rf"s1_3\.csv.*{cause}"):
        read_series(bad.parents[1], path_pattern=PATTERN)


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("all/walk_fast_1.csv", ("walk_fast", "1")),
        ("walk_2024_01.csv", ("walk", "2024_01")),
        ("a (1)_b.CSV", ("a (1)", "b")),
    ],
)
def test_fields_part_where_words_end(path, fields):
    [found] = path_fields("{label}_{id}.csv", [path]).values()
    assert (found["label"], found["id"]) == fields
    with pytest.raises(UserError, match="in two ways"):
        path_fields("{label}_{id}.csv", ["walk_fast_ann.csv"])


@pytest.mark.parametrize("top", ["", "download/"])
@pytest.mark.parametrize("rest", ["1.csv", "1/Raw Data.csv"])
def test_a_star_spans_folders(top, rest):
    found = path_fields("{label}/*", [f"{top}{label}/{rest}" for label in ("run", "sit")])
    assert [fields["label"] for fields in found.values()] == ["run", "sit"]


def test_sensors_at_other_rates_are_joined_on_one_clock(tmp_path):
    for n in range(2):
        for sensor, step in ("acc", 1), ("gyro", 4):
            times = np.arange(0, 41, step)
            table = pd.DataFrame(
                {"time": times, "x": (times - 20) ** 2 if step == 1 else times * (n + 2)}
            )
            table.to_csv(tmp_path / f"{sensor}_{'ab'[n]}.csv", index=False)
    options = {"path_pattern": "{sensor}_{label}.csv", "channels": ["gyro", "acc"]}
    X, _ = read_series(tmp_path, **options)
    assert_allclose(X[1], [np.arange(41) * 3, (np.arange(41) - 20) ** 2])
    (tmp_path / "gyro_b.csv").unlink()
    with pytest.raises(UserError, match=r"acc_b\.csv.*nothing for the sensor 'gyro'"):
        read_series(tmp_path, **options)


START = pd.Timestamp("2026-03-02 12:00")
CLOCKS = {
    "no clock": (None, {"rate": 20}, lambda s: s),
    "seconds": (lambda s: s, {}, lambda s: s),
    "own milliseconds": (lambda s: 5000 + 1000 * s, {}, lambda s: 5000 + 1000 * s),
    "milliseconds, and seconds": (lambda s: 1000 * s, {"rate": 20}, lambda s: s),
    "rows, and seconds": (lambda s: (20 * s).round(), {"rate": 20}, lambda s: s),
    "own rows": (lambda s: (20 * s).round(), {"rate": 20}, lambda s: (20 * s).round()),
    "since 1970, and seconds": (lambda s: 1.77e9 + s, {}, lambda s: s),
    "dates, and seconds": (lambda s: START + pd.to_timedelta(s, "s"), {}, lambda s: s),
    "dates": (
        lambda s: START + pd.to_timedelta(s, "s"),
        {},
        lambda s: (START + pd.to_timedelta(s, "s")).strftime("%d/%m/%Y %H:%M:%S.%f"),
    ),
}


def save_with_intervals(folder, clock, written, rows=((4, 14), (14, 30)), ids=("1", "2")):
    for n in range(2):
        table = table_of(n).drop(columns="time")
        table = table.assign(time=clock(np.arange(40) / 20)) if clock else table
        table.to_csv(folder / f"rec0{n + 1}.csv", index=False)
    start, end = (written(np.tile(part, 2) / 20) for part in zip(*rows, strict=True))
    labels = {"id": np.repeat(ids, 2), "start": start, "end": end, "label": ["up", "down"] * 2}
    pd.DataFrame(labels).to_csv(folder / "labels.csv", index=False)
    return {"path_pattern": "rec{id}.csv", "labels_file": "labels.csv"}


@settings(
    max_examples=30,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.sampled_from(sorted(CLOCKS)), st.integers(0, 10), st.integers(13, 25), st.integers(28, 40)
)
def test_each_interval_is_a_series_and_its_end_is_exclusive(tmp_path, kind, a, b, c):
    clock, options, written = CLOCKS[kind]
    keys = save_with_intervals(tmp_path, clock, written, ((a, b), (b, c)))
    X, y = read_series(tmp_path, **keys, **options)
    assert y.tolist() == ["up", "down"] * 2
    assert [s[0, ~np.isnan(s[0])].tolist() for s in X] == [
        VALUES[n, 0, part].tolist() for n in range(2) for part in (slice(a, b), slice(b, c))
    ]


@pytest.mark.parametrize(
    ("clock", "options", "cause"),
    [
        (None, {}, r"needs data\.rate"),
        (lambda s: (20 * s).round(), {"rows": ((4, 70), (70, 150))}, r"neither .* data\.rate"),
        (lambda s: 1000 * s, {}, r"neither .* data\.rate"),
        (lambda s: s, {"rows": ((4, 15), (14, 30))}, "line 3: it overlaps the interval on line 2"),
        (lambda s: s, {"rows": ((4, 14), (50, 60))}, "line 3: the interval lies outside"),
        (lambda s: s, {"rows": ((4, 14), (30, 14))}, "line 3: it ends before"),
        (lambda s: s, {"ids": ("a", "b")}, "no recording has its id"),
    ],
)
def test_labels_that_do_not_fit_are_refused(tmp_path, clock, options, cause):
    with pytest.raises(UserError, match=cause):
        read_series(tmp_path, **save_with_intervals(tmp_path, clock, lambda s: s, **options))


def test_a_label_and_a_subject_for_each_file(folder):
    path = folder()
    files = [f"s{n // 2}_{n}.csv" for n in range(6)]
    table = pd.DataFrame({"file": files, "move": LABELS, "patient": list("aabbcc")})
    table.to_csv(path / "key.csv", index=False)
    X, y, groups = read_series(path, labels_file="key.csv", label_column="move", return_groups=True)
    assert_array_equal(X, VALUES[[0, 2, 4, 1, 3, 5]])
    assert (y.tolist(), "".join(groups)) == (sorted(LABELS), "abcabc")


def test_numbered_columns_must_not_shift_in_new_files(tmp_path):
    table = np.c_[np.arange(40) // 20, VALUES[0].T, VALUES[1].T]
    np.savetxt(path := tmp_path / "mine.txt", table)
    keys = Keys(layout="long", label_column="1", channels=[2, 3], window=10)
    trained = read(path, keys, Purpose()).schema
    np.savetxt(path, table[:, 1:])
    with pytest.raises(UserError, match="needs all 5 columns"):
        read(path, Keys(), Purpose("auto", trained=trained))


def test_windows_keep_clear_of_unlabelled_rows_which_are_counted():
    table = table_of(0).assign(label=[0] * 3 + [1] * 12 + [None] * 5 + [2] * 20)
    reading = read(table, Keys(window=10, ignore_labels=[0]), Purpose())
    assert_array_equal(reading.X[:, 0], [VALUES[0, 0, n : n + 10] for n in (3, 20, 30)])
    assert [part.split()[0] for part in reading.left_out] == ["8", "2"]
    new = read(table, Keys(), Purpose("auto", trained=reading.schema))
    assert (len(new.X), new.is_labelled.tolist()) == (4, [True, False, True, True])
    with pytest.raises(UserError, match="longer than every recording"):
        read(table, Keys(window=50), Purpose())


@pytest.mark.parametrize("names", [None, ["instances", "timepoints"]])
def test_a_frame_of_cases_and_times(names):
    index = pd.MultiIndex.from_product([range(6), range(40)], names=names)
    frame = pd.DataFrame(VALUES.swapaxes(1, 2).reshape(-1, 2), index, ["var_0", "var_1"])
    assert_array_equal(read_series(frame.sample(frac=1, random_state=0), labels=False)[0], VALUES)
    assert read_series(frame.assign(label=np.repeat(LABELS, 40)))[1].tolist() == LABELS


def test_a_wide_table_with_a_row_for_each_channel():
    table = pd.DataFrame(VALUES.reshape(12, 40)).add_prefix("t")
    table = table.assign(id=np.arange(12) // 2, axis=["x", "y"] * 6, label=np.repeat(LABELS, 2))
    assert_array_equal(
        read_series(table.sort_values("axis", ascending=False, kind="stable"))[0], VALUES
    )
    with pytest.raises(UserError, match=r"data\.channel_column=axis or data\.channel_column=none"):
        read_series(table.drop(columns="id"))
    assert_array_equal(read_series(table.drop(columns="id"), channel_column="axis")[0], VALUES)


def test_matlabs_series_may_lie_along_the_last_axis(tmp_path):
    savemat(tmp_path / "mine.mat", {"data": VALUES.T, "labels": np.array(LABELS, object)})
    X, y = read_series(tmp_path / "mine.mat")
    assert_array_equal(X, VALUES)
    assert y.tolist() == LABELS


def test_sound_has_one_scale_at_any_number_of_bits(tmp_path):
    wave = np.sin(np.arange(400) / 5) / 2
    for name, samples in ("a", (wave * 2**15).astype("i2")), ("b", (128 + wave * 128).astype("u1")):
        wavfile.write(tmp_path / f"{name}.wav", 8000, samples)
    assert_allclose(read_series(tmp_path, path_pattern="{label}.wav")[0], [wave] * 2, atol=0.01)
    (tmp_path / "b.wav").write_bytes((tmp_path / "b.wav").read_bytes()[:-100])
    with pytest.raises(UserError, match=r"b\.wav: not an intact"):
        read_series(tmp_path, path_pattern="{label}.wav")


@pytest.mark.parametrize(
    ("cell", "cause"), [("#DIV/0!", "the error #DIV/0!"), ("#REF!", "#REF!"), ("=1+1", "no stored")]
)
def test_a_workbooks_faults_are_not_missing_values(tmp_path, cell, cause):
    table = table_of(0).assign(label="a").astype(object)
    table.loc[5, "ax"] = cell
    table.to_excel(tmp_path / "mine.xlsx", index=False)
    with pytest.raises(UserError, match=f"row 7: cell B7 .*{cause}"):
        read_series(tmp_path / "mine.xlsx")


@pytest.mark.parametrize(
    ("name", "keys", "shape", "n_groups"),
    [
        (
            "daphnet",
            {"path_pattern": "{subject}R{id}.txt", "label_column": "N", "ignore_labels": [0]},
            (1607, 9, 128),
            5,
        ),
        (
            "hapt",
            {
                "path_pattern": "{sensor}_exp{id}_user{subject}.txt",
                "labels_file": "labels.csv",
                "rate": 50,
            },
            (1845, 6, 128),
            10,
        ),
        ("watch", {"path_pattern": "{label}/subject{subject}_{id}.csv"}, (1149, 6, 200), 10),
        (
            "skab",
            {"label_column": "anomaly", "channels": ["Current", "Pressure"]},
            (1301, 2, 30),
            34,
        ),
    ],
)
def test_real_recordings(shared, name, keys, shape, n_groups):
    path = shared / "recordings" / f"{name}.zip"
    X, _, groups = read_series(path, **keys, window=shape[2], return_groups=True)
    assert (X.shape, len(set(groups))) == (shape, n_groups)
