"""Which columns of a long table are its time, its recordings, its subjects and its labels."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from mcnn.data.header import LABEL_NAME
from mcnn.data.long.detection import CLOCK_NAME, TIME_NAME
from mcnn.data.long.frames import Column
from mcnn.data.reading import Wanted
from mcnn.data.roles import RECORDING_NAME, column_called, matching, only, subject_columns
from mcnn.errors import UserError

_OUTCOME_NAME = re.compile(r"(activity|gesture|fault|outcome|diagnosis)([ _.-]?(id|type|name))?")
_MIN_RUN = 4  # rows for which a key holds its value, on average
_MIN_WORDED_TIMES = 10
_REPEATED = 0.2  # More repeated times than this share are a sign of a missing key.

Columns = dict[str, Column]


class Roles(NamedTuple):
    time: str | None
    ids: list[str]  # Together they tell recordings apart.
    group: str | None
    label: str | None


def find_roles(columns: Columns, wanted: Wanted) -> Roles:
    """What the user named, then what names show, then what only one column's contents fit."""
    names = list(columns)
    ends = {"first": names[0], "last": names[-1]}
    given = {
        role: ends[asked]
        if asked in ends and asked not in names
        else column_called(asked, names, role)
        for role in ("label", "id", "time", "group")
        if (asked := getattr(wanted, f"{role}_column"))
    }

    def spare() -> Columns:
        return {name: columns[name] for name in names if name not in given.values()}

    if "time" not in given:
        given["time"] = _time(spare())
    if "group" not in given and (subjects := subject_columns(spare())):
        given["group"] = only(subjects, "group")
    if "label" not in given and (labels := _named_labels(spare())):
        given["label"] = only(labels, "label")
    time = columns[given["time"]] if given["time"] else None
    ids = [name for name in [given.get("group"), given.get("id")] if name]
    if "id" not in given:
        ids += [n for n in matching(RECORDING_NAME, spare()) if _gathers_rows(columns[n])]
    keys = [n for n, column in spare().items() if n not in ids and _is_key(column, time)]
    if "id" not in given:
        ids += _unnamed_ids(columns, ids, keys, time, given.get("label"))
    if "label" not in given and wanted.labels is True:
        given["label"] = _unnamed_label(spare(), recording_codes(columns, ids), ids, keys)
    return Roles(given["time"], list(dict.fromkeys(ids)), given.get("group"), given.get("label"))


def recording_codes(columns: Columns, ids: list[str]) -> np.ndarray:
    """Numbered in the order of their ids, so that the order of the rows does not matter."""
    codes = np.zeros(len(next(iter(columns.values())).cells), np.int64)
    for name in ids:
        texts = columns[name].texts
        places = np.argsort(sorted(range(len(texts)), key=lambda code: _natural(texts[code])))
        codes = pd.factorize(codes * len(texts) + places[columns[name].codes], sort=True)[0]
    return codes


def is_constant_within(recordings: np.ndarray, column: Column) -> bool:
    values = column.codes if column.is_text else np.nan_to_num(column.numbers, nan=np.inf)
    one_of_each = np.empty(recordings.max() + 1, values.dtype)
    one_of_each[recordings] = values
    return bool((one_of_each[recordings] == values).all())


def repeated_share(recordings: np.ndarray, time: Column) -> float:
    """Of the rows, those whose recording has had their time already."""
    times = pd.factorize(time.elapsed, use_na_sentinel=False)[0]
    pairs = np.sort(recordings * (times.max() + 1) + times)
    return float(np.mean(np.diff(pairs, prepend=-1) == 0))


def _natural(text: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", text)] + [
        text
    ]


def _named_labels(columns: Columns) -> list[str]:
    found = matching(LABEL_NAME, columns)
    is_axis = "x" in map(str.lower, columns)
    found = [name for name in found if name.lower() != "y"] or found * (not is_axis)
    return found or [n for n in matching(_OUTCOME_NAME, columns) if columns[n].is_discrete]


def _time(columns: Columns) -> str | None:
    numeric = [name for name, column in columns.items() if not column.is_text]
    found = [name for name in numeric if columns[name].is_time or matching(TIME_NAME, [name])]
    found = found or matching(CLOCK_NAME, numeric) or _worded_times(columns)
    if len(found) > 1:  # A day beside a finer clock only says when a recording was made.
        counts = {name: len(pd.unique(columns[name].numbers)) for name in found}
        found = [name for name in found if _MIN_RUN * counts[name] > max(counts.values())]
        orders = [np.argsort(columns[name].numbers, kind="stable") for name in found]
        found = found[:1] if all((order == orders[0]).all() for order in orders) else found
    if not found:
        found = [name for name in numeric if _ticks(columns[name].numbers)]
        # A clock that starts afresh with each recording says more than the number of the row.
        found = [name for name in found if (np.diff(columns[name].numbers) < 0).any()] or found[:1]
    return only(found, "time")


