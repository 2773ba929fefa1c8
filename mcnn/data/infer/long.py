"""Which columns of a long table tell its recordings apart, and which holds its labels."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mcnn.data.files.column import Column
from mcnn.data.files.frame import Frame
from mcnn.data.infer import names
from mcnn.data.infer.casting import MIN_RUN, Casting, gathers, is_named, run_length, without_codes
from mcnn.data.infer.clock import choose_clock
from mcnn.data.long import holds_numbers, recording_codes
from mcnn.data.schema import Schema
from mcnn.data.time.stamps import find_packing, is_time, read_clock
from mcnn.errors import UserError

_REPEATED = 0.2  # More repeated times than this share are a sign of a missing key.
_SAMPLED_ROWS = 50_000
_MANY_LABELS = 40


def infer_keys(cast: Casting, labels_file: Frame | None) -> Schema:
    """All but the channels, which show only once the rows are in order."""
    trained = cast.purpose.trained
    trained = trained if trained and trained.layout == "long" else None
    if labels_file:  # These keys may be meant for it.
        theirs = labels_file.columns.keys() - cast.frame.columns.keys()
        asked, group = (
            None if name in theirs else name
            for name in (cast.keys.label_column, cast.keys.group_column)
        )
        cast.keys = replace(cast.keys, label_column=asked, group_column=group)
        cast.settled.add("label")
    _take_given_roles(cast, trained)
    choose_clock(cast)
    cast.choose_units()
    labels = [c for c in cast.named_labels() if c.name.lower() != "y" or run_length(c) >= MIN_RUN]
    outcomes = [column for column in cast.named(names.OUTCOME) if column.is_discrete]
    cast.choose("label", labels or outcomes, "its name")
    times, packing = None, None
    if time := cast.column("time"):
        packing = trained.packing if trained else find_packing(time.numbers)
        times = read_clock(time, cast.column("day"), packing).seconds
    ids = _choose_ids(cast, times, trained)
    if cast.purpose.labels is True and "label" not in cast.settled:
        _choose_unnamed_label(cast, ids)
    label, n_series = cast.column("label"), _MANY_LABELS
    if label and not label.is_discrete and not cast.keys.window:
        n_series = min(recording_codes(cast.frame, ids).max() + 1, _MANY_LABELS)
    return cast.schema(
        label,
        n_series,
        layout="long",
        ids=tuple(ids),
        day=cast.one("day"),
        packing=packing,
        rate=cast.keys.rate or (trained and trained.rate),
        step=trained and trained.step,
    )


def _take_given_roles(cast: Casting, trained: Schema | None) -> None:
    frame, asked = cast.frame, cast.keys.label_column
    if asked in ("first", "last") and asked not in frame.columns:
        own = [column.name for column in cast.spare if column.name not in frame.fields]
        cast.settle("label", own[0 if asked == "first" else -1], "data.label_column")
    cast.take_given_roles(trained)
    if trained:
        if trained.time and not cast.one("time"):
            raise UserError(f"it has no values in a column {trained.time!r}, which training had")
        if cast.purpose.labels is True and "label" not in cast.settled:
            raise UserError(f"it has no labels in a column {trained.label!r}, which training had")
        cast.settled |= {"time", "label"}
        # Columns that are known by their numbers shift if one before them is dropped.
        keys = (trained.label, trained.time, *trained.ids, *trained.left_out)
        places = [int(name) for name in keys if name and name.isdigit() and not trained.has_header]
        last = max((int(name) for name in trained.channels if name.isdigit()), default=0)
        if places and min(places) < last and str(max(places)) not in frame.columns:
            raise UserError(f"it has no header, so it needs all {max(places)} columns of training")
    channels = {name.lower() for name in cast.keys.channels or (trained or Schema()).channels}
    for column in cast.spare:
        if column.name.lower() in channels:
            cast.give(column, "channel", "so that it takes no other role")


def _choose_ids(cast: Casting, times: np.ndarray | None, trained: Schema | None) -> list[str]:
    """Those that are named, and then any that the rows cannot be told apart without."""
    frame, label = cast.frame, cast.having("label")
    known = [name for name in (trained.ids if trained else ()) if name in frame.columns]
    is_settled = "id" in cast.settled or (trained and len(known) == len(trained.ids))
    for column in cast.spare:
        if column.name in frame.fields:
            is_file = column.name == "file"
            cast.give(column, "id", "each file is a recording" if is_file else "data.path_pattern")
        elif column.name in known:
            cast.give(column, "id", "as in training")
        elif (
            not is_settled and is_named(column, names.RECORDING, names.SESSION) and gathers(column)
        ):
            cast.give(column, "id", "its name")
    ids = cast.having("subject", "session", "id") + [name for name in label if name in known]
    keys = sorted((c for c in cast.spare if _is_key(c, times)), key=lambda c: -c.n_distinct)
    sensors = [c for c in keys if is_named(c, names.CHANNEL) and _alternates(cast, c, ids, times)]
    cast.choose("sensor", sensors, "its name, and its values take turns in a recording")
    keys, found = [column for column in keys if column.name not in cast.roles], list[str]()
    if times is not None and not is_settled and (share := _repeated(cast, ids, times)) > _REPEATED:
        for column in keys + [frame[name] for name in label if frame[name].is_discrete]:
            fewer = _repeated(cast, [*ids, *found, column.name], times)
            if share > _REPEATED and fewer < share - 0.01:
                found, share = [*found, column.name], fewer
        found *= share <= _REPEATED
        if found and ids and found != label:
            _check_for_channel_names(cast, ids, frame[found[0]])
    elif keys and not (is_settled or ids or cast.keys.window):
        # On one clock, it is a key that the label goes with.
        others = [frame[name] for name in label] or keys[1:]
        coarser = [c for c in others if c.n_distinct < keys[0].n_distinct or not c.is_discrete]
        found = [keys[0].name] * any(_is_constant_within(keys[0].distinct[0], c) for c in coarser)
    for name in set(found) - set(label):
        cast.give(name, "id", "it tells recordings apart")
    return ids + found


def _alternates(cast: Casting, column: Column, ids: list[str], times: np.ndarray | None) -> bool:
    """Whether a recording has several of its values, and not just one after another."""
    codes, places = recording_codes(cast.frame, ids), column.distinct[0]
    n_pairs = recording_codes(cast.frame, [*ids, column.name]).max() + 1
    if times is None or n_pairs == codes.max() + 1:
        return bool(n_pairs > codes.max() + 1)
    return bool(np.count_nonzero(np.diff(places[np.lexsort([times, codes])])) > 2 * n_pairs)


def _check_for_channel_names(cast: Casting, ids: list[str], key: Column) -> None:
    """Words that every recording has, beside a single column of values, are no sure id."""
    n_ids, n_pairs = (recording_codes(cast.frame, n).max() + 1 for n in (ids, [*ids, key.name]))
    is_crossed = key.is_text and n_pairs == n_ids * key.n_distinct
    if is_crossed and "sensor" not in cast.settled and sum(map(holds_numbers, cast.spare)) == 1:
        raise cast.ask("sensor", [key], f"{key.name!r} may name a channel in each row")


def _is_key(column: Column, times: np.ndarray | None) -> bool:
    """Whether it holds each value over a stretch of time, as a sensor's whole numbers do not."""
    if not (column.is_discrete and gathers(column)) or is_time(column):
        return False
    if not holds_numbers(column) or run_length(column) >= MIN_RUN:
        return True
    if times is None or MIN_RUN * column.n_distinct >= len(column):
        return False
    # In shuffled rows, a key's value is there at one time and again at the next.
    ticks = pd.factorize(times, sort=True)[0]
    pairs = np.sort(column.distinct[0] * np.int64(len(ticks) + 1) + ticks)
    return bool(np.mean(np.diff(pairs) <= 1) > 0.9)


