"""The Schema of a table with a series in each row."""

from itertools import chain, takewhile

import numpy as np

from mcnn.data.files.column import Column
from mcnn.data.files.frame import LAST
from mcnn.data.infer import names
from mcnn.data.infer.casting import LEFT_OUT, Casting, is_named, repeats
from mcnn.data.infer.ends import choose_label, is_index, labels_among, may_name_channels, odd_ends
from mcnn.data.infer.points import Points, find_points, in_time_order, named_columns
from mcnn.data.long import natural, recording_codes
from mcnn.data.schema import Schema
from mcnn.data.time.stamps import is_time
from mcnn.errors import UserError


def infer_wide(cast: Casting) -> Schema:
    trained, has_header = cast.purpose.trained, bool(cast.frame.header)
    if trained and (trained.layout, trained.has_header) != ("wide", has_header):
        trained = None
    if cast.frame.series is None and not has_header:
        trained = _align_ends(cast, trained)
    cast.take_given_roles(trained)
    points = (trained and _as_trained(cast, trained)) or _find_series(cast)
    _choose_keys(cast, points)
    _choose_sensor(cast, _beside(cast, points))
    points, channels = _channels(cast, points, trained)
    for name in chain(*points.values()):
        cast.give(name, "point", "it is part of the series")
    for column in cast.spare:
        cast.give(column, LEFT_OUT, "it is no part of the series")
    frame, left_out = cast.frame, cast.having(LEFT_OUT)
    recording_codes(frame, cast.having("subject", "session"))  # They must be filled.
    cast.ask_about_groups([frame[name] for name in left_out], np.arange(len(frame)))
    return cast.schema(
        cast.column("label"),
        len(frame),
        ids=tuple(cast.having("subject", "session", "id")),
        channels=channels,
        points=tuple(map(tuple, points.values())) if has_header or cast.keys.channels else (),
        left_out=(*left_out, *cast.having("label") * (not cast.purpose.labels)),
    )


def _align_ends(cast: Casting, trained: Schema | None) -> Schema | None:
    """Name the last column of a table with no header. Returns `trained` if the table is like it."""
    frame, purpose, asked = cast.frame, cast.purpose, cast.keys.label_column
    first, *rest = [column for name, column in frame.columns.items() if name not in frame.fields]
    widths = {1 + len(rest)} if frame.widths is None else set(frame.widths.tolist())
    keys = {trained.label, *trained.left_out, *trained.ids} - {*frame.fields} if trained else {None}
    is_alike = purpose.labels is True or widths == {(purpose.n_timepoints or 0) + len(keys)}
    if not (is_alike and keys <= {*frame.columns, LAST} and not asked):
        trained, keys = None, {asked}
    is_sure = len(widths) == 1 or LAST in keys
    if rest and (is_sure or (purpose.labels and not (asked or trained or first.is_discrete))):
        apart = frame.with_last_cells_apart()
        if is_sure or apart[LAST].is_discrete:
            cast.frame, rest = apart, [apart[LAST]]
    if purpose.labels == "auto" and not (trained or asked or "label" in frame.fields):
        expected = purpose.n_timepoints
        has_labels = any(c.is_text for c in (first, *rest[-1:])) or widths == {(expected or -1) + 1}
        if not has_labels and widths != {expected}:
            cells = " to ".join(map(str, sorted({min(widths), max(widths)})))
            cause = f"rows have {cells} cells and the model's series had {expected} points"
            raise UserError(
                "cannot tell if a column holds labels, as "
                f"{cause if expected else 'no series length is expected'}; "
                "pass --labels or --no-labels (in Python, labels=True or False)"
            )
        cast.purpose = purpose._replace(labels="auto" if has_labels else False, is_split=True)
    return trained


def _as_trained(cast: Casting, trained: Schema) -> Points:
    """Training's columns wherever they now stand. Further numbered ones are further points."""
    free = [name for name in cast.frame.columns if name not in cast.roles]
    if not trained.points:
        beside = (*trained.left_out, *trained.ids, *cast.frame.fields)
        return {"": [n for n in free if n not in beside]} if cast.frame.series is None else {}
    wanted, numbered = {*chain(*trained.points)}, {*chain(*find_points(cast.spare).values())}
    lacks_label = (cast.purpose.labels is True or cast.keys.label_column) and not cast.one("label")
    if lacks_label or numbered - wanted - {*trained.left_out} or wanted - {*free}:
        return {}
    stems = trained.channels if len(trained.points) > 1 else [""]
    return dict(zip(stems, map(list, trained.points), strict=True))


