"""Tables that could mislead give the right series, or a question. They are never misread."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mcnn import read_series
from mcnn.errors import UserError

NOISE = np.random.default_rng(0).standard_normal((2000, 64)).round(3)
TICKS = np.tile(np.arange(40), 24)


def numbered(stem, n):
    return " ".join(f"{stem}{place + 1}" for place in range(n))


def long(names="ax ay"):
    table = pd.DataFrame(NOISE[:960, : len(names.split())], columns=names.split())
    ids = np.arange(24).repeat(40)
    return table.assign(id=ids, time=TICKS / 50, label=np.array(["a", "b"])[ids % 2])


def stream(names):
    table = pd.DataFrame(NOISE[:, : len(names.split())], columns=names.split())
    return table.assign(label=np.arange(2000) // 200 % 2)


def wide(names):
    table = pd.DataFrame(NOISE[:60, : len(names.split())].cumsum(axis=1), columns=names.split())
    return table.assign(label=np.arange(60) % 2)


def melted(name):
    return long().melt(["id", "time", "label"], var_name=name)


DAYS = pd.date_range("2026", periods=60)
WORDS = " ".join(a + b for a in "pqr" for b in "abcd")
TABLES = {
    "thermometers": (long("T1 T2 T3"), (24, 3, 40)),
    "a temperature called T": (long("T rh"), (24, 2, 40)),
    "sensors that count from 0 and 1": (long("A0 A1 A2 U0 U1 U2 T1 T2 T3"), (24, 9, 40)),
    "more electrodes than points": (long(numbered("E", 64)), (24, 64, 40)),
    "a channel that warms": (long().assign(heat=TICKS / 10 + NOISE[:960, 9] / 99), (24, 3, 40)),
    "a channel named after time": (long("ax time_since_meal"), (24, 2, 40)),
    "a class called none": (long().replace({"a": "none"}), (24, 2, 40)),
    "a sensor for each recording": (long().assign(sensor=lambda t: t["id"] % 2), (24, 2, 40)),
    "a row for each sensor": (melted("sensor"), (24, 2, 40)),
    "the same with no clock": (melted("sensor").drop(columns="time"), (24, 2, 40)),
    "a few rows": (long().query("id < 2 and time < 0.07"), (2, 2, 4)),
    "days beside words": (wide(WORDS).assign(date=DAYS), (60, 12)),
    "trials of subjects": (
        wide(numbered("V", 10)).assign(subject=np.arange(60) // 15, trial=np.arange(60) % 15),
        (60, 10),
    ),
    "a number after the label": (wide(WORDS).assign(store=np.arange(60) // 30), (60, 12)),
    "a stream with no clock": (stream(numbered("V", 20)), "data.layout"),
    "sensors called t1, t2": (long(numbered("t", 10)), "data.layout"),
    "a second label": (long().assign(changed=TICKS // 30), "data.channels"),
    "a drift over the whole file": (
        long().assign(wear=np.abs(NOISE[:960, 9]).cumsum()),
        "data.channels",
    ),
    "a row for each of something": (melted("what"), "data.channel_column"),
    "a clock that starts afresh": (long().drop(columns="id"), "data.id_column"),
    "a spare column that gathers": (long().assign(age=lambda t: t["id"] % 3), "data.group_column"),
    "failed formulas": (long().assign(ax=lambda t: t["ax"].where(t.index < 9, "#REF!")), "line 11"),
}


@pytest.mark.parametrize("name", TABLES)
def test_the_right_shape_or_the_key_to_set(write, name):
    table, expected = TABLES[name]
    path = write(table.to_csv(index=False), "mine.csv")
    if isinstance(expected, str):
        with pytest.raises(UserError, match=expected):
            read_series(path, return_groups=True)
    else:
        assert read_series(path, return_groups=True)[0].shape == expected


@settings(
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.sampled_from(sorted(TABLES)),
    st.integers(0, 900),
    st.integers(0, 30),
    st.text(',;:\t\n "#?.-e019x', max_size=6),
    st.sampled_from([None, 5]),
)
def test_a_damaged_table_is_read_or_refused(write, name, start, cut, noise, window):
    text = TABLES[name][0].iloc[:130, -8:].to_csv(index=False)
    with suppress(UserError):
        X, y = read_series(write(text[:start] + noise + text[start + cut :]), window=window)
        assert len(X) == len(y) > 0
        assert not np.isinf(X).any()
