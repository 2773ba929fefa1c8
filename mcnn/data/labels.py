"""A column of labels as integers, strings or regression targets."""

import logging
import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pandas as pd

from mcnn.data.files.cells import MISSING, SPREADSHEET_ERROR, is_numeral
from mcnn.data.files.column import Column
from mcnn.data.schema import Schema

logger = logging.getLogger(__name__)

UNLABELLED = -1
_WHOLE = re.compile(r"-?\d{1,18}", re.ASCII)  # fits int64
_NO_LABEL = frozenset({"", "?", "nan", "#n/a"})  # "NA" and "none" are plausible class names
_MAX_LENGTH = 200  # NumPy gives every string the room of the longest.


class RowLabels(NamedTuple):
    codes: np.ndarray  # each row's place in `classes`, or UNLABELLED
    classes: np.ndarray  # sorted
    spells: np.ndarray | None = None  # each row's interval, if a file lists them


def read_labels(column: Column, schema: Schema) -> RowLabels:
    ignored = set(map(canonical, schema.ignore_labels))
    if schema.are_targets:
        skipped = [float(text) for text in ignored if is_numeral(text)]
        targets = column.measured()
        codes, values = pd.factorize(
            np.where(np.isin(targets, skipped), np.nan, targets), sort=True
        )
        return RowLabels(codes, values)
    places, texts = column.distinct
    for place, text in enumerate(texts):
        if len(text) > _MAX_LENGTH or SPREADSHEET_ERROR.fullmatch(text):
            cause = f"over {_MAX_LENGTH} characters long" if len(text) > _MAX_LENGTH else "an error"
            raise column.error(places == place, f"holds a label that is {cause}, {{}},")
    if absent := ignored - set(map(canonical, texts)):
        logger.warning(
            "%s: no row has the label %r to ignore", column.places.sources[0], min(absent)
        )
    names = [None if t.lower() in _NO_LABEL or canonical(t) in ignored else t for t in texts]
    words = [name for name in names if name and not is_numeral(name)]
    if len(words) < len(set(names) - {None}) - 1 and all(map(_marks_a_gap, words)):
        names = [None if name in words else name for name in names]
    own = np.array([canonical(name) for name in names if name], str)
    _warn_of_near_twins(column.places.sources[0], set(own.tolist()))
    is_whole = all(map(_WHOLE.fullmatch, own))
    classes, known = np.unique(own.astype(np.int64) if is_whole else own, return_inverse=True)
    codes = np.full(len(names), UNLABELLED, places.dtype)
    codes[[name is not None for name in names]] = known
    return RowLabels(codes[places], classes)


def canonical(label: str) -> str:
    """One spelling for each class: 1, 1.0, 1,0 and 1.0e+00 are the same."""
    label = unicodedata.normalize("NFC", label.strip()).replace("\N{MINUS SIGN}", "-")
    if not is_numeral(label) or re.search(r"[eE][+-]?\d{4}", label):
        return label
    number = Decimal(label.replace(",", "."))
    if number == number.to_integral_value():
        return str(int(number)) if abs(number) < 10**18 else label
    return repr(float(number))


def _marks_a_gap(word: str) -> bool:
    """As R's NA does, among labels that are numbers."""
    return word.lower() in MISSING - {"none"}


def _warn_of_near_twins(source: str, classes: set[str]) -> None:
    seen: dict[str, str] = {}
    for name in sorted(classes):
        twin = seen.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if twin != name:
            logger.warning("%s: the labels %r and %r count as two classes", source, twin, name)
