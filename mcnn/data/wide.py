"""From a frame with a series in each row, and its Schema, to series."""

import logging
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd

from mcnn.data.files.cells import is_word
from mcnn.data.files.column import Column
from mcnn.data.files.frame import Frame
from mcnn.data.labels import UNLABELLED, RowLabels, read_labels
from mcnn.data.long import recording_codes
from mcnn.data.reading import Cuts, Reading
from mcnn.data.recordings import Recordings, cut, ids_of
from mcnn.data.schema import Schema
from mcnn.data.time.stamps import read_clock

logger = logging.getLogger(__name__)

_SUMMARY_NAMES = frozenset({"total", "totals", "grand total", "sum", "mean", "average"})


def read_wide(frame: Frame, schema: Schema, needs_labels: bool) -> Reading:
    X, rows = _values(frame, schema), np.arange(len(frame))
    labels = read_labels(frame[schema.label], schema) if schema.label else None
    if schema.label and not schema.are_targets:
        _check_for_stray_row(frame[schema.label])
    if schema.channel_column:
        X, rows = _joined(frame, schema, X, labels)
    if (is_empty := np.isnan(X).all(axis=(1, 2))).any():
        line = frame.places.line(rows[is_empty.argmax()])
        raise line.error("the series has no values; each line must hold one whole series")
    times = read_clock(frame[schema.time]).seconds[rows] if schema.time else rows
    ranks, lengths = times.argsort(kind="stable").argsort(), Reading(X, None).lengths
    _warn_of_odd_length(frame, rows, lengths)
    if schema.window:
        starts, width = np.arange(len(X)) * X.shape[2], X.shape[2]

        def starts_at(points: np.ndarray) -> dict[str, np.ndarray]:
            return ({} if schema.ids else {"series": points // width}) | {"start": points % width}

        channels = [partial(np.ravel, X[:, channel]) for channel in range(X.shape[1])]
        stretches = Cuts(np.arange(len(X)), starts, lengths)
        whole = Recordings(frame, channels, stretches, rows.repeat(width), labels, ranks, starts_at)
        reading = cut(whole, schema, needs_labels)
        return reading._replace(notes=[*reading.notes, f"windows of {len(X)} recordings"])

    y, is_labelled = None, None
    if labels and len(labels.classes):
        y, is_labelled = labels.classes[labels.codes[rows]], labels.codes[rows] != UNLABELLED
    elif needs_labels:
        raise frame.places.line(0).error("the label is missing, as in every row")
    keys, units = ids_of(frame, schema, rows)
    known = None if is_labelled is None or is_labelled.all() else is_labelled
    reading = Reading(X if X.shape[1] > 1 else X[:, 0], y, schema, units, ranks, None, keys, known)
    return reading.labelled() if needs_labels else reading


def _values(frame: Frame, schema: Schema) -> np.ndarray:
    """(row, channel, time)."""
    if (X := frame.series) is not None:
        if (is_infinite := np.isinf(X).any(axis=(1, 2))).any():
            line = frame.places.line(int(is_infinite.argmax()))
            raise line.error("a value is infinite; write NaN for a missing value")
        return X[:, [int(name) - 1 for name in schema.channels]] if schema.channels else X
    taken = {schema.label, schema.channel_column, *schema.ids, *schema.left_out, *frame.fields}
    points = schema.points or [[name for name in frame.columns if name not in taken]]
    if not points[0]:
        raise frame.places.line(0).error("the series has no values; each line must hold a series")
    X = np.empty((len(frame), len(points), len(points[0])))
    for channel, names in enumerate(points):
        for place, name in enumerate(names):
            X[:, channel, place] = frame[name].measured()
    return X


def _joined(
    frame: Frame, schema: Schema, X: np.ndarray, labels: RowLabels | None
) -> tuple[np.ndarray, np.ndarray]:
    """From a row for each channel. Where the ids repeat, rows are paired in their order."""
    column = frame[str(schema.channel_column)]
    channels = pd.Index(schema.channels).get_indexer(column.written())
    used = np.flatnonzero(channels >= 0)
    keys = pd.DataFrame({"ids": recording_codes(frame, schema.ids), "channel": channels}).iloc[used]
    keys["turn"] = keys.groupby(["ids", "channel"]).cumcount()
    cases = keys.groupby(["ids", "turn"], sort=False).ngroup().to_numpy()
    rows = np.full((cases.max() + 1, len(schema.channels)), -1)
    rows[cases, channels[used]] = used
    if (rows < 0).any():
        case, channel = np.argwhere(rows < 0)[0]
        line = frame.places.line(rows[case].max())
        raise line.error(f"this series has no row for the channel {schema.channels[channel]!r}")
    if labels and (differs := labels.codes[rows] != labels.codes[rows[:, :1]]).any():
        line = frame.places.line(rows[differs][0])
        raise line.error(
            f"the label differs from that of the series' other channels in {column.name!r}; if "
            "each row is a series of its own, set data.channel_column=none"
        )
    return X[rows].reshape(len(rows), -1, X.shape[2]), rows[:, 0]


def _check_for_stray_row(column: Column) -> None:
    """A spreadsheet's total or a second header would otherwise become a class of one."""
    places, texts = column.distinct
    counts, last = np.bincount(places), texts[places[-1]].lower()
    if last in _SUMMARY_NAMES and counts[places[-1]] == 1:
        raise column.places.line(-1).error(f"a {last!r} row is not a series; delete the line")
    words = [place for place, text in enumerate(texts) if is_word(text)]
    if counts[words].sum() == 1 and np.isfinite(column.numbers).sum() > 2:
        raise column.places.line(int(np.argmax(places == words[0]))).error(
            f"the label {texts[words[0]][:40]!r} is the only one that is not a number; "
            "delete the line if it is not a series"
        )


def _warn_of_odd_length(frame: Frame, rows: np.ndarray, lengths: np.ndarray) -> None:
    """Series may differ in length, but a single odd one is more often a damaged line."""
    counts = Counter(lengths.tolist()).most_common()
    if frame.series is None and len(rows) > 2 and counts[0][1] == len(rows) - 1:
        (usual, _), (odd, _) = counts
        line = frame.places.line(rows[np.argmax(lengths == odd)])
        logger.warning("%s: %d values where every other series has %d", line, odd, usual)
