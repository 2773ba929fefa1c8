"""Tables with a row for each time point, as people save them."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcnn import read_series
from mcnn.data.files import source
from mcnn.data.keys import Keys, Purpose
from mcnn.data.reader import read as read_path
from mcnn.data.splits.dealing import even_folds
from mcnn.data.splits.trials import cross_validation
from mcnn.data.time import grid as grids
from mcnn.errors import UserError

quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)
VALUES = np.random.default_rng(0).standard_normal((12, 2, 30)).round(3)
LABELS = ["run", "walk"] * 6


def recordings():
    return pd.DataFrame(
        {
            "id": np.repeat([f"r{n}" for n in range(12)], 30),
            "time": np.tile(20 * np.arange(30), 12),
            "ax": VALUES[:, 0].ravel(),
            "ay": VALUES[:, 1].ravel(),
            "label": np.repeat(LABELS, 30),
            "subject": np.repeat(["ann", "bo", "cy"], 120),
        }
    )


@pytest.fixture
def read(tmp_path):
    def call(table, keys=None, trained=None, name="mine.csv", **options):
        path = tmp_path / name
        save = table.to_parquet if name.endswith(".parquet") else table.to_csv
        save(path, **{"index": False} | options)
        return read_path(
            path, keys or Keys(), Purpose("auto" if trained else True, trained=trained)
        )

    return call


def to_grid(values, times, cut_at_gaps):
    ends = np.array([0, len(times)])
    return grids.to_grid([values], np.arange(len(times)), ends, times, None, cut_at_gaps)


def stamps(table, form):
    start = pd.Timestamp("2026-03-01 23:59:55")
    return table.assign(time=(start + pd.to_timedelta(table["time"] / 20, "s")).dt.strftime(form))


CHANGES = {
    "as it is": lambda t: t,
    "shuffled": lambda t: t.sample(frac=1, random_state=0),
    "by time": lambda t: t.sort_values("time"),
    "ISO times": lambda t: stamps(t, "%Y-%m-%dT%H:%M:%S").sample(frac=1, random_state=0),
    "day first": lambda t: stamps(t, "%d/%m/%Y %H:%M:%S"),
    "month first": lambda t: stamps(t, "%m/%d/%Y %H:%M:%S"),
    "day and clock": lambda t: stamps(t, "%H:%M:%S").assign(day=stamps(t, "%Y-%m-%d")["time"]),
    "past midnight": lambda t: stamps(t, "%H:%M:%S"),
    "nanoseconds": lambda t: t.assign(time=t["time"] * 10**6 + 1_770_000_000 * 10**9),
    "one clock": lambda t: t.assign(time=20 * np.arange(len(t))),
    "no clock": lambda t: t.drop(columns="time"),
    "jitter": lambda t: t.assign(time=t["time"] + (np.arange(len(t)) % 7 == 3)),
    "doubled": lambda t: pd.concat([t, t]),
    "trials of each subject": lambda t: t.assign(id=np.repeat([1, 2, 3, 4] * 3, 30)),
    "other words": lambda t: t.rename(columns={"id": "prise", "time": "instant"}),
    "age and sex": lambda t: t.assign(age=t["subject"].map(len) + 30.5, sex=t["subject"] == "bo"),
    "no clock, and notes": lambda t: t.drop(columns="time").assign(note="ok", place="lab"),
    "a row for each channel": lambda t: t.melt(["id", "time", "label", "subject"]),
    "row numbers": lambda t: t.assign(counter=np.arange(len(t))),
    "a jittery second clock": lambda t: t.assign(host=1.7e9 + (t.index + t["ax"] / 9) / 50),
    "a coarse second clock": lambda t: t.assign(host=1.7e9 + t.index // 20),
    "a countdown": lambda t: t.assign(left=999.5 - t.index / 10),
    "units": lambda t: t.assign(ax=t["ax"].astype(str) + " m/s2", ay="$" + t["ay"].astype(str)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_every_layout_gives_the_same_series(read, change):
    reading = read(CHANGES[change](recordings()))
    np.testing.assert_array_equal(reading.X, VALUES)
    assert reading.y.tolist() == LABELS
    assert reading.units["subject"].tolist() == ["ann"] * 4 + ["bo"] * 4 + ["cy"] * 4


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"index": True},
        {"sep": ";", "decimal": ","},
        {"sep": "\t", "lineterminator": "\r\n"},
        {"sep": " "},
        {"quoting": 1, "encoding": "utf-8-sig"},
        {"name": "mine.csv.gz"},
        {"name": "mine.parquet"},
    ],
)
def test_every_format_gives_the_same_series(read, options, is_large, monkeypatch):
    if is_large:
        monkeypatch.setattr(source, "BLOCK_SIZE", 2000)
    table = recordings().assign(id=lambda t: t["id"].str[1:].str.zfill(3))
    reading = read(table.replace({"label": {"run": "NA"}}), **options)
    np.testing.assert_array_equal(reading.X, VALUES)
    assert reading.y.tolist() == ["NA", "walk"] * 6
    assert reading.keys["id"][7] == "007"


@pytest.mark.parametrize("name", ["all_numeric", "recordings", "shuffled_dates"])
def test_the_awkward_files(shared, name):
    X, y, groups = read_series(shared / f"awkward/long/{name}.csv", return_groups=True)
    np.testing.assert_array_equal(X, read_series(shared / "awkward/long/recordings.csv")[0])
    assert (X.shape, len(set(y)), len(set(groups))) == ((24, 2, 22), 2, 6)


def test_gaps_are_interpolated_and_repeats_averaged(read):
    table = recordings().drop(index=[5, 6])
    reading = read(pd.concat([table, table.iloc[[0]].assign(ax=VALUES[0, 0, 0] + 1)]))
    np.testing.assert_allclose(reading.X[0, 0, 4:8], np.linspace(*VALUES[0, 0, [4, 7]], 4))
    assert reading.X[0, 0, 0] == pytest.approx(VALUES[0, 0, 0] + 0.5)
    assert "1 repeated time stamps averaged" in reading.describe()


def test_neither_a_labels_code_nor_an_unnamed_subject_is_a_channel(read):
    stream = recordings().drop(columns=["id", "subject"]).assign(time=np.arange(360))
    stream = stream.assign(code=1 * (stream["label"] == "run"), who=stream["time"] // 120)
    with pytest.raises(UserError, match=r"'who' holds a few values.*data\.channels='\[ax,ay\]'"):
        read(stream, Keys(window=30))
    reading = read(stream, Keys(window=30, group_column="who"))
    np.testing.assert_array_equal(reading.X, VALUES)
    assert reading.units["subject"].tolist() == ["0"] * 4 + ["1"] * 4 + ["2"] * 4


def test_what_only_rises_is_a_channel_if_its_rate_differs(read):
    table = recordings().assign(km=lambda t: t["time"] * t["label"].map(len) + t.index // 30)
    assert read(table).schema.channels == ("ax", "ay", "km")


def calendar(start, step, form):
    return pd.date_range(start, periods=30, freq=step).strftime(form)


CLOCKS = {
    **{
        form: calendar("2025-12-20", "D", form)
        for form in ["%Y%m%d", "%Y.%m.%d", "%d-%b-%y", "%d %B %Y", "%b %d, %Y"]
    },
    **{
        f"monthly {form}": calendar("2019-05-01", "MS", form)
        for form in ["%Y-%m", "%Y%m", "%b %Y", "%b-%y", "%d/%m/%Y", "%m/%d/%Y"]
    },
    **{
        form: calendar("2026-03-01 12:59:40", "2s", form)
        for form in ["%H%M%S", "%Y%m%d%H%M%S", "%I:%M:%S %p", "%F %T UTC", "%F %T,000", "%T:000"]
    },
    **{form: calendar("2026-03-01 09:00", "h", form) for form in ["%Y%m%d%H", "%Y%m%d%H%M"]},
    "quarters": pd.period_range("2019Q3", periods=30, freq="Q").astype(str),
    **{f"packets of {n}": np.arange(30) // n * n * 20 + np.arange(30) % n / 10 for n in (2, 3, 10)},
    "with a unit": [f"{n * 20 - 100} ms" for n in range(30)],
    "numbered": [f"frame-{n}" for n in range(30)],
    **{f"{rate} Hz, rounded": (np.arange(30) / rate).round(2) for rate in (12, 30, 40, 60)},
}


@pytest.mark.parametrize("clock", CLOCKS)
def test_every_clock_orders_and_spaces_the_rows(read, clock):
    table = recordings().assign(time=np.tile(CLOCKS[clock], 12))
    np.testing.assert_array_equal(read(table.sample(frac=1, random_state=0)).X, VALUES)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "clock",
    [
        calendar("2026-03-01 12:00", "30min", "%H:%M"),
        calendar("2026-03-01 12:00", "h", "%H:%M"),
        calendar("2026-03-01 12:00", "30min", "%H%M"),
        calendar("2026-03-01 12:59:50", "s", "%M:%S.0"),
    ],
)
def test_a_clock_without_a_date_goes_round(read, clock, order):
    reading = read(recordings().assign(time=np.tile(clock, 12)).iloc[::order])
    np.testing.assert_array_equal(reading.X, VALUES)


@quick
@given(st.sets(st.integers(1, 28), min_size=1, max_size=2))
def test_lost_rows_are_not_taken_for_rounding(lost):
    times = np.delete(np.arange(30.0), list(lost))
    grid = to_grid(times, times, cut_at_gaps=False)
    np.testing.assert_allclose(grid.place(0), np.arange(30))


def test_new_data_has_its_packed_dates_read_as_training_had(read):
    table = recordings().assign(time=np.tile(CLOCKS["%Y%m%d"], 12))
    schema = read(table).schema
    np.testing.assert_array_equal(read(table, trained=schema).X, VALUES)
    # A model that took them for plain numbers keeps the grid that it learned on.
    earlier = replace(schema, packing=None, step=1)
    assert read(table, trained=earlier).X.shape[2] > 30


@quick
@given(st.integers(2, 20), st.integers(0, 999))
def test_rows_stamped_on_arrival_keep_their_rate_and_a_pause_still_cuts(size, seed):
    rng, rows = np.random.default_rng(seed), np.arange(200 * size)
    arrivals = 20 * size * (np.arange(200) + rng.uniform(0, 0.2, 200) + 50 * (np.arange(200) > 99))
    times = (arrivals[rows // size] + 0.4 * (rows % size)).round()
    grid = to_grid(rows * 1.0, times, cut_at_gaps=True)
    np.testing.assert_array_equal(grid.place(0), rows)
    assert grid.starts.tolist() == [0, 100 * size, 200 * size]
    assert grid.step == pytest.approx(20, rel=0.05)


@quick
@given(st.floats(0.3, 2), st.integers(0, 999))
def test_irregular_sampling_keeps_its_times(spread, seed):
    times = np.random.default_rng(seed).lognormal(0, spread, 300).cumsum()
    grid = to_grid(times, times, cut_at_gaps=False)
    assert grid.notes == [f"gaps and uneven steps interpolated to a step of {grid.step:g}"]


def test_a_coarse_clock_keeps_every_row(read):
    reading = read(recordings().assign(time=lambda t: t["time"] // 100))
    np.testing.assert_array_equal(reading.X, VALUES)


def test_new_data_is_put_on_trainings_grid_with_its_channels_by_name(read):
    trained = read(recordings()).schema
    new = recordings().iloc[:30:2][["ay", "time", "ax"]]
    reading = read(new, trained=trained)
    np.testing.assert_array_equal(reading.X[0, :, ::2], VALUES[0, :, ::2])
    with pytest.raises(UserError, match="column 'ay', which training had"):
        read(recordings().drop(columns="ay"), trained=trained)
    with pytest.raises(UserError, match="use one unit"):
        read(recordings().assign(time=lambda t: t["time"] / 1000), trained=trained)


def test_no_window_spans_a_long_gap_and_each_takes_its_commonest_label(read):
    table = recordings().iloc[:60].drop(columns=["id", "subject"])
    table["time"] = np.r_[0:25, 1000:1035]
    reading = read(table, Keys(window=12, hop=12))
    assert reading.keys["time"].tolist() == ["0", "12", "1000", "1012"]
    assert reading.y.tolist() == ["run", "run", "walk", "walk"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t.assign(label=np.resize(["a"] * 7 + ["b"] * 7, len(t))), r"data\.window"),
        (lambda t: t.set_axis([*t.columns[:4], "a", "b"], axis=1), r"data\.label_column"),
        (lambda t: t.assign(patient=t["id"]), r"data\.group_column"),
        (lambda t: t.drop(columns=["id", "subject"]), r"data\.id_column"),
        (lambda t: t.assign(ax=t["ax"].where(t.index != 40, "oops")), "line 42: .*'oops'"),
        (lambda t: t.assign(time=t["time"].where(t.index != 3)), "line 5: .*has no time"),
        (lambda t: t.assign(time="2026-W" + t["time"].astype(str)), r"data\.time_column=none"),
        (lambda t: t.assign(ax=[f"{n * 7:,}" for n in t.index]), "'1,001'.* thousands separators"),
        (lambda t: t.assign(ax=[f"{n + 1e3:,.1f}" for n in t.index]), "'1,000.0', not a number"),
        (lambda t: t.assign(ax=t["ax"].where(t["ax"] > 0.3, "low")), "'low', not a number"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(read, change, cause):
    with pytest.raises(UserError, match=cause):
        read(change(recordings()))


def test_time_stamps_in_a_ts_file(tmp_path):
    day = "2026-01-01 00:00:0"
    lines = ["@timeStamps true", "@classLabel true a b", "@data"]
    lines += [f"({day}1,2),({day}0,1),({day}3,6):a", f"({day}0,5),({day}1,6),({day}2,7):b"]
    (tmp_path / "mine.ts").write_text("\n".join(lines))
    X, y = read_series(tmp_path / "mine.ts")
    np.testing.assert_array_equal(X, [[1, 2, 4, 6], [5, 6, 7, np.nan]])
    assert y.tolist() == ["a", "b"]


def test_numpy_files(tmp_path):
    np.savez(tmp_path / "mine.npz", X=VALUES, y=LABELS, subjects=np.arange(12) // 4)
    X, y, groups = read_series(tmp_path / "mine.npz", return_groups=True)
    np.testing.assert_array_equal(X, VALUES)
    assert (y.tolist(), len(set(groups))) == (LABELS, 3)
    np.save(tmp_path / "table.npy", np.c_[np.arange(12) % 2, VALUES[:, 0]])
    np.testing.assert_array_equal(read_series(tmp_path / "table.npy")[0], VALUES[:, 0])
    np.save(tmp_path / "objects.npy", np.array([io.BytesIO, None]))
    with pytest.raises(UserError, match="Python objects"):
        read_series(tmp_path / "objects.npy")


def test_a_wide_tables_subject_is_a_group_and_no_value(read):
    table = pd.DataFrame(VALUES[:, 0]).add_prefix("t")
    reading = read(table.assign(subject=np.arange(12) // 4, outcome=LABELS))
    np.testing.assert_array_equal(reading.X, VALUES[:, 0])
    assert (reading.y.tolist(), len(set(reading.units["subject"]))) == (LABELS, 3)


@quick
@given(st.integers(2, 30), st.integers(2, 7), st.integers(0, 999))
def test_folds_keep_groups_whole_and_spread_classes_evenly(n_groups, n_folds, seed):
    rng = np.random.default_rng(seed)
    y, groups = rng.integers(3, size=90), np.arange(90) % n_groups
    folds = even_folds(y, groups, n_folds, seed)
    assert len(set(zip(groups, folds, strict=True))) == n_groups
    assert set(folds) == set(range(min(n_groups, n_folds)))
    assert np.ptp(pd.crosstab(y, even_folds(y, np.arange(90), n_folds, seed)), axis=1).max() <= 1


def test_a_stream_is_split_in_blocks_and_no_training_window_overlaps_a_test_one(read):
    stream = recordings().drop(columns=["id", "subject"]).assign(time=np.arange(360))
    reading = read(stream, Keys(window=10, hop=2))
    trial, starts = cross_validation(reading, 5, 0), reading.keys["time"].astype(int)
    assert np.count_nonzero(np.diff(trial.folds)) == 4
    for train, test in trial.fold_rows():
        assert np.abs(starts[train, None] - starts[test]).min() == 10
