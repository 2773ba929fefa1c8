"""Label cells as an array of integers, strings or regression targets."""

import logging
import re
import unicodedata
from decimal import Decimal
from typing import Literal

import numpy as np

from mcnn.data.files.source import Line

logger = logging.getLogger(__name__)

Labels = bool | Literal["auto"]

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_WHOLE = re.compile(r"-?\d{1,18}", re.ASCII)  # fits int64
_NO_LABEL = frozenset({"", "?", "nan", "#n/a"})  # "NA" and "none" are plausible class names
_MAX_FRACTIONAL_CLASSES = 3  # So few are classes even with one series each.
_MAX_LABEL_LENGTH = 200  # NumPy gives every string the room of the longest


def parse_labels(
    cells: list[Line], labels: Labels, are_targets: bool | None = None
) -> np.ndarray | None:
    """Integers, strings or, for regression targets, floats. None if labels are not wanted.

    Where the file does not say, fractions that seldom repeat are targets.
    """
    absent = [cell for cell in cells if cell.text.strip().lower() in _NO_LABEL]
    if not labels or (labels == "auto" and len(absent) == len(cells)):
        return None
    if absent:
        raise absent[0].error("the label is missing")
    longest = max(cells, key=lambda cell: len(cell.text))
    if len(longest.text) > _MAX_LABEL_LENGTH:
        raise longest.error(
            f"the label is over {_MAX_LABEL_LENGTH} characters long; check the separators"
        )
    names = {text: _canonical(text) for text in {cell.text for cell in cells}}
    y = np.array([names[cell.text] for cell in cells])
    are_whole = all(map(_WHOLE.fullmatch, names.values()))
    if are_targets is None:
        are_numbers = not are_whole and all(map(is_numeral, names.values()))
        are_targets = are_numbers and len(names) > max(_MAX_FRACTIONAL_CLASSES, len(cells) / 2)
    if are_targets:
        if word := next((cell for cell in cells if not is_numeral(names[cell.text])), None):
            raise word.error(f"the target {word.text.strip()[:40]!r} is not a number")
        return y.astype(np.float64)
    _warn_of_near_twins(cells[0].source, set(names.values()))
    return y.astype(np.int64) if are_whole else y


def is_numeral(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip().replace(",", ".")) is not None


def _warn_of_near_twins(source: str, classes: set[str]) -> None:
    seen: dict[str, str] = {}
    for name in sorted(classes):
        twin = seen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if twin != name:
            logger.warning("%s: the labels %r and %r count as two classes", source, twin, name)


def _canonical(label: str) -> str:
    """One spelling per class: 1, 1.0, 1,0 and 1.0e+00 are the same."""
    label = unicodedata.normalize("NFC", label.strip()).replace("\N{MINUS SIGN}", "-")
    if not is_numeral(label):
        return label
    number = Decimal(label.replace(",", "."))
    if number == number.to_integral_value() and abs(number) < 10**18:
        return str(int(number))
    return label.replace(",", ".")
