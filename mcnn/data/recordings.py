"""Recordings on an even grid, and the one cutter that makes series of them."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from mcnn.data import limits
from mcnn.data.files.frame import Frame
from mcnn.data.labels import UNLABELLED, RowLabels
from mcnn.data.reading import Cuts, Reading, counted
from mcnn.data.schema import Schema
from mcnn.errors import UserError

Columns = dict[str, np.ndarray]


class Recordings(NamedTuple):
    """They lie end to end, as unbroken stretches of points."""

    frame: Frame
    channels: Sequence[Callable[[], np.ndarray]]  # called one at a time, to spare memory
    stretches: Cuts
    rows: np.ndarray  # for each point, its row in `frame`
    labels: RowLabels | None
    ranks: np.ndarray  # each recording's place in time
    starts_at: Callable[[np.ndarray], Columns]  # says when some points were


def cut(recordings: Recordings, schema: Schema, needs_labels: bool) -> Reading:
    """Windows, or else a series for each stretch. This uses up the frame.

    Windows keep clear of rows with no label only if it `needs_labels`.
    """
    frame, _, stretches, rows, labels, ranks, _ = recordings
    n_points, left_out, notes = int(stretches.lengths.sum()), [], []
    if labels and (needs_labels or not schema.window):
        spells = None if schema.window or labels.spells is None else labels.spells[rows]
        stretches = _labelled(stretches, labels.codes[rows], spells, not needs_labels)
        if not len(stretches.starts):
            raise UserError("no row has a label")
        if n_unlabelled := n_points - int(stretches.lengths.sum()):
            left_out.append(f"{counted(n_unlabelled, 'point')} with no label")
    cuts = _windows(stretches, schema, needs_labels) if schema.window else stretches
    if np.median(cuts.lengths) < 2 and len(cuts.starts) > 1:
        raise UserError("most series would have one point; each point of a series needs its label")
    covered = np.minimum(cuts.lengths, np.diff(cuts.starts, append=len(rows))).sum()
    if n_spare := int(stretches.lengths.sum() - covered):
        left_out.append(f"{counted(n_spare, 'point')} short of a window, at a gap or an end")

    y, is_labelled = None, None
    if labels and len(labels.classes):
        y, is_labelled, n_mixed = _series_labels(recordings, labels, cuts, schema, needs_labels)
        if n_mixed and y.dtype.kind != "f":
            notes.append(f"{n_mixed:,} windows with several labels take their commonest")
    keys, units = ids_of(frame, schema, rows[cuts.starts])
    if are_parts := bool(schema.window) or len(cuts.starts) > len(np.unique(cuts.recordings)):
        keys, units = (
            keys | recordings.starts_at(cuts.starts),
            {**units, "recording": units.get("recording", cuts.recordings)},
        )
    sequence = np.lexsort([cuts.starts, ranks[cuts.recordings]]).argsort()

    frame.release()  # The series need its memory.
    X = _gathered(recordings.channels, cuts)
    if not (has_values := ~np.isnan(X).reshape(len(X), -1).all(axis=1)).any():
        raise UserError("no series has any values")
    reading = Reading(
        X,
        y,
        schema,
        units,
        sequence,
        cuts if are_parts else None,
        keys,
        is_labelled,
        notes,
        left_out,
    )
    return reading.only(has_values, "with no values")


def ids_of(frame: Frame, schema: Schema, rows: np.ndarray) -> tuple[Columns, Columns]:
    """The ids that stand in `rows`, and the units that they declare."""
    keys = {name: frame[name].take(rows).written() for name in schema.ids if name != schema.label}
    levels = {"subject": [schema.subject], "session": [schema.session]}
    if schema.layout == "wide":
        levels["recording"] = [n for n in keys if n not in (schema.subject, schema.session)]
    units: Columns = {}
    for unit, names in levels.items():
        for name in filter(None, names):
            coarser = [np.char.add(above, "/") for above in list(units.values())[-1:]]
            units[unit] = reduce(np.char.add, [*coarser, frame[name].take(rows).written()])
    if len(set(units.get("recording", ()))) == len(rows):
        del units["recording"]
    return keys, units


def _labelled(
    stretches: Cuts, codes: np.ndarray, spells: np.ndarray | None, keeps_unlabelled: bool
) -> Cuts:
    """The parts that have labels. A recording with none at all may be kept whole."""
    marks = codes == UNLABELLED if spells is None else spells
    starts = np.union1d(stretches.starts, np.flatnonzero(marks[1:] != marks[:-1]) + 1)
    owners = stretches.starts.searchsorted(starts, side="right") - 1
    ends = np.append(starts[1:], len(codes)).clip(
        max=(stretches.starts + stretches.lengths)[owners]
    )
    recordings, kept = stretches.recordings[owners], codes[starts] != UNLABELLED
    kept |= keeps_unlabelled & ~np.isin(recordings, recordings[kept])
    kept &= ends > starts
    return Cuts(recordings[kept], starts[kept], (ends - starts)[kept])


def _windows(stretches: Cuts, schema: Schema, is_training: bool) -> Cuts:
    """A recording with no whole window keeps its longest stretch as it is."""
    recordings, starts, lengths = stretches
    window = schema.window or 0
    if is_training and lengths.max() < window:
        raise UserError(
            f"data.window={window} is longer than every recording; the longest stretch with labels "
            f"and no gap has {counted(lengths.max(), 'point')}"
        )
    hop = schema.hop or window
    counts = np.maximum((lengths - window) // hop + 1, 0)
    by_length = np.lexsort([-lengths, recordings])
    longest = by_length[np.unique(recordings[by_length], return_index=True)[1]]
    counts[longest] = np.maximum(counts[longest], 1)
    limits.check_values("the windows", int(counts.sum()), min(window, lengths.max()))
    stretch = np.repeat(np.arange(len(counts)), counts)
    offsets = hop * (np.arange(len(stretch)) - (counts.cumsum() - counts)[stretch])
    return Cuts(recordings[stretch], starts[stretch] + offsets, lengths[stretch].clip(max=window))


def _gathered(channels: Sequence[Callable[[], np.ndarray]], cuts: Cuts) -> np.ndarray:
    """(case, [channel,] time), padded with NaN."""
    longest = int(cuts.lengths.max())
    limits.check_values("the series", len(cuts.starts) * len(channels), longest)
    X = np.full((len(cuts.starts), len(channels), longest), np.nan)
    spans = list(zip(cuts.starts.tolist(), cuts.lengths.tolist(), strict=True))
    for channel, points_of in enumerate(channels):
        points = points_of()
        for series, (start, length) in zip(X[:, channel], spans, strict=True):
            series[:length] = points[start : start + length]
        del points
    return X if len(channels) > 1 else X[:, 0]


def _series_labels(
    recordings: Recordings, labels: RowLabels, cuts: Cuts, schema: Schema, is_training: bool
) -> tuple[np.ndarray, np.ndarray | None, int]:
    """Each series' commonest label or mean target, which have one, and how many hold several."""
    classes, codes = labels.classes, labels.codes[recordings.rows]
    own = codes[cuts.starts]
    changes = np.flatnonzero(codes[1:] != codes[:-1]) + 1
    nexts = np.append(changes, len(codes))[changes.searchsorted(cuts.starts, side="right")]
    mixed = np.flatnonzero(nexts < cuts.starts + cuts.lengths)
    if len(mixed) and not schema.window:
        point = nexts[mixed[0]]
        before, after = classes[codes[point - 1 : point + 1]].tolist()
        raise recordings.frame.places.line(recordings.rows[point]).error(
            f"the label in {schema.label!r} changes within a recording, from {before!r} to "
            f"{after!r}. If that is meant, set data.window to the number of points that one label "
            "should be judged on, or data.id_column"
        )
    y = classes[own]
    for case in mixed.tolist():
        inside = codes[cuts.starts[case] :][: cuts.lengths[case]]
        if schema.are_targets:
            own[case], y[case] = inside.max(), classes[inside[inside != UNLABELLED]].mean()
        else:
            own[case] = np.bincount(inside.astype(int) + 1).argmax() - 1
            y[case] = classes[own[case]]
    if is_training and not schema.are_targets:
        present = np.unique(codes[np.append(0, changes)])
        if len(lost := np.setdiff1d(present[present != UNLABELLED], own)):
            raise UserError(
                f"no window is mostly of class {classes[lost[0]].item()!r}; shorten data.window, "
                "or add the class to data.ignore_labels"
            )
    return y, None if own.min() != UNLABELLED else own != UNLABELLED, len(mixed)
