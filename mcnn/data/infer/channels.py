"""Which of a long table's spare columns are measurements."""

from dataclasses import replace

import numpy as np

from mcnn.data.files.column import Column
from mcnn.data.infer import names
from mcnn.data.infer.casting import LEFT_OUT, Casting, counts_up, is_named, renames
from mcnn.data.keys import as_key
from mcnn.data.long import Timeline, holds_numbers
from mcnn.data.schema import Schema
from mcnn.data.time.stamps import is_time
from mcnn.errors import UserError

_SAMPLED_ROWS = 50_000
_MIN_TICKS = 10
_FEW_STATES, _LONG_SPELL = 40, 20  # as a label has, in rows
_EPOCH = 1e9  # seconds since 1970


def infer_channels(cast: Casting, timeline: Timeline, schema: Schema) -> Schema:
    frame, trained = timeline.frame, cast.purpose.trained
    cast.frame = frame
    keys = set(cast.having("label", "subject", "session", "id", "time", "day", "sensor"))
    cast.roles = {name: role for name, role in cast.roles.items() if name in keys}
    if cast.keys.channels:
        channels, reason = _asked(cast), "data.channels"
    elif trained and trained.layout == "long":
        channels, reason = list(trained.channels), "as in training"
        if absent := [n for n in channels if n not in frame.columns or frame[n].is_empty]:
            raise UserError(f"it has no values in a column {absent[0]!r}, which training had")
    else:
        channels, reason = _measurements(cast, timeline), "its numbers vary within a recording"
    for name in channels:
        cast.give(name, "channel", reason)
    for column in cast.spare:
        cast.give(column, LEFT_OUT, "it is not among the channels")
    spare = [frame[name] for name in cast.having(LEFT_OUT)]
    spare = [column for column in spare if column.is_discrete and not is_time(column)]
    rows = (
        timeline.order[:: schema.window] if schema.window else timeline.order[timeline.starts[:-1]]
    )
    steady = [
        c for c in spare if timeline.is_constant_within(c) or _n_spells(timeline, c) == c.n_distinct
    ]
    coarse_ids = [frame[name] for name in schema.ids[:-1] if name != schema.label]
    cast.ask_about_groups(steady + coarse_ids, rows)
    left_out = () if frame.header else tuple(cast.having(LEFT_OUT))
    return replace(schema, channels=tuple(channels), left_out=left_out)


def _asked(cast: Casting) -> list[str]:
    """A sensor's name, or a column's, stands for all the channels that were joined under it."""
    known, found = [column.name for column in cast.spare], []
    for name in cast.keys.channels:
        parts = [n for n in known if n.startswith(f"{name}_") or n.endswith(f"_{name}")]
        is_joined = cast.one("sensor") and parts and name not in known
        found += parts if is_joined else [str(cast.called(name, "channels", known))]
    return list(dict.fromkeys(found))


def _measurements(cast: Casting, timeline: Timeline) -> list[str]:
    """An age would give the subject away, a clock the time, and a second label the answer."""
    cast.check_names_differ()
    label, doubts = cast.column("label"), {}
    for column in cast.spare:
        if is_time(column) or not holds_numbers(column):
            cast.give(column, LEFT_OUT, "it holds no measurements")
        elif timeline.is_constant_within(column):
            cast.give(column, LEFT_OUT, "it is constant in each recording")
        elif (drift := _drift(timeline, column)) == "clock":
            cast.give(column, LEFT_OUT, "it is a clock or a count")
        elif label and column.is_discrete and label.is_discrete and renames(column, label):
            cast.give(column, LEFT_OUT, "it numbers the labels")
        elif drift:
            doubts[column.name] = "runs one way from start to end, as a clock does"
        elif (
            column.is_discrete
            and column.n_distinct <= _FEW_STATES
            and (
                _LONG_SPELL * _n_spells(timeline, column) <= len(column)
                or is_named(column, names.LABEL, names.OUTCOME)
            )
        ):
            doubts[column.name] = "holds a few values for long stretches, as a label or an id does"
    found = [column.name for column in cast.spare]
    if not found:
        raise UserError("no column of numbers varies within a recording; check data.id_column")
    if doubts and (sure := [name for name in found if name not in doubts]):
        name, doubt = next(iter(doubts.items()))
        raise UserError(
            f"{name!r} {doubt}, and could give the answer away. Set {as_key('channels', sure)}, "
            "and add it only if it is a measurement"
        )
    return found


def _n_spells(timeline: Timeline, column: Column) -> int:
    places = column.distinct[0][timeline.order]
    return 1 + int(np.count_nonzero(places[1:] != places[:-1]))


def _drift(timeline: Timeline, column: Column) -> str:
    """Returns "clock" for one beyond doubt, and "drift" if it otherwise never starts afresh.

    A temperature that climbs in every recording does start afresh.
    """
    rows = timeline.order[:_SAMPLED_ROWS]
    is_index = column.name.isdigit() and column.is_discrete and column.n_distinct == len(column)
    if is_index or counts_up(column) or counts_up(column.take(rows)):
        return "clock"
    values = column.take(rows).measured()
    steps, ticks = np.diff(values), np.diff(timeline.times[:_SAMPLED_ROWS])
    is_inside = np.isfinite(steps) & ~np.isin(np.arange(1, len(rows)), timeline.starts)
    inside, ticks = steps[is_inside], ticks[is_inside]
    if len(inside) < _MIN_TICKS or not inside.any():
        return ""
    if min(np.mean(inside < 0), np.mean(inside > 0)) > 0.01 * np.mean(inside != 0):
        return ""
    is_exact = any(
        np.mean(np.abs(rates - (usual := np.median(rates))) < 0.01 * abs(usual)) > 0.9
        for rates in (inside, inside[ticks > 0] / ticks[ticks > 0])
        if len(rates)
    )
    if is_exact or is_named(column, names.COUNTER, names.TIME) or np.nanmin(values) > _EPOCH:
        return "clock"
    spans = [values[span] for span in timeline.spans() if np.isfinite(values[span]).any()]
    covered = sum(np.nanmax(own) - np.nanmin(own) for own in spans)
    is_onward = covered <= 1.01 * (np.nanmax(values) - np.nanmin(values))
    return "drift" if is_onward and np.count_nonzero(inside) >= _MIN_TICKS else ""
