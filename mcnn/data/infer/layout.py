"""Whether each row of a table is a series (wide), or one time point (long)."""

from itertools import permutations
from typing import Literal

import numpy as np

from mcnn.data.files.column import Column
from mcnn.data.infer import names
from mcnn.data.infer.casting import (
    MIN_ROWS_TO_JUDGE,
    MIN_RUN,
    Casting,
    is_named,
    repeats,
    run_length,
)
from mcnn.data.infer.framing import is_evenly_spaced
from mcnn.data.infer.points import DATED, MIXED, find_points, named_columns
from mcnn.data.time.stamps import is_time, read_clock
from mcnn.errors import UserError

_SAMPLED_ROWS = 5000
_SAMPLED_COLUMNS = 100
_MAX_KEYS = 8
_FEW_CHANNELS = 16
_MANY_ROWS = 200
_SMOOTH = 0.7
_MIN_POINTS = 8  # Fewer columns called t1, t2, t3 may be thermometers.


Layout = Literal["wide", "long"]


def find_layout(cast: Casting) -> tuple[Layout, str]:
    """With the reason."""
    frame, keys, trained = cast.frame, cast.keys, cast.purpose.trained
    if frame.series is not None:
        return "wide", "the format"
    if given := keys.layout or frame.declared.get("layout"):
        return "long" if given == "long" else "wide", "data.layout" if keys.layout else "the format"
    if trained and trained.has_header == bool(frame.header):
        known = trained.points[0] if trained.points else (*trained.channels, trained.channel_column)
        if not frame.header or any(name in frame.columns for name in known):
            return trained.layout, "as in training"
    for key in ("time_column", "rate", "labels_file"):
        if getattr(keys, key):
            return "long", f"data.{key}"
    if len(frame) == len(frame.places.sources):
        return "wide", "each file has one row"
    return _by_signs(cast)


def _by_signs(cast: Casting) -> tuple[Layout, str]:
    """By the first sign that holds. Some only show that the layout is in doubt."""
    frame, keys = cast.frame, cast.keys
    columns = [column for column in frame.columns.values() if column.name not in frame.fields]
    points = find_points(named_columns(frame))
    stem, first = next(iter(points.items()), ("", []))
    in_series = {name for own in points.values() for name in own}
    others = [c for c in columns if c.name not in in_series and not c.is_empty]
    # Without names, the keys can only be told from values at the ends of a row.
    ends = others if frame.header and len(others) <= _MAX_KEYS else [*others[:3], *others[3:][-3:]]
    clock = next(filter(_is_clock, others if frame.header else ends), None)
    is_narrow = len(columns) <= _FEW_CHANNELS
    has_words = frame.header and (not points or stem == MIXED)
    if len(frame) < MIN_ROWS_TO_JUDGE:
        return ("long", "it has a clock") if has_words and clock else ("wide", "it has few rows")

    ids = [c for c in others if is_named(c, names.RECORDING, names.SESSION)]
    named = [c for c in others if is_named(c, names.LABEL, names.SUBJECT) or c is clock] + ids
    ends = [column.take(slice(0, 10 * _SAMPLED_ROWS)) for column in dict.fromkeys(ends + named)]
    values = [frame[name] for name in first] or [c for c in others if c not in named]
    across, down = _roughness([c.take(slice(0, _SAMPLED_ROWS)) for c in values[:_SAMPLED_COLUMNS]])
    is_rough, has_grid = across > _SMOOTH, _has_time_grid(ends, len(columns))
    # An archive's series may well follow each other in time.
    runs_down = has_grid or (down < _SMOOTH and (frame.header or is_narrow))
    labels = [column for column in ends if column.is_discrete and repeats(column)]
    labels = [c for c in labels if is_named(c, names.LABEL)] or labels * (not (has_words and clock))
    run = max(map(run_length, labels), default=MIN_RUN)
    counts_time = stem == DATED or (names.COUNTS_TIME.fullmatch(stem) and len(first) >= _MIN_POINTS)
    has_full_ids = any(max(10, len(columns)) * column.n_distinct <= len(column) for column in ids)
    flickers = run < MIN_RUN and not has_grid and (not clock or _is_in_order(clock))
    has_channels = has_words or (is_rough and (keys.window or len(first) < _MIN_POINTS))
    is_smoother_down = runs_down and (is_rough or down < _SMOOTH * across)
    # Rows that are sorted by class have only one run of each label.
    could_be_stream = is_narrow or any(2 * run * c.n_distinct < len(c) for c in labels)
    is_tall = len(frame) >= _MANY_ROWS and not cast.purpose.is_split
    signs: list[tuple[Layout | None, str, object]] = [
        (None, "", counts_time and clock and runs_down and is_rough),
        ("wide", "the columns count time", counts_time),
        ("long", "the columns count channels", names.COUNTS_CHANNELS.fullmatch(stem)),
        ("long", "data.window is longer than a row", (keys.window or 0) > len(columns)),
        ("long", "each id fills many rows", has_words and (keys.id_column or has_full_ids)),
        ("long", "it has few columns", has_words and len(others) <= 5 <= len(frame) / 10),
        ("long", "each file has few columns", frame.fields and is_narrow and not points),
        ("wide", "the labels change from row to row", flickers),
        ("long", "it has a clock", frame.header and clock and has_channels),
        ("long", "values run down the rows", frame.header and is_smoother_down),
        (None, "", runs_down or (is_rough and (clock or (is_tall and could_be_stream)))),
        ("wide", "nothing runs down the rows", True),
    ]
    layout, reason, _ = next(sign for sign in signs if sign[2])
    if not layout:
        raise UserError(
            "cannot tell if each row is one time point, as in a long table, or one whole series; "
            "set data.layout=long or data.layout=wide"
        )
    return layout, reason


