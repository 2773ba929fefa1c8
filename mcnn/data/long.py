"""From a frame with a time point in each row, and its Schema, to recordings."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mcnn.data.files.column import Column
from mcnn.data.files.frame import Frame
from mcnn.data.labels import RowLabels
from mcnn.data.reading import Cuts, counted, listed
from mcnn.data.recordings import Recordings
from mcnn.data.schema import Schema
from mcnn.data.time.grid import LONG_GAP, to_grid
from mcnn.data.time.stamps import read_clock, unwrapped

_CURRENCIES = ("", "$", "€", "£", "¥")


class Timeline(NamedTuple):
    """A frame's rows by recording, and then by time."""

    frame: Frame
    order: np.ndarray
    starts: np.ndarray  # in `order`, of each recording, and then the end of the last
    times: np.ndarray  # in that order, since `origin`
    origin: float

    def spans(self) -> list[slice]:
        return list(map(slice, self.starts[:-1].tolist(), self.starts[1:].tolist()))

    def is_constant_within(self, column: Column) -> bool:
        cells = column.numbers if column.has_fractions else column.distinct[0]
        for rows in self.order[:10_000], self.order:  # Most fail at once.
            own = np.nan_to_num(cells[rows], nan=np.inf)
            if not np.isin(np.flatnonzero(own[1:] != own[:-1]) + 1, self.starts).all():
                return False
        return True


def arrange(frame: Frame, schema: Schema) -> Timeline:
    if frame.short_line:
        raise frame.short_line.error("it has too few cells")
    whole = _arranged(frame, schema)
    return _joined(whole, schema) if schema.channel_column else whole


def to_recordings(
    timeline: Timeline, schema: Schema, labels: RowLabels | None
) -> tuple[Recordings, Schema, list[str]]:
    """Also the Schema with its step, and notes on what was done."""
    frame, order, starts, times, _ = timeline
    columns = [frame[name] for name in schema.channels]
    _check_every_file_has(timeline, columns)
    if not (schema.time or schema.rate):
        schema = replace(schema, step=None)
    grid = to_grid(
        [c.measured() for c in columns], order, starts, times, schema.step, bool(schema.window)
    )

    def starts_at(points: np.ndarray) -> dict[str, np.ndarray]:
        if schema.time:
            rows = grid.rows[points]
            stamps = frame[schema.time].take(rows).written()
            if schema.day:
                days = np.char.replace(frame[schema.day].take(rows).written(), " 00:00:00", "")
                stamps = np.char.add(np.char.add(days, " "), stamps)
            return {schema.time: stamps}
        firsts = grid.starts[grid.starts.searchsorted(points, side="right") - 1]
        return (
            {"time": (points - firsts) * grid.step} if schema.rate else {"start": points - firsts}
        )

    recordings = Recordings(
        frame,
        [partial(grid.place, channel) for channel in range(len(columns))],
        Cuts(grid.recordings, grid.starts[:-1], np.diff(grid.starts)),
        grid.rows,
        labels,
        _ranks(timeline),
        starts_at,
    )
    ids = " and ".join(map(repr, schema.ids))
    clock = f"{schema.rate:g} points a second" if schema.rate else "time from the order of the rows"
    notes = [
        counted(len(starts) - 1, "recording") + f" by {ids}" * bool(ids),
        f"time from {schema.time!r}" if schema.time else clock,
        f"channels {listed(schema.channels)}",
    ]
    return recordings, replace(schema, step=grid.step), notes + grid.notes


def recording_codes(frame: Frame, ids: Sequence[str]) -> np.ndarray:
    """Numbered in the order of their ids, so that the order of the rows does not matter."""
    codes = np.zeros(len(frame), np.int32)
    for name in ids:
        places, texts = frame[name].distinct
        if "" in texts:
            raise frame[name].error(places == texts.index(""), "is empty")
        ranks = np.argsort(sorted(range(len(texts)), key=lambda place: natural(texts[place])))
        size = (int(codes.max()) + 1) * len(texts)
        pairs = ranks.astype(kind := np.int32 if size < 2**31 else np.int64)[places]
        pairs += codes * kind(len(texts))
        if size > 10 * len(pairs):
            size, pairs = len(pairs), np.unique(pairs, return_inverse=True)[1]
        is_used = np.zeros(size, bool)
        is_used[pairs] = True
        codes = (is_used.cumsum(dtype=np.int32) - 1)[pairs]
    return codes


