"""What lies beside the series of a wide table, where no name tells: an index, and the label."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from mcnn.data.files.column import Column
from mcnn.data.infer import names
from mcnn.data.infer.casting import (
    MIN_ROWS_TO_JUDGE,
    Casting,
    counts_up,
    is_named,
    repeats,
    without_codes,
)
from mcnn.errors import UserError

_MAX_KEYS_AT_AN_END = 4


def is_index(cast: Casting, column: Column, has_name: bool, columns: list[Column]) -> bool:
    """Of a leading column. With no name, it may be the label unless another can be."""
    if has_name or column.is_empty:
        return is_named(column, names.INDEX) or not has_name
    others = [c for c in (*columns[1:3], *columns[-1:]) if c is not column]
    if cast.frame.header:
        has_label = cast.one("label") or cast.named_labels() or any(c.is_discrete for c in others)
        return column.n_distinct == len(column) or (bool(has_label) and counts_up(column))
    return counts_up(column) and any(c.is_discrete and repeats(c) for c in others)


def odd_ends(columns: list[Column]) -> list[Column]:
    return list(dict.fromkeys(_odd(columns) + _odd(columns[::-1])))


def may_name_channels(column: Column) -> bool:
    return is_named(column, names.CHANNEL) and column.is_discrete and repeats(column)


def labels_among(cast: Casting, columns: Sequence[Column]) -> list[Column]:
    """Those that repeat; or differ, where a class may have one series; or else hold fractions."""
    is_small = len(cast.frame) < MIN_ROWS_TO_JUDGE
    varied = [c for c in columns if (is_small or c.n_distinct > 1) and not is_named(c, names.TIME)]
    varied = [column for column in varied if not may_name_channels(column)] or varied
    if not (discrete := [column for column in varied if column.is_discrete]):
        return varied
    found = [column for column in discrete if repeats(column) and not counts_up(column)]
    if not found and (is_small or cast.purpose.is_split):
        found = [column for column in discrete if column.n_distinct > 1] or discrete
    return without_codes(found)


def choose_label(cast: Casting, beside: Sequence[Column], series: Sequence[Column]) -> None:
    """The one column that could be, unless its name says that it is something else."""
    frame, purpose, found = cast.frame, cast.purpose, labels_among(cast, beside)
    is_needed = purpose.labels is True or (not frame.header and frame.series is None)
    is_small = len(frame) < MIN_ROWS_TO_JUDGE
    if not found and series and is_needed and _has_few(series[0], series):
        found = [series[0]]  # A few classes may be fractions.
    if not found and series and is_needed and (purpose.is_split or is_small):
        # The first column has the benefit of the doubt, as in the archives.
        first, last = series[0], series[-1]
        has_few = repeats(first) or (first.is_discrete and np.ptp(first.numbers) < len(first))
        if (
            has_few
            or purpose.labels == "auto"
            or len(series) == 1
            or (is_small and first.is_discrete)
        ):
            found = [first]
        elif is_small and last.is_discrete and not series[-2].is_discrete:
            found = [last]
    if len(found) == 1 and is_named(found[0], names.CIRCUMSTANCE):
        found = []
    if len(found) == 1 or (found and is_needed):
        cast.choose("label", found, "no other column could be")
    elif is_needed:
        cause = "no column looks like labels, which repeat and are not fractions"
        if nearest := [*beside, *(frame[name] for name in cast.having("subject", "id"))]:
            raise cast.ask("label", nearest, f"{cause}, or has a label's name")
        raise UserError(
            f"{cause}; set data.label_column to their name, or to first or last"
            if frame.series is None
            else "it declares no labels; a NumPy file has them beside the series, as X and y"
        )


def _odd(columns: list[Column]) -> list[Column]:
    """The first columns, if they are text, whole numbers beside fractions, or have few values."""
    ends = columns[: min(_MAX_KEYS_AT_AN_END, len(columns) - 1)]
    if not ends or len(ends[0]) < MIN_ROWS_TO_JUDGE:
        return list(takewhile(lambda column: column.is_text, ends))

    def is_key(column: Column) -> bool:
        is_filled = np.isfinite(column.numbers).mean() > 0.5
        return column.is_text or (column.is_discrete and column.n_distinct > 1 and is_filled)

    if (keys := list(takewhile(is_key, ends))) and columns[len(keys)].has_fractions:
        return keys
    return list(
        takewhile(lambda c: c.is_text or (c.is_discrete and _has_few(c, columns)), ends[:2])
    )


def _has_few(column: Column, columns: Sequence[Column]) -> bool:
    """Far fewer values than those further in. Padding has few too, but is missing."""
    usual = min(other.n_distinct for other in columns[2:5] or columns[-1:])
    is_filled = np.isfinite(column.numbers).all()
    return bool(repeats(column) and 2 * column.n_distinct <= usual and is_filled)
