"""The way from a file to series: frame, Schema, recordings, windows."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from mcnn.data import limits
from mcnn.data.files.frame import Frame
from mcnn.data.files.source import errors_named, read_file
from mcnn.data.files.typed import from_data_frame
from mcnn.data.folders import Folder, open_folder
from mcnn.data.infer.casting import LEFT_OUT, Casting
from mcnn.data.infer.channels import infer_channels
from mcnn.data.infer.intervals import infer_intervals
from mcnn.data.infer.layout import find_layout
from mcnn.data.infer.long import infer_keys
from mcnn.data.infer.wide import infer_wide
from mcnn.data.intervals import label_recordings
from mcnn.data.keys import Keys, Purpose
from mcnn.data.labels import read_labels
from mcnn.data.loading import frame_of_file, load
from mcnn.data.long import arrange, to_recordings
from mcnn.data.pairs import is_split
from mcnn.data.reading import Reading, listed
from mcnn.data.recordings import cut
from mcnn.data.wide import read_wide
from mcnn.errors import UserError

LAYOUT = ""  # among a reading's roles


def read(source: Any, keys: Keys, purpose: Purpose) -> Reading:
    """`source` is a file, a folder, a zip, a glob or a data frame."""
    if hasattr(source, "columns"):
        frame, path = from_data_frame(source, "the data frame"), keys.labels_file
        labels = path and frame_of_file(read_file(Path(path)), Keys(), Purpose(), is_list=True)
        return read_frame(frame, labels, keys, purpose)
    location = Path(source).expanduser()
    purpose = purpose._replace(is_split=is_split(location.name))
    with errors_named(str(location)), open_folder(location) as folder:
        return read_frame(*load(folder, folder.names, keys, purpose), keys, purpose)


def read_member(folder: Folder, name: str, keys: Keys, purpose: Purpose) -> Reading:
    with errors_named(str(folder.root / name)):
        return read_frame(
            *load(folder._replace(is_one_file=True), [name], keys, purpose), keys, purpose
        )


def read_frame(frame: Frame, labels: Frame | None, keys: Keys, purpose: Purpose) -> Reading:
    if not len(frame):
        raise UserError("no series found; it has no rows")
    cast, order = Casting(frame, keys, purpose), {name: n for n, name in enumerate(frame.columns)}
    layout, reason = find_layout(cast)
    if layout == "long":
        reading = _read_long(cast, labels)
    elif labels or keys.rate:
        raise UserError(
            "data.labels_file and data.rate are for a table with a time point in each row"
        )
    else:
        limits.check_lines(frame.places.sources[0], len(frame))
        schema = infer_wide(cast)
        reading = read_wide(cast.frame, schema, purpose.labels is True)
    columns = [repr(name) if frame.header else name for name in cast.having(LEFT_OUT)]
    return reading._replace(
        left_out=[*frame.notes, *[f"column {listed(columns)}"] * bool(columns), *reading.left_out],
        roles={
            LAYOUT: (layout, reason),
            **dict(sorted(cast.roles.items(), key=lambda r: order.get(r[0], len(order)))),
        },
    )


def _read_long(cast: Casting, labels_file: Frame | None) -> Reading:
    keys, needs_labels = cast.keys, cast.purpose.labels is True
    schema, left_out = infer_keys(cast, labels_file), list[str]()
    timeline = arrange(cast.frame, schema)
    labels = read_labels(timeline.frame[schema.label], schema) if schema.label else None
    if labels_file and cast.purpose.labels:
        intervals = infer_intervals(labels_file, schema, keys)
        are_targets = cast.are_targets(intervals.label, len(labels_file))
        schema = replace(schema, are_targets=are_targets)
        labels, left_out = label_recordings(intervals, timeline, schema, needs_labels)
        if intervals.subject:
            cast.give(intervals.subject, "subject", "data.labels_file")
            schema = replace(schema, subject=intervals.subject.name)
    schema = infer_channels(cast, timeline, schema)
    recordings, schema, notes = to_recordings(timeline, schema, labels)
    del timeline
    reading = cut(recordings, schema, needs_labels)
    return reading._replace(notes=[*notes, *reading.notes], left_out=[*left_out, *reading.left_out])