def _find_series(cast: Casting) -> Points:
    """And the label, which lies beside the series or at one of its ends."""
    frame, asked, named = cast.frame, cast.keys.label_column, named_columns(cast.frame)
    cast.check_names_differ()
    own = [
        c
        for name, c in frame.columns.items()
        if name not in cast.roles and name not in frame.fields
    ]
    for column in list(takewhile(lambda c: is_index(cast, c, c in named, own), own[:2])):
        cast.give(own.pop(0), LEFT_OUT, "it is empty" if column.is_empty else "it numbers the rows")
    if asked and own and "label" not in cast.settled:
        cast.settle("label", own[0 if asked == "first" else -1].name, "data.label_column")
    points = find_points([column for column in named if column.name not in cast.roles])
    if frame.header or frame.series is not None:
        _choose_keys(cast, points)
    own = [column for column in own if column.name not in cast.roles]
    beside = _beside(cast, points) if points or frame.series is not None else []
    series = [column for column in own if column not in beside and frame.series is None]
    is_sought = cast.purpose.labels and "label" not in cast.settled
    # Names such as V1, V2, V3 may count the label too.
    is_generic = len(points) == 1 and names.COUNTS_COLUMNS.fullmatch(next(iter(points)))
    has_open_ends = not points or (is_generic and is_sought and not labels_among(cast, beside))
    if has_open_ends and (frame.header or cast.purpose.labels or cast.one("label")):
        beside += odd_ends(series)
        series = [column for column in series if column not in beside]
    if is_sought:
        choose_label(cast, beside, series if has_open_ends else [])
    if not points:
        return {"": [column.name for column in series if column.name not in cast.roles]}
    gone = {*cast.roles, *(column.name for column in beside)}
    points = {stem: [name for name in each if name not in gone] for stem, each in points.items()}
    return points if cast.keys.channels else in_time_order(points, frame.places.sources[0])


def _beside(cast: Casting, points: Points) -> list[Column]:
    in_series = set(chain(*points.values()))
    return [column for column in cast.spare if column.name not in in_series]


def _choose_keys(cast: Casting, points: Points) -> None:
    """By their names, among the columns that are no points."""
    beside = _beside(cast, points)
    cast.choose("label", [column for column in cast.named_labels() if column in beside], "its name")
    cast.choose_units()
    for column in _beside(cast, points):
        if "id" not in cast.settled and is_named(column, names.RECORDING):
            cast.give(column, "id", "its name")
        elif is_time(column):
            is_usable = not ("time" in cast.settled or cast.one("time") or "" in column.distinct[1])
            cast.give(column, "time" if is_usable else LEFT_OUT, "it holds times")


def _choose_sensor(cast: Casting, spare: list[Column]) -> None:
    """A column that names a channel in each row, where other keys tell the series."""
    if "sensor" in cast.settled or not (found := list(filter(may_name_channels, spare))):
        return
    sensor, keys = found[0], cast.having("subject", "session", "id", "label")
    others = [c for c in spare if c is not sensor and c.is_discrete and "" not in c.distinct[1]]
    for more in [], [column.name for column in others if repeats(column)]:
        cases = recording_codes(cast.frame, keys + more)
        counts = np.bincount(cases * np.int64(sensor.n_distinct) + sensor.distinct[0])
        if (counts == 1).all() and len(counts) % sensor.n_distinct == 0:
            for name in more:
                cast.give(name, "id", "it tells the series of each channel apart")
            cast.settle("sensor", sensor.name, "each series has a row for each of its values")
            return
    raise cast.ask("sensor", found, f"{sensor.name!r} may name a channel in each row")


def _channels(
    cast: Casting, points: Points, trained: Schema | None
) -> tuple[Points, tuple[str, ...]]:
    """Those that are asked for, or in training's order. Of one channel, the user names points."""
    asked, X, sensor = cast.keys.channels, cast.frame.series, cast.one("sensor")
    if sensor:
        known = sorted(cast.frame[sensor].distinct[1], key=natural)
    else:
        known = list(points) if X is None else [str(n + 1) for n in range(X.shape[1])]
    if asked and X is None and len(known) == 1 and asked != known:
        return {"": [str(cast.called(name, "channels")) for name in asked]}, ()
    if not asked and trained and trained.channels and set(trained.channels) <= set(known):
        asked = trained.channels
    chosen = tuple(str(cast.called(name, "channels", known)) for name in asked or known)
    if sensor:
        return points, chosen
    if X is not None:
        return {}, chosen * bool(asked)
    return {name: points[name] for name in chosen}, chosen * (len(known) > 1)
