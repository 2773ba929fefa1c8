"""What one cell of text says: a number, that a value is missing, or neither."""

import re
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING = frozenset({"", "?", "nan", "na", "n/a", "#n/a", "<na>", "null", "none", "\\n"})
NUMERAL = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+")
GROUPED = r"[+-]?\d{1,3}([,.' \x{202f}]\d{3})+([.,]\d+)?"


def is_numeral(cell: str) -> bool:
    return NUMERAL.fullmatch(cell.strip()) is not None


def is_word(cell: str) -> bool:
    return not is_numeral(cell) and cell.lower() not in MISSING


def to_numbers(cells: pa.Array, mark: str) -> np.ndarray:
    """NaN for what is no number with that decimal mark."""
    number = rf"(?i)^[+-]?((\d+[{mark}]?\d*|[{mark}]\d+)(e[+-]?\d+)?|inf(inity)?)$"
    return cast(pc.if_else(pc.match_substring_regex(cells, number), cells, None), mark)


def cast(numerals: pa.Array, mark: str) -> np.ndarray:
    pointed = numerals if mark == "." else pc.replace_substring(numerals, mark, ".")
    return pointed.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)


def flags(array: pa.Array) -> np.ndarray:
    return array.to_numpy(zero_copy_only=False)


class Words:
    """The cells of a table that are not plain numbers, as written. The first is the empty one.

    "NA" may be a missing value or a class, and 007 a number or an id. Their column's role tells.
    """

    def __init__(self, parts: list[pa.Array], mark: str = ".") -> None:
        self.texts, self.mark = pa.concat_arrays([pa.array([""]), *parts]), mark

    @cached_property
    def numbers(self) -> np.ndarray:
        found = to_numbers(self.texts, self.mark)
        for value, name in enumerate(("false", "true")):
            found[flags(pc.equal(pc.ascii_lower(self.texts), name))] = value
        return found

    @cached_property
    def is_unread(self) -> np.ndarray:
        """Neither a number nor a mark for a missing one."""
        is_missing = pc.is_in(pc.ascii_lower(self.texts), pa.array(sorted(MISSING)))
        return np.isnan(self.numbers) & ~flags(is_missing)

    @cached_property
    def is_misspelt(self) -> np.ndarray:
        """A number with thousands separators, or with the other decimal mark."""
        pattern = rf"^({GROUPED}|{NUMERAL.pattern})$"
        return self.is_unread & flags(pc.match_substring_regex(self.texts, pattern))


NO_WORDS = Words([])