def natural(text: str) -> tuple[list[str], str]:
    """A key that sorts "s2" before "s10"."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", text)], text


def holds_numbers(column: Column) -> bool:
    """Text like "0.5 g" does, and "zone 5" does not. So do numbers among words, to be refused."""
    if column.is_text:
        return column.affixes[0] in _CURRENCIES if column.affixes else column.has_some_numbers
    return not (column.is_typed_time or column.is_empty)


def _arranged(frame: Frame, schema: Schema) -> Timeline:
    """Each channel that has rows of its own counts as a recording."""
    codes = recording_codes(frame, [*schema.ids, *filter(None, [schema.channel_column])])
    starts = np.append(0, np.bincount(codes).cumsum())
    is_grouped = (codes[1:] >= codes[:-1]).all()
    codes = codes.astype(np.min_scalar_type(len(starts)))  # Short numbers sort faster.
    order = (np.arange(len(codes)) if is_grouped else codes.argsort(kind="stable")).astype(np.int32)
    if not schema.time:
        counts = np.arange(len(order)) - np.repeat(starts[:-1], np.diff(starts))
        return Timeline(frame, order, starts, counts / (schema.rate or 1), 0.0)
    day = frame[schema.day] if schema.day else None
    times, origin, period = read_clock(frame[schema.time], day, schema.packing)
    times = unwrapped(times[order], starts, period) if period else times[order]
    steps_back = np.append(False, times[1:] < times[:-1])
    steps_back[starts[:-1]] = False
    for recording in np.flatnonzero(np.logical_or.reduceat(steps_back, starts[:-1])).tolist():
        span = slice(*starts[recording : recording + 2])
        by_time = times[span].argsort(kind="stable")
        order[span], times[span] = order[span][by_time], times[span][by_time]
    return Timeline(frame, order, starts, times, origin)


def _joined(parts: Timeline, schema: Schema) -> Timeline:
    """One row for each time of the sensor with the labels or, failing that, the most rows."""
    frame, order, starts, times, origin = parts
    key, firsts, spans = frame[str(schema.channel_column)], order[starts[:-1]], parts.spans()
    places, texts = key.distinct
    owners = recording_codes(frame, schema.ids)[firsts]
    table = np.full((owners.max() + 1, len(texts)), -1)
    table[owners, places[firsts]] = np.arange(len(spans))
    if (table < 0).any():
        recording, sensor = np.argwhere(table < 0)[0]
        line = frame.places.line(firsts[table[recording].max()])
        raise line.error(f"this recording has nothing for the {key.name} {texts[sensor]!r}")
    sensors = sorted(range(len(texts)), key=lambda sensor: natural(texts[sensor]))
    has_label = frame[schema.label].written() != "" if schema.label else np.ones(len(frame))
    lead = max(sensors, key=lambda sensor: has_label[places == sensor].sum())
    leading = [spans[part] for part in table[:, lead]]
    rows = np.concatenate([order[span] for span in leading])
    keys = {key.name, schema.time, schema.day, schema.label, *schema.ids, *frame.fields}
    values = [c for name, c in frame.columns.items() if name not in keys and holds_numbers(c)]
    joined = frame.take(rows)
    joined.columns = {n: c for n, c in joined.columns.items() if frame[n] not in (key, *values)}
    for sensor in sensors:
        pairs = list(zip(leading, (spans[part] for part in table[:, sensor]), strict=True))
        for to, own in pairs if not schema.time else ():
            if to.stop - to.start != own.stop - own.start:
                raise frame.places.line(order[own.stop - 1]).error(
                    f"the {key.name} {texts[sensor]!r} ends after {own.stop - own.start:,} rows "
                    f"and {texts[lead]!r} after {to.stop - to.start:,}; they need a clock"
                )
        for column in values:
            numbers = column.measured()[order]
            moved = [_resampled(numbers[own], times[own], times[to]) for to, own in pairs]
            name = f"{texts[sensor]}_{column.name}" if len(values) > 1 else texts[sensor]
            joined.columns[name] = Column(name, joined.places, np.concatenate(moved))
    own_starts = np.cumsum([0, *(span.stop - span.start for span in leading)])
    own_times = np.concatenate([times[span] for span in leading])
    return Timeline(joined, np.arange(len(rows), dtype=np.int32), own_starts, own_times, origin)


def _resampled(values: np.ndarray, times: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Missing far from any reading."""
    if np.array_equal(times, wanted):
        return values
    after = times.searchsorted(wanted).clip(max=len(times) - 1)
    distance = np.minimum(*(np.abs(times[near] - wanted) for near in (after, (after - 1).clip(0))))
    reach = LONG_GAP * np.ptp(times) / max(len(times) - 1, 1)
    return np.where(distance <= reach, np.interp(wanted, times, values), np.nan)


def _check_every_file_has(timeline: Timeline, columns: list[Column]) -> None:
    if (files := timeline.frame.places.files) is None:
        return
    for column in columns:
        is_lacking = (np.bincount(files, ~np.isnan(column.measured())) == 0)[files]
        if is_lacking.any():
            raise timeline.frame.places.line(int(is_lacking.argmax())).error(
                f"this file has no values in {column.name!r}, which others have; mend it, or leave "
                "that column out of data.channels"
            )


def _ranks(timeline: Timeline) -> Any:
    """By a clock that they share, else by their place in a file that keeps each whole, or by id."""
    frame, order, starts, times, _ = timeline
    begins, ends = times[starts[:-1]], times[starts[1:] - 1]
    by_time = begins.argsort(kind="stable")
    if np.sum(begins[by_time][1:] > ends[by_time][:-1]) >= 0.8 * (len(begins) - 1):
        return by_time.argsort()
    firsts, lasts = (each.reduceat(order, starts[:-1]) for each in (np.minimum, np.maximum))
    is_whole = frame.places.files is None and (lasts - firsts < np.diff(starts)).all()
    return firsts.argsort().argsort() if is_whole else np.arange(len(begins))
