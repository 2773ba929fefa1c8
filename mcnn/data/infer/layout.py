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
    if len(frame) < MIN_ROWS_TO_JUDGE or len(frame) == len(frame.places.sources):
        return "wide", "there are few rows"
    return _by_signs(cast)


def _by_signs(cast: Casting) -> tuple[Layout, str]:
    """A name that the contents bear out decides. Else the contents do, if they point one way."""
    frame, keys = cast.frame, cast.keys
    columns = [column for column in frame.columns.values() if column.name not in frame.fields]
    points = find_points(named_columns(frame))
    stem, first = next(iter(points.items()), ("", []))
    if stem == DATED or (names.COUNTS_TIME.fullmatch(stem) and len(first) >= _MIN_POINTS):
        return "wide", f"the columns count time: {first[0]}, {first[1]}, ..."
    in_series = {name for own in points.values() for name in own}
    others = [c for c in columns if c.name not in in_series and not c.is_empty]
    # Without names, the keys can only be told from values at the ends of a row.
    ends = others if frame.header and len(others) <= _MAX_KEYS else [*others[:3], *others[3:][-3:]]
    clock = next(filter(_is_clock, others if frame.header else ends), None)
    is_narrow, has_words = (
        len(columns) <= _FEW_CHANNELS,
        frame.header and (not points or stem == MIXED),
    )
    ids = [c for c in others if is_named(c, names.RECORDING, names.SESSION)]
    sure_signs = {
        "it has a clock": has_words and clock,
        "each id fills many rows": has_words
        and (keys.id_column or any(max(10, len(columns)) * c.n_distinct <= len(c) for c in ids)),
        "a few named columns have many rows": has_words and len(others) <= 5 <= len(frame) / 10,
        "each file has a few columns": frame.places.files is not None and is_narrow and not points,
        "the columns count channels": names.COUNTS_CHANNELS.fullmatch(stem),
        "data.window is longer than a row": (keys.window or 0) > len(columns),
    }
    if reason := next((reason for reason, holds in sure_signs.items() if holds), None):
        return "long", reason

    ends = [column.take(slice(0, 10 * _SAMPLED_ROWS)) for column in ends]
    values = [frame[name] for name in first] or [c for c in others if c is not clock]
    across, down = _roughness([c.take(slice(0, _SAMPLED_ROWS)) for c in values[:_SAMPLED_COLUMNS]])
    labels = [column for column in ends if column.is_discrete and repeats(column)]
    labels = [column for column in labels if is_named(column, names.LABEL)] or labels
    has_grid, is_shuffled = _has_time_grid(ends, len(columns)), clock and not _is_in_order(clock)
    if labels and not (has_grid or is_shuffled) and max(map(run_length, labels)) < MIN_RUN:
        return "wide", "the labels change from row to row"
    # An archive's series may well follow each other in time.
    runs_down = has_grid or (down < _SMOOTH and (frame.header or is_narrow))
    if runs_down and frame.header and (across > _SMOOTH or down < _SMOOTH * across):
        return "long", "times repeat for each id" if has_grid else "values run smoothly down"
    if frame.header and clock and len(first) < _MIN_POINTS and across > _SMOOTH:
        return "long", "it has a clock"
    is_tall = is_narrow and len(frame) >= _MANY_ROWS and not cast.purpose.is_split
    if runs_down or (across > _SMOOTH and (clock or is_tall)):
        raise UserError(
            "cannot tell if each row is one time point, as in a long table, or one whole series; "
            "set data.layout=long or data.layout=wide"
        )
    return "wide", "nothing runs down the rows"


def _is_in_order(clock: Column) -> bool:
    steps = np.diff(read_clock(clock.take(slice(0, _SAMPLED_ROWS))).seconds)
    return bool(min(np.mean(steps < 0), np.mean(steps > 0)) < 0.1)


def _is_clock(column: Column) -> bool:
    head = column.take(slice(0, _SAMPLED_ROWS))
    if is_named(column, names.TIME) or is_time(head):
        return head.n_distinct > 4 or len(column) > len(head)
    return is_named(column, names.MAYBE_TIME) and (np.diff(head.numbers) > 0).mean() > 0.8


def _has_time_grid(columns: list[Column], width: int) -> bool:
    """Whether one column names recordings and another has the same times in each of them."""
    for ids, times in permutations(filter(repeats, columns), 2):
        n_ids, n_times = ids.n_distinct, times.n_distinct
        # An index that starts afresh beside a label looks the same, but for the rows' width.
        if n_times < max(5, width) or 3 * len(ids) < n_ids * n_times:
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
