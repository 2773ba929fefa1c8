"""Labels from a file of their own, which gives each an interval of a recording."""

import re
from collections import defaultdict
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from mcnn.data.files.column import Column
from mcnn.data.labels import UNLABELLED, RowLabels, canonical, read_labels
from mcnn.data.long import Timeline
from mcnn.data.reading import counted
from mcnn.data.schema import Schema
from mcnn.data.time.stamps import is_time, read_clock
from mcnn.errors import UserError

_OFFSET = re.compile(r":\d\d(\.\d+)? ?(Z|[+-]\d\d(:?\d\d)?)")
_SLACK = 1e-4  # of a step, for round-off


class Intervals(NamedTuple):
    """A labels file's columns. With no `start` and `end`, a label is for a whole recording."""

    label: Column
    ids: dict[str, Column]  # by the name of the recordings' column that each is matched with
    start: Column | None
    end: Column | None
    subject: Column | None  # if the recordings have none
    unused: list[str]


def _owners(intervals: Intervals, timeline: Timeline) -> np.ndarray:
    """Each interval's recording, or -1. A spreadsheet may have turned 01 into 1."""
    firsts, owners = timeline.order[timeline.starts[:-1]], np.full(len(intervals.label), -1)
    ours = [timeline.frame[name].take(firsts).written().tolist() for name in intervals.ids]
    theirs = [column.written().tolist() for column in intervals.ids.values()]
    for spelling in str, canonical, _stem, lambda path: canonical(PurePosixPath(path).stem):
        known = defaultdict(list)
        for recording in range(len(firsts)):
            known[tuple(spelling(ids[recording]) for ids in ours)].append(recording)
        for row in np.flatnonzero(owners < 0).tolist():
            key = tuple(spelling(ids[row]) for ids in theirs)
            if len(found := known.get(key, [-1])) > 1:
                raise intervals.label.places.line(row).error(
                    f"{len(found)} recordings fit {' and '.join(key) or 'this row'}; the labels "
                    "need a column for each id that tells recordings apart"
                )
            owners[row] = found[0]
        if (owners >= 0).any() and spelling is not str:
            break
    return owners


def label_recordings(
    intervals: Intervals, timeline: Timeline, schema: Schema, needs_labels: bool
) -> tuple[RowLabels | None, list[str]]:
    """Also what is left out. The timeline's frame gains any column of subjects."""
    owners, places = _owners(intervals, timeline), intervals.label.places
    left_out = [f"the labels file's column {name!r}" for name in intervals.unused]
    if needs_labels and (n_lost := np.count_nonzero(owners < 0)):
        line = places.line(int(np.argmax(owners < 0)))
        if n_lost == len(owners):
            raise line.error(f"no recording has its id, by {' and '.join(intervals.ids)}")
        left_out.append(f"{counted(n_lost, 'label')} with no recording, as in {line}")
    if intervals.subject:
        rows, by_row = np.zeros(len(timeline.starts) - 1, int), np.empty_like(timeline.order)
        rows[owners[owners >= 0]] = np.flatnonzero(owners >= 0)
        by_row[timeline.order] = rows.repeat(np.diff(timeline.starts))
        timeline.frame.columns[intervals.subject.name] = intervals.subject.take(by_row)
    return _row_labels(intervals, owners, timeline, schema) if owners.max() >= 0 else None, left_out


def _row_labels(
    intervals: Intervals, owners: np.ndarray, timeline: Timeline, schema: Schema
) -> RowLabels:
    labels, rows = read_labels(intervals.label, schema), np.flatnonzero(owners >= 0)
    spells = np.full(len(timeline.order), -1, np.int32)  # in the timeline's order
    codes = np.append(labels.codes, UNLABELLED)
    for row, (first, end) in zip(
        rows, _spans(intervals, owners, rows, timeline, schema), strict=True
    ):
        earlier = spells[first:end]
        if (clashes := (earlier >= 0) & (codes[earlier] != codes[row])).any():
            other = intervals.label.places.line(earlier[clashes.argmax()])
            raise intervals.label.places.line(row).error(
                f"it overlaps the interval on {other.unit} {other.number}, which has another "
                "label; end is exclusive"
            )
        spells[first:end] = row
    by_row = np.empty_like(spells)
    by_row[timeline.order] = spells
    return RowLabels(codes[by_row], labels.classes, by_row)


