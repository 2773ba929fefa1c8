"""Whether a table's first row is a header, and which of its names number the points of a series."""

import logging
import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from mcnn.data.columns import is_evenly_spaced
from mcnn.data.files.source import Line
from mcnn.data.labels import is_numeral
from mcnn.data.times import are_unsorted_dates
from mcnn.data.values import as_number

logger = logging.getLogger(__name__)

LABEL_NAME = re.compile(r"labels?|class(es|[ _.-]?(label|name|val|value|id))?|target|category|y")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
CHANNEL_WORDS = ("ch", "chan", "channel", "sensor", "axis")
_CHANNEL_NUMBER = re.compile(rf"(?<![a-z])({'|'.join(CHANNEL_WORDS)}|dim|var|lead|c|x)[ _]?\d")
_MAX_FIRST_POINT = 1  # Channels count their points. "Jan 2020" and "Feb 2020" are no channels.
_MIN_AXIS = 5  # Fewer numbers are evenly spaced, or rise, too easily by chance.


class Family(NamedTuple):
    """Columns whose names differ only in a number, such as t0, t1, t2."""

    stem: str
    columns: list[int]
    numbers: list[float]


def is_text(cell: str) -> bool:
    return as_number(cell) is None and not is_numeral(cell)


def is_header(line: Line, first: list[str], below: np.ndarray) -> bool:
    """Whether the row `first` names the columns of `below`. Raises if it could be a series."""
    # Text where a column has numbers, or a word that no row repeats, is not data.
    odd = [
        column
        for column, cell in enumerate(first)
        if is_text(cell) and cell not in below[:, column : column + 1]
    ]
    over_numbers = [c for c in odd if not any(map(is_text, below[:, c : c + 1].ravel()))]
    inner = [cell for cell in first[1:] if cell]
    if len(inner) > 1 - len(over_numbers) and all(map(is_text, inner)):
        return True
    if any(LABEL_NAME.fullmatch(first[column].lower()) for column in over_numbers):
        return True
    # "y" and "target" are also plausible names for a class.
    if any(
        LABEL_NAME.fullmatch(first[c].lower()) and first[c].lower() not in ("y", "target")
        for c in odd
    ):
        return True
    if not len(below):
        return False

    axis, example = _numbers(first), _numbers(below[0][1:-1].tolist())
    named = bool(odd) or not first[0]
    counts_up = len(axis) > 2 and axis[0] in (0, 1) and (np.diff(axis) == 1).all()
    regular = is_evenly_spaced(axis) and not is_evenly_spaced(example)
    rises = len(axis) >= _MIN_AXIS and (np.diff(axis) > 0).all()
    # Where each class has one series, a first word that no row repeats is as likely its label.
    repeating = any(len(set(below[:, c : c + 1].ravel())) < len(below) for c in odd)
    if named and (
        counts_up or (regular and len(axis) >= _MIN_AXIS and (over_numbers or repeating))
    ):
        return True
    if (rises and over_numbers) or (counts_up and regular and len(axis) > _MIN_AXIS):
        return True
    if len(over_numbers) > 1 and len(axis) < len(over_numbers):
        return True
    if (regular and (named or counts_up or len(axis) > 2 * _MIN_AXIS)) or 0 in over_numbers:
        raise line.error(
            f"cannot tell if {', '.join(first[:4])[:60]}, ... is a header or a series; "
            "delete the line if it is a header, or put a row of names (label, t1, t2, ...) above it"
        )
    return False


def find_channels(line: Line, names: dict[int, str]) -> list[Family]:
    """The numbered columns of each channel: one family, or several like x0, y0, x1, y1, ..."""
    numbered = {column: name for column, name in names.items() if _NUMBER.search(name)}
    if are_unsorted_dates(list(numbered.values())):
        raise line.error("the dated columns are out of order; sort them by time")
    families = _families(numbered)
    numbers = max((family.numbers for family in families), key=len, default=[])
    twins = [family for family in families if family.numbers == numbers]
    n_values = len(twins) * len(numbers)
    is_series = len(numbers) >= max(3, len(twins)) and 3 * n_values > 2 * len(numbered)
    if is_series and (len(twins) == 1 or numbers[0] <= _MAX_FIRST_POINT):
        _check_time_order(line, numbers)
        return twins
    # Names such as "Jan 1" to "Dec 31" are one series.
    return [Family("", list(numbered), [])] if 2 * len(numbered) > max(len(names), 5) else []


def _families(names: dict[int, str]) -> list[Family]:
    found: dict[str, list[tuple[int, float]]] = defaultdict(list)
    for column, name in names.items():
        stem, time = _split_name(name)
        found[stem].append((column, time))
    return [
        Family(stem, [column for column, _ in members], [time for _, time in members])
        for stem, members in found.items()
    ]


def _split_name(name: str) -> tuple[str, float]:
    """What it holds beside the number of its point, and that number: infinite if it is unclear."""
    if is_numeral(name):
        return "#", float(name.replace(",", "."))
    numbers = list(_NUMBER.finditer(name))
    if len(numbers) == 2 and (channel := _CHANNEL_NUMBER.search(name)):
        numbers = [number for number in numbers if number.start() != channel.end() - 1]
    if len(numbers) != 1:  # a date, a time of day or the like
        return re.sub(r"[\W\d]", "", name), np.inf
    before, after = name[: numbers[0].start()], name[numbers[0].end() :]
    return f"{before.rstrip('+-')}#{after}", np.inf if before.endswith("-") else float(
        numbers[0][0]
    )


def _check_time_order(line: Line, times: list[float]) -> None:
    """Catch columns that were sorted as text: t1, t10, t11, t2."""
    if np.inf in times or len(set(times)) < len(times) or times == sorted(times):
        return
    if times != sorted(times, reverse=True):
        raise line.error("the numbered columns are out of order; sort them by time")
    logger.warning("%s: the columns count down, and are read from left to right", line)


def _numbers(cells: list[str]) -> np.ndarray:
    return np.array([float(cell.replace(",", ".")) for cell in cells if is_numeral(cell)])
