"""From a long table's columns to series, with their labels, subjects and ids."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mcnn.data.files.source import Line
from mcnn.data.labels import parse_labels
from mcnn.data.long.channels import find_channels
from mcnn.data.long.frames import Column
from mcnn.data.long.roles import (
    Columns,
    Roles,
    find_roles,
    is_constant_within,
    recording_codes,
    repeated_share,
)
from mcnn.data.reading import Reading, Wanted
from mcnn.data.roles import only, possible_groups
from mcnn.data.sampling import to_grid
from mcnn.data.times import DAY, find_packing, unpacked, unwrapped
from mcnn.data.windows import Cuts, cut, plan_cuts, window_labels
from mcnn.errors import UserError


def read_long(columns: Columns, wanted: Wanted, source: str) -> Reading:
    trained = wanted.schema if wanted.schema and "channels" in wanted.schema else None
    roles = _as_trained(columns, trained, wanted) if trained else find_roles(columns, wanted)
    for name in roles.ids:
        columns[name].check_filled()
    recordings = recording_codes(columns, roles.ids)
    spare = {n: c for n, c in columns.items() if n not in (roles.time, roles.label, *roles.ids)}
    clock, packing = columns[roles.time] if roles.time else None, None
    if clock and not clock.is_time:
        packing = trained.get("packing") if trained else find_packing(clock.numbers)
    times = _times(clock, packing, recordings) if clock else _row_numbers(recordings)
    channels = trained["channels"] if trained else find_channels(spare, recordings, times)
    if roles.label and not trained and columns[roles.label].is_discrete:
        # Such as the label's code beside its name.
        label = columns[roles.label].codes
        channels = [n for n in channels if not is_constant_within(label, columns[n])] or channels
    if roles.time and not trained:
        _check_not_melted(columns, roles, spare, channels)
    values = [_finite(columns[name]) for name in channels]
    step = trained["step"] if trained and roles.time and trained["time"] else None
    grid = to_grid(values, recordings, times, step, cut_at_gaps=bool(wanted.window))
    cuts = plan_cuts(grid.recordings, grid.starts[:-1], np.diff(grid.starts), wanted)
    firsts, notes = grid.rows[cuts.starts], list(grid.notes)

    y = None
    if roles.label and wanted.labels:
        y = _labels(columns[roles.label], recordings, grid.rows, cuts, wanted, source, notes)
    group = roles.group
    if not (group or trained or wanted.group_column):
        steady = [n for n in columns if n not in (roles.time, roles.label, *channels)]
        steady = [
            n
            for n in steady
            if columns[n].is_discrete and is_constant_within(recordings, columns[n])
        ]
        own = np.unique(cuts.recordings, return_index=True)[1]
        codes = {name: columns[name].codes[firsts[own]] for name in steady}
        group = only(possible_groups(codes, None if y is None else y[own]), "group")
    shown = [name for name in roles.ids if name != roles.label]
    keys = {name: columns[name].written(firsts) for name in shown}
    if wanted.window:
        keys |= (
            {roles.time: columns[roles.time].written(firsts)}
            if roles.time
            else {"start": times[firsts].astype(int)}
        )
    n_recordings, ids = recordings.max() + 1, " and ".join(map(repr, roles.ids))
    found = [f"{n_recordings} recording{'s' * int(n_recordings > 1)}" + f" by {ids}" * bool(ids)]
    found += [f"time from {roles.time!r}" if roles.time else "time from the order of the rows"]
    found += [f"channels {', '.join(channels[:12])}" + ", ..." * (len(channels) > 12)]
    return Reading(
        cut(grid.values, cuts),
        y,
        f"column {roles.label!r}",
        [repr(name) for name in spare if name not in (*channels, group)],
        groups=columns[group].written(firsts) if group else None,
        group_column=group,
        keys=keys,
        cuts=cuts if wanted.window else None,
        notes=found + notes,
        schema=roles._asdict()
        | {"group": group, "channels": channels, "step": grid.step, "packing": packing},
    ).without_empty_series()


def _as_trained(columns: Columns, trained: Mapping[str, Any], wanted: Wanted) -> Roles:
    """New data may lack the labels and subjects, and be a single recording with no id."""
    if absent := [n for n in [trained["time"], *trained["channels"]] if n and n not in columns]:
        raise UserError(f"it has no values in a column {absent[0]!r}, which training had")
    label, group = (
        n if n in columns else None
        for n in (wanted.label_column or trained["label"], trained["group"])
    )
    if wanted.labels is True and not label:
        raise UserError(f"it has no labels in a column {trained['label']!r}, which training had")
    return Roles(
        trained["time"], [name for name in trained["ids"] if name in columns], group, label
    )


def _times(column: Column, packing: str | None, recordings: np.ndarray) -> np.ndarray:
    times = column.elapsed
    if packing and np.isfinite(times).all():
        times = unpacked(column.numbers, packing)
    if not np.isfinite(times).all():
        raise column.error(~np.isfinite(times), "has no time")
    period = DAY if packing and packing.startswith("%H") else column.period
    return unwrapped(times, recordings, period) if period else times


def _row_numbers(recordings: np.ndarray) -> np.ndarray:
    order, counts = np.argsort(recordings, kind="stable"), np.bincount(recordings)
    numbers = np.empty(len(order))
    numbers[order] = np.arange(len(order)) - np.repeat(counts.cumsum() - counts, counts)
    return numbers


def _check_not_melted(columns: Columns, roles: Roles, spare: Columns, channels: list[str]) -> None:
    """Read as it stands, each sensor would become a recording, or all would be interleaved."""
    if len(channels) > 1:
        return
    for name in [name for name in [*roles.ids, *spare] if columns[name].is_text]:
        if name.lower() in ("variable", "channel", "sensor", "axis", "signal", "kind", "feature"):
            others = recording_codes(columns, [other for other in roles.ids if other != name])
            if repeated_share(others, columns[str(roles.time)]) > 0.4:
                raise UserError(
                    f"column {name!r} names a channel in each row; give each its own column"
                )


def _finite(column: Column) -> np.ndarray:
    if np.isinf(column.numbers).any():
        raise column.error(np.isinf(column.numbers), "is infinite")
    return column.numbers


def _labels(
    column: Column,
    recordings: np.ndarray,
    rows: np.ndarray,
    cuts: Cuts,
    wanted: Wanted,
    source: str,
    notes: list[str],
) -> np.ndarray | None:
    column.check_filled()
    if not wanted.window and not is_constant_within(recordings, column):
        usual = column.codes[np.unique(recordings, return_index=True)[1]][recordings]
        row = int(np.argmax(column.codes != usual))
        before, after = (column.texts[codes[row]][:40] for codes in (usual, column.codes))
        raise UserError(
            f"the label in {column.name!r} changes within a recording, from {before!r} to "
            f"{after!r} in data row {row + 1}. If that is meant, set data.window to the number of "
            "points that one label should be judged on, or data.id_column"
        )
    # Targets repeat in every row, so it is the series that show whether they are classes.
    has_fractions = not column.is_discrete and len(column.texts) > min(
        max(3, len(cuts.starts) / 2), 20
    )
    cells = [Line(source, 0, text) for text in column.texts]
    labels = parse_labels(cells, True, are_targets=has_fractions)
    assert labels is not None
    labels, merged = np.unique(labels, return_inverse=True)
    y, n_mixed = window_labels(merged[column.codes[rows]], labels, cuts)
    if y.dtype.kind != "f" and n_mixed:
        notes.append(f"{n_mixed} windows with several labels take their commonest")
    if y.dtype.kind != "f" and wanted.labels is True and (lost := np.setdiff1d(labels, y)).size:
        raise UserError(f"no window is mostly of class {lost[0].item()!r}; shorten data.window")
    return y
