"""Which of a header's names number the points of a series, such as t0, t1, t2."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from mcnn.data.files.cells import is_numeral
from mcnn.data.files.column import Column
from mcnn.data.files.frame import Frame
from mcnn.data.infer import names
from mcnn.data.time.stamps import read_dates
from mcnn.errors import UserError

logger = logging.getLogger(__name__)

DATED, MIXED = "dates", "mixed"  # stand for a stem where the names share none
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_CHANNEL_NUMBER = re.compile(r"(?<![a-z])(ch|chan|channel|sensor|axis|dim|var|lead|c|x)[ _]?\d")
_MAX_FIRST_POINT = 1  # Channels count their points. "Jan 2020" and "Feb 2020" are no channels.

Points = dict[str, list[str]]  # each channel's columns, by what their names have in common


def named_columns(frame: Frame) -> list[Column]:
    """Those that the header names."""
    pairs = zip(frame.header or [], frame.columns.values(), strict=False)
    return [column for written, column in pairs if written and column.name not in frame.fields]


def find_points(columns: Sequence[Column]) -> Points:
    """One family of names, or several like x0, y0, x1, y1, ..."""
    measured = [column.name for column in columns if not column.is_text or column.affixes]
    numbered = [name for name in measured if _NUMBER.search(name)]
    families: dict[str, dict[str, float]] = defaultdict(dict)
    for name in numbered:
        stem, number = _split_name(name.lower())
        families[stem][name] = number
    numbers = max((list(family.values()) for family in families.values()), key=len, default=[])
    twins = {stem: list(own) for stem, own in families.items() if list(own.values()) == numbers}
    is_series = len(numbers) >= max(3, len(twins)) and 3 * len(twins) * len(numbers) > 2 * len(
        numbered
    )
    if is_series and (len(twins) == 1 or numbers[0] <= _MAX_FIRST_POINT):
        return _unnumbered(*twins.values()) if np.inf in numbers and len(twins) == 1 else twins
    dated = [n for n in measured if _NUMBER.search(n) or names.CALENDAR.fullmatch(n.lower())]
    return _unnumbered(dated) if 2 * len(dated) > max(len(measured), 5) else {}


def _unnumbered(columns: list[str]) -> Points:
    """One channel, under names such as "Jan 2020", "12:15" or "day1_h3"."""
    stems = (_split_name(name.lower())[0] for name in columns)
    is_dated = all(not stem or names.CALENDAR.fullmatch(stem) for stem in stems)
    return {DATED if is_dated else MIXED: columns}


def in_time_order(points: Points, source: str) -> Points:
    """Columns that run backwards are turned round. Any other disorder is refused."""
    stem, columns = next(iter(points.items()))
    stems, numbers = zip(*(_split_name(name.lower()) for name in columns), strict=True)
    if stem == MIXED and np.inf not in numbers:
        firsts = dict(zip(stems[::-1], numbers[::-1], strict=True))
        if len(firsts) <= len(stems) / 3 and max(firsts.values()) <= _MAX_FIRST_POINT:
            raise UserError(
                f"the columns of {' and '.join(sorted(firsts)[:4])} look like channels, but differ "
                "in their numbers or their order; give each the same, or set data.channels"
            )
    if stem in (DATED, MIXED) or np.inf in numbers:
        rivals = _dated_steps(columns) if stem == DATED else []
    else:
        rivals = [np.diff(numbers)]
    if not rivals or any((steps >= 0).all() for steps in rivals):
        return points
    if not any((steps <= 0).all() for steps in rivals):
        raise UserError("the numbered or dated columns are out of order; sort them by time")
    if stem in (DATED, "t", "time"):
        return {name: own[::-1] for name, own in points.items()}
    logger.warning("%s: the columns count down, and are read from left to right", source)
    return points


def _dated_steps(columns: list[str]) -> list[np.ndarray]:
    """From each to the next, for each way of reading them. A year may start in any month."""
    if all(map(str.isalpha, columns)):
        months = pd.to_datetime([name[:3] for name in columns], format="%b", errors="coerce").month
        return [] if months.hasnans else [(np.diff(months) + 6) % 12 - 6]
    return [np.diff(seconds) for seconds in read_dates(columns)]


def _split_name(name: str) -> tuple[str, float]:
    """What it holds beside the number of its point, and that number: infinite if it is unclear."""
    if is_numeral(name):
        return "", float(name.replace(",", "."))
    numbers = list(_NUMBER.finditer(name))
    if len(numbers) == 2 and (channel := _CHANNEL_NUMBER.search(name)):
        numbers = [number for number in numbers if number.start() != channel.end() - 1]
    if len(numbers) != 1:  # a date, a time of day or the like
        return re.sub(r"[\W\d]", "", name), np.inf
    before, after = name[: numbers[0].start()], name[numbers[0].end() :]
    stem = (before.rstrip("+-") + after).strip("_ .")
    return stem, np.inf if before.endswith("-") else float(numbers[0][0])
