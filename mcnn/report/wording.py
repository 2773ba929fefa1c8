"""Small pieces of English that tables, captions and messages share."""

import math
import re
from collections.abc import Callable, Iterable

from mcnn.records.metrics import Metric
from mcnn.report.statistics import PairedTest, to_units

NO_VALUE = "–"


def alphabetical(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (name.casefold(), name))


def one_line(text: str) -> str:
    """Single spaces in place of line breaks and control characters, which break a table."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", text).split())


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def format_p(p_value: float) -> str:
    return fixed(3)(p_value) if not p_value < 0.01 else f"{p_value:.2e}"


def fixed(places: int) -> Callable[[float], str]:
    """Halves are rounded up, as they are for ranking, wherever the number appears."""

    def write(value: float) -> str:
        return (
            NO_VALUE if math.isnan(value) else f"{to_units(value, places) / 10**places:.{places}f}"
        )

    return write


def figure(metric: Metric, places: int = 4) -> Callable[[float], str]:
    """How to write a value of `metric`."""
    if not metric.has_unit:
        return fixed(places)
    return lambda value: (
        NO_VALUE if math.isnan(value) else f"{value:.0f}" if 1e4 <= value < 1e9 else f"{value:.4g}"
    )


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def describe_test(test: PairedTest) -> str:
    return (
        f"better on {test.better}, tied on {test.tie}, worse on {test.worse} (sign test p = "
        f"{format_p(test.p_binomial)}, Wilcoxon p = {format_p(test.p_wilcoxon)})"
    )