def _repeated(cast: Casting, ids: list[str], times: np.ndarray) -> float:
    """Of some recordings' rows, the share whose time has been there already."""
    codes = recording_codes(cast.frame, ids)
    is_sampled = np.arange(codes.max() + 1) % (1 + len(codes) // _SAMPLED_ROWS) == 0
    rows = np.flatnonzero(is_sampled[codes])
    keys = [codes, times, *(cast.frame[name].distinct[0] for name in cast.having("sensor"))]
    return float(pd.MultiIndex.from_arrays([key[rows] for key in keys]).duplicated().mean())


def _is_constant_within(codes: np.ndarray, column: Column) -> bool:
    cells = column.distinct[0] if column.is_discrete else np.nan_to_num(column.numbers, nan=np.inf)
    one_of_each = np.empty(int(codes.max()) + 1, cells.dtype)
    one_of_each[codes] = cells
    return bool((one_of_each[codes] == cells).all())


def _choose_unnamed_label(cast: Casting, ids: list[str]) -> None:
    codes = recording_codes(cast.frame, ids)
    varied = [c for c in cast.spare if not is_time(c) and c.n_distinct > 1]
    steady = [c for c in varied if codes.any() and _is_constant_within(codes, c)]
    spells = [c for c in varied if c.n_distinct <= _MANY_LABELS and _is_key(c, None)]
    found = [column for column in steady if column.is_discrete] or steady
    found = without_codes(
        list(dict.fromkeys(found + spells * (not found or bool(cast.keys.window))))
    )
    if len(found) == 1 and is_named(found[0], names.CIRCUMSTANCE):
        raise cast.ask("label", found, f"no column has a label's name; {found[0].name!r} could be")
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
