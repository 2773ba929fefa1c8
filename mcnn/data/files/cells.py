"""What one cell of text says: a number, that a value is missing, or neither."""

import re
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING = frozenset({"", "?", "nan", "na", "n/a", "#n/a", "<na>", "null", "none", "\\n"})
NUMERAL = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+")
SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_EXACT_DIGITS = 15
GROUPED = r"[+-]?\d{1,3}([,.' \x{202f}]\d{3})+([.,]\d+)?"


def is_numeral(cell: str) -> bool:
    return NUMERAL.fullmatch(cell.strip()) is not None


def is_word(cell: str) -> bool:
    return not is_numeral(cell) and cell.lower() not in MISSING


def find_mark(cells: pa.Array, has_commas: bool, delimiter: str) -> str:
    """The decimal mark, or "" if these cells show none. 1,234 alone may be a thousand."""
    if not has_commas:
        return "." * (b"." in cells.buffers()[2].to_pybytes())
    with_comma, with_point = (
        list(filter(NUMERAL.fullmatch, cells.filter(has)[:2000].to_pylist()))
        for has in (pc.match_substring(cells, mark) for mark in ",.")
    )
    # Spreadsheets turn to semicolons exactly where the comma is the decimal mark.
    is_clear = delimiter == ";" or not all(map(MAYBE_THOUSANDS.fullmatch, with_comma))
    return "," if is_clear and len(with_comma) > len(with_point) else "." * bool(with_point)


def plain_numbers(cells: pa.Array, mark: str, as_text: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's number, and whether it is kept as a word. So are digits that a number loses.

    Cells `as_text` are numbers only if they are digits alone.
    """
    _, offsets, text = cells.buffers()
    offsets = np.frombuffer(offsets, np.int32)[cells.offset :][: len(cells) + 1]
    lengths = np.diff(offsets)
    is_plain = pc.binary_length(pc.ascii_ltrim(cells, f"0123456789+-eE{mark}")).to_numpy() == 0
    is_plain &= lengths > 0
    if (as_text := as_text & is_plain).any():
        is_plain[as_text] = flags(pc.ascii_is_decimal(cells.filter(pa.array(as_text))))
    if is_plain.any():
        data, starts = np.frombuffer(text, np.uint8), offsets[:-1]
        is_code = (data.take(starts, mode="clip") == ord("0")) & (lengths > 1)
        is_code &= data[1:].take(starts, mode="clip") != ord(mark) if len(data) > 1 else False
        if (is_code := is_code | (lengths > _EXACT_DIGITS)).any():
            is_plain &= ~(is_code & flags(pc.ascii_is_decimal(cells)))
    validity = pa.py_buffer(np.packbits(is_plain, bitorder="little"))
    plain = pa.StringArray.from_buffers(len(cells), pa.py_buffer(offsets), text, validity)
    try:
        numbers = _cast(plain, mark)
    except pa.ArrowInvalid:  # such as a date
        numbers = to_numbers(plain, mark)
    return numbers, np.isnan(numbers) & (lengths > 0)


def to_numbers(cells: pa.Array, mark: str) -> np.ndarray:
    """NaN for what is no number with that decimal mark."""
    number = rf"(?i)^[+-]?((\d+[{mark}]?\d*|[{mark}]\d+)(e[+-]?\d+)?|inf(inity)?)$"
    fits = pc.match_substring_regex(cells, number).fill_null(False)
    found = np.full(len(cells), np.nan)
    found[flags(fits)] = _cast(cells.filter(fits), mark)
    return found


def _cast(numerals: pa.Array, mark: str) -> np.ndarray:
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
    def _short(self) -> tuple[np.ndarray, pa.Array]:
        """Those that could be numbers, in lower case. Time stamps may be millions, and cannot."""
        places = np.flatnonzero(~flags(pc.match_substring(self.texts, ":")))
        return places, pc.ascii_lower(self.texts.take(places))

    def _spread(self, found: np.ndarray, default: float | bool) -> np.ndarray:
        whole = np.full(len(self.texts), default)
        whole[self._short[0]] = found
        return whole

    @cached_property
    def numbers(self) -> np.ndarray:
        found = to_numbers(texts := self._short[1], self.mark)
        for value, name in enumerate(("false", "true")):
            found[flags(pc.equal(texts, name))] = value
        return self._spread(found, np.nan)

    @cached_property
    def is_unread(self) -> np.ndarray:
        """Neither a number nor a mark for a missing one."""
        is_missing = flags(pc.is_in(self._short[1], pa.array(sorted(MISSING))))
        return np.isnan(self.numbers) & ~self._spread(is_missing, False)

    @cached_property
    def is_misspelt(self) -> np.ndarray:
        """A number with thousands separators or the other decimal mark, or a failed formula."""
        pattern = rf"(?i)^({GROUPED}|{NUMERAL.pattern}|{SPREADSHEET_ERROR.pattern})$"
        found = flags(pc.match_substring_regex(self._short[1], pattern))
        return self.is_unread & self._spread(found, False)


NO_WORDS = Words([])
