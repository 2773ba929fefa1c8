"""Which columns of a long table are its time, its recordings and its labels."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mcnn.data.files.column import Column
from mcnn.data.infer import names
from mcnn.data.infer.casting import MIN_RUN, Casting, gathers, is_named, run_length, without_codes
from mcnn.data.long import holds_numbers, recording_codes
from mcnn.data.schema import Schema
from mcnn.data.time.stamps import CLOCK, DAY, find_packing, is_time, read_clock, read_moments
from mcnn.errors import UserError

_MIN_WORDED_TIMES = 10
_REPEATED = 0.2  # More repeated times than this share are a sign of a missing key.
_SAMPLED_ROWS = 50_000
_MANY_LABELS = 40


def infer_keys(cast: Casting, has_labels_file: bool) -> Schema:
    """All but the channels, which show only once the rows are in order."""
    frame, trained = cast.frame, cast.purpose.trained
    trained = trained if trained and trained.layout == "long" else None
    if cast.keys.label_column in ("first", "last") and cast.keys.label_column not in frame.columns:
        own = [column.name for column in cast.spare if column.name not in frame.fields]
        cast.settle(
            "label", own[0 if cast.keys.label_column == "first" else -1], "data.label_column"
        )
    cast.take_given_roles(trained)
    if has_labels_file:
        cast.settled.add("label")
    if trained:
        if trained.time and not cast.one("time"):
            raise UserError(f"it has no values in a column {trained.time!r}, which training had")
        if cast.purpose.labels is True and "label" not in cast.settled:
            raise UserError(f"it has no labels in a column {trained.label!r}, which training had")
        cast.settled |= {"time", "label"}
    for name in cast.keys.channels or (trained.channels if trained else ()):
        for own in frame.columns.keys() - cast.roles.keys():
            if own.lower() == name.lower():
                cast.give(
                    own, "channel", "data.channels" if cast.keys.channels else "as in training"
                )
    _choose_time(cast)
    cast.choose_units()
    labels = [c for c in cast.named_labels() if c.name.lower() != "y" or run_length(c) >= MIN_RUN]
    outcomes = [column for column in cast.named(names.OUTCOME) if column.is_discrete]
    cast.choose("label", labels or outcomes, "its name")
    time = frame[name] if (name := cast.one("time")) else None
    day = frame[name] if (name := cast.one("day")) else None
    is_number = time and not (time.is_text or time.is_typed_time)
    packing = trained.packing if trained else find_packing(time.numbers) if is_number else None
    times = read_clock(time, day, packing).seconds if time else None
    ids = _choose_ids(cast, times, trained)
    if cast.purpose.labels is True:
        _choose_unnamed_label(cast, ids)
    label = frame[name] if (name := cast.one("label")) else None
    n_series = _MANY_LABELS
    if label and not label.is_discrete and not cast.keys.window:
        n_series = min(recording_codes(frame, ids).max() + 1, _MANY_LABELS)
    rate = cast.keys.rate or (trained and trained.rate)
    schema = cast.schema(label, n_series, layout="long", ids=tuple(ids), packing=packing, rate=rate)
    return replace(schema, day=day and day.name, step=trained and trained.step)


def _choose_time(cast: Casting) -> None:
    if "time" not in cast.settled:
        found = [c for c in cast.spare if c.name not in cast.frame.fields and _is_named_clock(c)]
        found = found or [c for c in cast.named(names.MAYBE_TIME) if _could_keep_time(c)]
        if len(found) > 1:  # A day beside a finer clock only says when a recording was made.
            finest = max(column.n_distinct for column in found)
            coarse = [c for c in found if MIN_RUN * c.n_distinct <= finest or _is_days(c)]
            found = [column for column in found if column not in coarse] or found
            orders = [read_clock(column).seconds.argsort(kind="stable") for column in found]
            found = found[:1] if all((order == orders[0]).all() for order in orders) else found
        reason = "its name" if found and not is_time(found[0]) else "it holds times"
        if not found and not cast.keys.rate:
            found, reason = [c for c in cast.spare if _ticks(c)], "it rises in even steps"
            # A clock that starts afresh with each recording says more than the number of the row.
            found = [c for c in found if (np.diff(c.numbers) < 0).any()] or found[:1]
        cast.choose("time", found, reason)
    time = cast.one("time")
    if time and any(map(CLOCK.fullmatch, cast.frame[time].sample[:1])):
        days = [column for column in cast.spare if _is_days(column)]
        if len(days) == 1:
            cast.give(days[0], "day", "it holds the days of those times")


def _is_named_clock(column: Column) -> bool:
    """A few words under a clock's name are visits or conditions."""
    if is_time(column) or not is_named(column, names.TIME):
        return is_time(column)
    return not column.is_text or (
        column.n_distinct >= _MIN_WORDED_TIMES
        and (run_length(column) < MIN_RUN or bool(column.affixes))
    )


