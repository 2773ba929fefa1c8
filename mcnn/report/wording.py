"""Small pieces of English that tables, captions and messages share."""

import re
from collections.abc import Iterable

from mcnn.report.statistics import PairedTest


def alphabetical(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (name.casefold(), name))


def one_line(text: str) -> str:
    """Single spaces in place of line breaks and control characters, which break a table."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", text).split())


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def format_p(p_value: float) -> str:
    return f"{p_value:.3f}" if p_value >= 0.01 else f"{p_value:.2e}"


def describe_test(test: PairedTest) -> str:
    return (
        f"better on {test.better}, tied on {test.tie}, worse on {test.worse} (binomial p = "
        f"{format_p(test.p_binomial)}, Wilcoxon p = {format_p(test.p_wilcoxon)})"
    )