def _is_in_order(clock: Column) -> bool:
    steps = np.diff(read_clock(clock.take(slice(0, _SAMPLED_ROWS))).seconds)
    return bool(min(np.mean(steps < 0), np.mean(steps > 0)) < 0.1)


def _is_clock(column: Column) -> bool:
    head = column.take(slice(0, _SAMPLED_ROWS))
    if is_named(column, names.TIME) or is_time(head):
        return head.n_distinct > min(4, len(head) / 4) or len(column) > len(head)
    return is_named(column, names.MAYBE_TIME) and (np.diff(head.numbers) > 0).mean() > 0.8


def _has_time_grid(columns: list[Column], width: int) -> bool:
    """Whether one column names recordings and another has the same times in each of them."""
    for ids, times in permutations(filter(repeats, columns), 2):
        n_ids, n_times = ids.n_distinct, times.n_distinct
        # An index that starts afresh beside a label looks the same, but for the rows' width.
        is_short = n_times < (5 if is_named(times, names.TIME) else max(5, width))
        is_id = is_named(times, names.RECORDING, names.SESSION, names.SUBJECT)
        if is_short or is_id or 3 * len(ids) < n_ids * n_times:
            continue
        pairs = ids.distinct[0] * np.int64(n_times + 1) + times.distinct[0]
        is_even = is_time(times) or is_evenly_spaced(np.unique(times.numbers))
        if is_even and not is_named(ids, names.CHANNEL) and len(np.unique(pairs)) == len(ids):
            return True
    return False


def _roughness(columns: list[Column]) -> tuple[float, float]:
    """How far a value is from the next column's, and from the next row's, where 1 is unrelated.

    Rows that are sorted by class are all alike, so the next row is set against later ones.
    """
    varied = [c.numbers for c in columns if c.n_distinct > min(20, len(c) / 2) and not c.is_text]
    varied = [numbers for numbers in varied if not (np.diff(numbers) > 0).all()]
    values = np.array(varied).reshape(len(varied), len(columns[0]) if columns else 0).T
    values = values[np.isfinite(values).all(axis=1)]
    if len(values) < MIN_ROWS_TO_JUDGE or not values.size:
        return 1.0, 1.0
    with np.errstate(all="ignore"):
        values = (values - values.mean(axis=0)) / values.std(axis=0)
        down, *later = (np.abs(values[lag:] - values[:-lag]).mean() for lag in range(1, 6))
        across = np.abs(np.diff(values)).mean() if values.shape[1] > 1 else 1.13
        return across / 1.13, down / max(later)  # Unrelated normal values are 1.13 apart.