def _could_keep_time(column: Column) -> bool:
    """For a name that could mean something else. A capital T is as often a temperature."""
    if column.is_text:
        is_dated = not column.affixes and read_moments(pd.Series(column.sample[:20])).notna().all()
        return column.n_distinct >= _MIN_WORDED_TIMES and bool(column.affixes or is_dated)
    steps = np.diff(column.numbers[:_SAMPLED_ROWS])
    runs_one_way = min(np.mean(steps < 0), np.mean(steps > 0)) < 0.2 < np.mean(steps != 0) * 2
    return _ticks(column) or (runs_one_way and column.name != "T")


def _is_days(column: Column) -> bool:
    if not is_time(column) or any(map(CLOCK.fullmatch, column.sample[:1])):
        return False
    seconds, origin, _ = read_clock(column)
    return not ((seconds + origin) % DAY).any()


def _ticks(column: Column) -> bool:
    """Whether it nearly always rises by one step or, in any order, fills an even grid."""
    if column.is_text or column.name in ("file", "id"):
        return False
    values = column.numbers[:_SAMPLED_ROWS]
    steps = np.diff(values)
    if len(steps) and (step := np.median(steps)) > 0 and np.mean(steps > 0) > 0.8:
        sizes, counts = np.unique((steps / step).round(2), return_counts=True)
        usual = np.argsort(counts)[-2:]  # Rounding gives a step two sizes.
        return bool(counts[usual][np.abs(sizes[usual] - 1) <= 0.5].sum() > 0.8 * len(steps))
    grid, counts = np.unique(column.numbers if len(column) < 10**6 else values, return_counts=True)
    gaps = np.diff(grid)
    # A quantised sensor is evenly spaced too, but is seldom at its lowest.
    is_full = len(grid) > 2 * MIN_RUN and (np.diff(counts) <= 0).all()
    return bool(is_full and np.allclose(gaps, gaps[0], rtol=0.01) and (steps == 0).mean() < 0.5)


def is_key(column: Column, times: np.ndarray | None) -> bool:
    """Whether it holds each value over a stretch of time, as a sensor's whole numbers do not."""
    if not (column.is_discrete and gathers(column)) or (
        column.is_text and holds_numbers(column) and not column.affixes
    ):
        return False
    if (column.is_text and not holds_numbers(column)) or run_length(column) >= MIN_RUN:
        return True
    if times is None or MIN_RUN * column.n_distinct >= len(column):
        return False
    # In shuffled rows, a key's value is there at one time and again at the next.
    ticks = pd.factorize(times, sort=True)[0]
    pairs = np.sort(column.distinct[0] * np.int64(len(ticks) + 1) + ticks)
    return bool(np.mean(np.diff(pairs) <= 1) > 0.9)


