"""Which column of a long table is its clock."""

import numpy as np
import pandas as pd

from mcnn.data.files.column import Column
from mcnn.data.infer import names
from mcnn.data.infer.casting import MIN_RUN, Casting, is_named, run_length
from mcnn.data.time.stamps import CLOCK, DAY, is_time, read_clock, read_moments

_MIN_WORDED_TIMES = 10  # Fewer words under a clock's name are visits or conditions.
_SAMPLED_ROWS = 50_000


def choose_clock(cast: Casting) -> None:
    """And the column of days that goes with times of day."""
    spare = [column for column in cast.spare if column.name not in cast.frame.fields]
    if "time" not in cast.settled and len(cast.frame) > 1:
        sure, possible = (list(filter(test, spare)) for test in (_is_clock, _could_be_clock))
        found = [c for c in sure if c.is_text or c.is_typed_time or c in possible]
        if sure and possible and not found:
            raise cast.ask("time", possible + sure)
        found = found or sure or possible  # In shuffled rows, not even a clock runs one way.
        if len(found) > 1:  # A day beside a finer clock only says when a recording was made.
            finest = max(column.n_distinct for column in found)
            found = [
                c for c in found if MIN_RUN * c.n_distinct > finest and not _is_days(c)
            ] or found
            orders = [read_clock(column).seconds.argsort(kind="stable") for column in found]
            found = found[:1] if all((order == orders[0]).all() for order in orders) else found
        reason = "it holds times" if found and is_time(found[0]) else "its name"
        if not found and not cast.keys.rate:
            found, reason = list(filter(_ticks, spare)), "it rises in even steps"
            # A clock that starts afresh with each recording says more than the number of the row.
            found = [c for c in found if (np.diff(c.numbers) < 0).any()] or found[:1]
        doubtful = [c for c in spare if c.name.lower().startswith("time") and not c.is_text]
        if not found and any(run_length(column) < MIN_RUN for column in doubtful):
            raise cast.ask(
                "time", doubtful, f"{doubtful[0].name!r} may be the time of shuffled rows"
            )
        cast.choose("time", found, reason)
    if (time := cast.column("time")) and _is_time_of_day(time):
        days = [column for column in cast.spare if _is_days(column)]
        cast.choose("day", days * (len(days) == 1), "it holds the days of those times")


def _is_clock(column: Column) -> bool:
    if is_time(column) or not is_named(column, names.TIME):
        return is_time(column)
    if not column.is_text:
        return True
    changes = bool(column.affixes) or run_length(column) < MIN_RUN
    return changes and column.n_distinct >= _MIN_WORDED_TIMES


def _could_be_clock(column: Column) -> bool:
    """For a name that could mean something else. A capital T is as often a temperature."""
    if is_time(column) or not is_named(column, names.MAYBE_TIME):
        return False
    if column.is_text:
        is_read = column.affixes or read_moments(pd.Series(column.sample[:20])).notna().all()
        return bool(is_read) and column.n_distinct >= _MIN_WORDED_TIMES
    steps = np.diff(column.numbers[:_SAMPLED_ROWS])
    back, forth = sorted([np.mean(steps < 0), np.mean(steps > 0)])
    return _ticks(column) or bool(back < forth / 4 and forth > 0.1 and column.name != "T")


def _is_time_of_day(column: Column) -> bool:
    return any(map(CLOCK.fullmatch, column.sample[:1]))


def _is_days(column: Column) -> bool:
    if not is_time(column) or _is_time_of_day(column):
        return False
    seconds, origin, _ = read_clock(column)
    return not ((seconds + origin) % DAY).any()


def _ticks(column: Column) -> bool:
    """Whether it nearly always rises by one step or, in any order, fills an even grid."""
    values = column.numbers[:_SAMPLED_ROWS]
    steps = np.diff(values)
    if np.mean(steps > 0) > 0.8:
        sizes, counts = np.unique((steps / np.nanmedian(steps)).round(2), return_counts=True)
        usual = np.argsort(counts)[-2:]  # Rounding gives a step two sizes.
        return bool(counts[usual][np.abs(sizes[usual] - 1) <= 0.5].sum() > 0.8 * len(steps))
    gaps = np.diff(np.unique(values))
    if len(gaps) < 2 * MIN_RUN or not np.allclose(gaps, gaps[0], rtol=0.01):
        return False
    # A quantised sensor is evenly spaced too, but is seldom at its lowest.
    counts = np.unique(column.numbers, return_counts=True)[1]
    return bool((np.diff(counts) <= 0).all() and np.mean(steps == 0) < 0.5)