def _spans(
    intervals: Intervals, owners: np.ndarray, rows: np.ndarray, timeline: Timeline, schema: Schema
) -> np.ndarray:
    """Each of `rows` as a range in the timeline. Times are the recording's own if those fit."""
    bounds = np.stack([timeline.starts[owners[rows]], timeline.starts[owners[rows] + 1]], axis=1)
    if not (intervals.start and intervals.end):
        return bounds
    begins, ends = timeline.times[bounds[:, 0]], timeline.times[bounds[:, 1] - 1]
    step = float(np.median(np.diff(timeline.times[:10_000]).clip(0))) or np.ptp(ends) / 1e6
    clock = timeline.frame[schema.time] if schema.time else None
    is_dated = bool(clock and (is_time(clock) or schema.packing))
    if not (clock or schema.rate):
        raise UserError(
            "the recordings have no clock, so data.labels_file needs data.rate in points a second; "
            "data.rate=1 takes its times as numbers of rows, from 0"
        )
    given = []
    for column in intervals.start, intervals.end:
        if clock and is_time(column) and _has_offset(column) != _has_offset(clock):
            raise column.error(
                np.ones(1), "and the recordings must both have a time zone, or neither"
            )
        is_packed = schema.packing and not is_time(column) and np.nanmin(column.numbers) > 1e5
        found = read_clock(column, None, schema.packing if is_packed else None, timeline.origin)
        given.append((found.seconds + found.origin)[rows])
    times = np.stack(given, axis=1)
    if (is_backward := times[:, 1] <= times[:, 0]).any():
        raise intervals.label.places.line(rows[is_backward.argmax()]).error(
            "it ends before it starts"
        )
    per_second = schema.rate * step if schema.rate and not is_dated else 1.0
    readings = [times - timeline.origin, begins[:, None] + times * per_second]
    if not (0.5 < per_second < 2):  # In the smaller unit, both may fit.
        readings.sort(key=lambda times: -np.ptp(times - begins[:, None]))
    elif step > 0.5 and (times % 1).any() and not (is_dated or (timeline.times % 1).any()):
        readings = readings * bool(schema.rate)  # Fractions do not count whole steps.

    def outside(times: np.ndarray) -> np.ndarray:
        return (times[:, 0] > ends + step / 2) | (times[:, 1] <= begins)

    def misfit(times: np.ndarray) -> float:
        """The share that lies outside, or 1 if the intervals are specks at the very start."""
        reach = np.max((times[:, 1] - begins) / (ends - begins + step))
        is_speck = reach < 0.02 or np.median(np.diff(times)) < step * (1 - _SLACK)
        spill = (times[:, 0] < begins - step) | (times[:, 1] > ends + 2 * step)
        return 1.0 if is_speck else float(np.mean(outside(times)) + np.mean(spill) / 2)

    times = min(readings, key=lambda times: round(misfit(times), 1), default=times)
    if not readings or misfit(times) >= 1:
        raise intervals.label.places.line(rows[0]).error(
            "the intervals fit the recordings neither in the clock's own unit nor as seconds from "
            "their starts; if they are seconds, set data.rate to the points a second"
        )
    if outside(times).any():
        line = intervals.label.places.line(rows[outside(times).argmax()])
        raise line.error("the interval lies outside its recording; check its times and data.rate")
    times -= _SLACK * step + 2 * np.spacing(timeline.origin)
    return np.array(
        [
            a + timeline.times[a:b].searchsorted(own)
            for (a, b), own in zip(bounds, times, strict=True)
        ]
    )


def _has_offset(column: Column) -> bool:
    return any(map(_OFFSET.search, column.sample[:1]))


def _stem(path: str) -> str:
    return re.sub(r"(\.[A-Za-z]\w*)+$", "", path.replace("\\", "/"))