def _choose_ids(cast: Casting, times: np.ndarray | None, trained: Schema | None) -> list[str]:
    """Those that are named, and then whichever tell repeated times apart."""
    frame, label = cast.frame, cast.one("label")
    for name in frame.fields:
        if name not in cast.roles:
            cast.give(
                name, "id", "data.path_pattern" if name != "file" else "each file is a recording"
            )
    known = [name for name in (trained.ids if trained else ()) if name in frame.columns]
    for name in known:
        if name not in cast.roles:
            cast.give(name, "id", "as in training")
    is_settled = "id" in cast.settled or (trained and len(known) == len(trained.ids))
    for column in [] if is_settled else cast.named(names.RECORDING) + cast.named(names.SESSION):
        if gathers(column):
            cast.give(column, "id", "its name")
    ids = cast.having("subject", "session", "id") + [label] * (label in known)
    keys = [column for column in cast.spare if is_key(column, times)]
    keys.sort(key=lambda column: -column.n_distinct)
    if times is not None and (share := _repeated(cast, ids, times)) > _REPEATED:
        for column in [c for c in keys if is_named(c, names.CHANNEL)][:1]:
            if (
                "sensor" not in cast.settled
                and (fewer := _repeated(cast, [*ids, column.name], times)) < share - 0.01
            ):
                cast.settle(
                    "sensor", column.name, "its name, and each of its values has the same times"
                )
                share = fewer
        keys, found = [column for column in keys if column.name not in cast.roles], []
        labels = [frame[label]] if label and frame[label].is_discrete else []
        for column in [] if is_settled else keys + labels:
            more = [*found, column.name]
            if share > _REPEATED and (fewer := _repeated(cast, ids + more, times)) < share - 0.01:
                found, share = more, fewer
        found *= share <= _REPEATED
    else:
        # On one clock, it is a key that never comes back to a value, and that the label goes with.
        others = [frame[label]] if label else keys[1:]
        is_id = not (is_settled or ids or cast.keys.window) and keys and others
        found = [keys[0].name] if is_id and _nests(keys[0], others) else []
    for name in found:
        if name != label:
            cast.give(name, "id", "it tells recordings apart")
    return ids + found


def _repeated(cast: Casting, ids: list[str], times: np.ndarray) -> float:
    """Of some recordings' rows, those whose time has been there already."""
    codes = recording_codes(cast.frame, [*ids, *cast.having("sensor")])
    rows = np.flatnonzero(codes % min(1 + len(codes) // _SAMPLED_ROWS, 97) == 0)[
        : 4 * _SAMPLED_ROWS
    ]
    return float(pd.DataFrame({"id": codes[rows], "time": times[rows]}).duplicated().mean())


def _nests(key: Column, others: list[Column]) -> bool:
    is_unbroken = round(len(key) / run_length(key)) == key.n_distinct
    coarser = [c for c in others if c.n_distinct < key.n_distinct or not c.is_discrete]
    return any(_is_constant_within(key.distinct[0], c) for c in coarser) and (
        is_unbroken or key.is_text or key.n_distinct > 2
    )


def _is_constant_within(codes: np.ndarray, column: Column) -> bool:
    cells = column.distinct[0] if column.is_discrete else np.nan_to_num(column.numbers, nan=np.inf)
    one_of_each = np.empty(codes.max() + 1, cells.dtype)
    one_of_each[codes] = cells
    return bool((one_of_each[codes] == cells).all())


def _choose_unnamed_label(cast: Casting, ids: list[str]) -> None:
    if "label" in cast.settled:
        return
    codes = recording_codes(cast.frame, ids)
    varied = [c for c in cast.spare if not is_time(c) and c.n_distinct > 1]
    steady = [c for c in varied if codes.any() and _is_constant_within(codes, c)]
    spells = [
        c for c in varied if c not in steady and is_key(c, None) and c.n_distinct <= _MANY_LABELS
    ]
    found = [column for column in steady if column.is_discrete] or steady
    found = found + spells if cast.keys.window else found or spells
    found = without_codes(found)
    if len(found) == 1 and is_named(found[0], names.CIRCUMSTANCE):
        raise cast.ask("label", found, f"no column has a label's name. If {found[0].name!r} is it")
    cast.choose("label", found, "no other column holds its value over a stretch of time")
    if not found:
        raise UserError(
            "no column looks like labels. If the files' paths hold them, set data.path_pattern, "
            "such as '{label}/*'; if another file does, data.labels_file; or else data.label_column"
            if cast.frame.fields
            else "time runs down the rows, and no column looks like labels. Set data.label_column "
            "or data.labels_file or, if there is a series in each column, turn the table so that "
            "each row is one, with its label"
        )