def _worded_times(columns: Columns) -> list[str]:
    """Such as "20 ms". A few words under a clock's name are visits or conditions."""
    named = [n for n in matching(CLOCK_NAME, columns) if len(columns[n].texts) >= _MIN_WORDED_TIMES]
    found = [name for name in named if columns[name].affixes]
    unread = [columns[n] for n in matching(TIME_NAME, named) if not _is_steady(columns[n])]
    if unread and not found:
        raise UserError(
            f"column {unread[0].name!r} holds {unread[0].texts[0][:40]!r}, not a time. Write it "
            "as 2026-03-01 12:00:00 or, if the rows are in order, set data.time_column=none"
        )
    return found


def _ticks(values: np.ndarray) -> bool:
    """Whether they nearly always rise by about one step or, in any order, fill an even grid."""
    steps = np.diff(values)
    if len(steps) and (step := np.median(steps)) > 0:
        return bool(np.mean(np.abs(steps - step) < step / 2) > 0.8)
    grid, counts = np.unique(values, return_counts=True)
    gaps = np.diff(grid)
    # A quantised sensor is evenly spaced too, but is seldom at its lowest.
    is_full = (
        len(grid) > 2 * _MIN_RUN and counts[0] == counts.max() and (np.diff(counts) <= 0).all()
    )
    return bool(is_full and np.allclose(gaps, gaps[0], rtol=0.01) and (steps == 0).mean() < 0.5)


def _gathers_rows(column: Column) -> bool:
    return column.is_discrete and 2 * len(pd.unique(column.cells)) <= len(column.cells)


def _is_steady(column: Column) -> bool:
    return bool(_MIN_RUN * np.count_nonzero(np.diff(column.codes)) < len(column.codes))


def _is_key(column: Column, time: Column | None) -> bool:
    """Whether it holds each value over a stretch of time, as a sensor's whole numbers do not."""
    if column.is_text or not _gathers_rows(column):
        return column.is_text and _gathers_rows(column)
    codes = column.codes
    if (is_steady := _is_steady(column)) or time is None:
        return is_steady
    # In shuffled rows, a key's value is there at one time and again at the next.
    ticks = pd.factorize(time.elapsed, sort=True)[0]
    steps = np.diff(np.sort(codes * np.int64(len(ticks) + 1) + ticks))
    return bool(np.mean(steps <= 1) > 0.9 and _MIN_RUN * len(column.texts) < len(codes))


def _unnamed_ids(
    columns: Columns, ids: list[str], keys: list[str], time: Column | None, label: str | None
) -> list[str]:
    def repeats(more: list[str]) -> float:
        return repeated_share(recording_codes(columns, ids + more), time) if time else 0

    finest = sorted(keys, key=lambda name: -len(columns[name].texts))
    found: list[str] = []
    if (share := repeats([])) > _REPEATED:  # The clock starts afresh for each.
        for name in [*finest, label] if label and columns[label].is_discrete else finest:
            if (fewer := repeats([*found, name])) < share - 0.01 and share > _REPEATED:
                found, share = [*found, name], fewer
        return found if share <= _REPEATED else []
    if ids or not finest:
        return []
    # On one clock, it is the finest key, if every label goes with some of its values.
    others = [label] if label else finest[1:]
    codes = recording_codes(columns, finest[:1])
    coarser = [
        n for n in others if len(pd.unique(columns[n].cells)) < len(columns[finest[0]].texts)
    ]
    is_id = any(is_constant_within(codes, columns[name]) for name in coarser)
    # Or one that never comes back to a value, as when one person follows another.
    order = np.argsort(time.elapsed, kind="stable") if time else slice(None)
    n_spells = 1 + np.count_nonzero(np.diff(codes[order]))
    return finest[:1] if is_id or (others and 3 <= n_spells == codes.max() + 1) else []


def _unnamed_label(
    columns: Columns, recordings: np.ndarray, ids: list[str], keys: list[str]
) -> str:
    found = [name for name in keys if name not in ids and len(columns[name].texts) > 1]
    if recordings.any():
        varied = [n for n in columns if n not in ids and len(pd.unique(columns[n].cells)) > 1]
        steady = [name for name in varied if is_constant_within(recordings, columns[name])]
        found = [name for name in steady if columns[name].is_discrete] or steady or found
    if label := only(found, "label"):
        return label
    raise UserError(
        "time runs down the rows, and no column looks like labels. Set data.label_column or, if "
        "there is a series in each column, turn the table so that each row is one, with its label"
    )
