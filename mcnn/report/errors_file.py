"""Reading anyone's table of errors: a row per dataset, a column per method."""

import csv
import io
import re
from collections import Counter
from decimal import Decimal
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from mcnn.baselines.published import PAPER_DECIMALS
from mcnn.errors import UserError
from mcnn.report.columns import MCNN
from mcnn.report.comparison import Comparison
from mcnn.report.table_formats import unguard_formula
from mcnn.report.wording import one_line

MAX_BYTES = 5_000_000
MAX_DATASETS = 1000
MAX_METHODS = 100
# Finer than any test set can tell apart, and coarser than round-off.
MAX_DECIMALS = 9

_TOO_LARGE = f"the limit is {MAX_DATASETS} datasets and {MAX_METHODS} methods"
_SEPARATORS = ",;\t|"
_NUMBER = re.compile(r"(?P<digits>\+?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,2})?)\s*(?P<percent>%?)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_MISSING = {"", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none", "not run"}
_SUMMARY_ROW = re.compile(
    r"\W*((mean|average|avg|median|total|grand|overall|sum|std|stdev|rank|ranks|error|accuracy"
    r"|best|wins)\W*)+",
    re.IGNORECASE,
)


class _Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""


def read_errors(
    path: Path,
    control: str | None = None,
    *,
    decimals: int | None = None,
    accuracies: bool = False,
    drop_incomplete: bool = False,
) -> Comparison:
    """Read a CSV file. Whatever is passed over is named in the comparison's notes."""
    try:
        values, notes = _parse(_read_rows(path))
        control = _find_control(values, control)
        if decimals is None:
            decimals = _coarsest_precision(values)
        errors = values.astype(float)
        if accuracies:
            errors = (100 if errors.max(axis=None) > 1 else 1) - errors
        elif 0.6 < errors.stack().median() <= 1:
            notes.append("These values are read as errors. If higher is better, pass --accuracies.")
        enough = errors.count(axis=1) >= (errors.shape[1] if drop_incomplete else 2)
        if not enough.any():
            raise UserError("no dataset has a value for enough methods to rank them")
    except UserError as error:
        raise UserError(f"{path}: {error}.") from error
    ranked = [method for method in errors if errors.loc[enough, method].notna().any()]
    if control not in ranked and control is not None:
        raise UserError(f"{path}: {control} shares no dataset with another method.")
    control = control or errors.loc[enough, ranked].rank(axis=1).mean().idxmin()
    return Comparison(errors, list(errors.index[enough]), ranked, control, decimals, notes=notes)


def _read_rows(path: Path) -> list[_Row]:
    """The non-blank rows, split at whichever separator leaves the most numbers."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise UserError(f"the limit is {MAX_BYTES // 10**6} MB")
        text = content.decode("utf-8-sig")
        # A rough count of cells, to refuse a huge table before splitting it.
        if sum(map(text.count, _SEPARATORS + "\r\n")) > 3 * MAX_DATASETS * MAX_METHODS:
            raise UserError(_TOO_LARGE)
        return max((_split(text, separator) for separator in _SEPARATORS), key=_count_numbers)
    except OSError as error:
        raise UserError(error.strerror) from error
    except UnicodeDecodeError as error:
        raise UserError("this is not UTF-8 text; save the table as CSV UTF-8") from error
    except csv.Error as error:
        raise UserError(f"this is not a CSV table ({error})") from error


def _split(text: str, separator: str) -> list[_Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows = [_Row(reader.line_num, list(map(one_line, row))) for row in reader]
    return [row for row in rows if any(row.cells)]


def _count_numbers(rows: list[_Row]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for row in rows[:50] for cell in row.cells[1:])


def _parse(rows: list[_Row]) -> tuple[pd.DataFrame, list[str]]:
    """The table as `Decimal`s, which remember how many places were written."""
    start = _find_header(rows)
    header = rows[start]
    body = [row for row in rows[start + 1 :] if _is_data(row, header)]
    if len(body) > MAX_DATASETS or sum(map(bool, header.cells)) > MAX_METHODS + 1:
        raise UserError(_TOO_LARGE)
    name_index, methods, remarks = _classify_columns(header, body)

    data: dict[str, _Row] = {}
    for row in body:
        _check_row(row, name_index, methods, remarks)
        name = unguard_formula(row.cells[name_index])
        if data.setdefault(name, row) is not row:
            raise UserError(f"lines {data[name].line} and {row.line} are both for {name!r}")

    cells = [(row.line, row.cells[index]) for row in body for index in methods]
    _check_notation([(line, cell) for line, cell in cells if _NUMBER.fullmatch(cell)])
    values = pd.DataFrame(
        [[_to_number(row, index, method) for index, method in methods.items()] for row in body],
        index=list(data),
        columns=list(methods.values()),
        dtype=object,
    )
    used = {row.line for row in [header, *body]}
    notes = [
        f"Line {row.line} is not read as a dataset: {next(filter(None, row.cells))[:60]}"
        for row in rows
        if row.line not in used
    ]
    notes += [f"The column {name} is not read as errors." for name in remarks.values() if name]
    notes += [f"{method} has no values." for method in values if values[method].isna().all()]
    values = values.dropna(axis=1, how="all")
    if values.shape[1] < 2:
        raise UserError("a comparison needs errors for two methods or more")
    return values, notes


def _is_data(row: _Row, header: _Row) -> bool:
    """False for a remark, a row of units, a repeated header, or a row of means or ranks."""
    texts = [cell for cell in row.cells if cell]
    if row.cells == header.cells or _SUMMARY_ROW.fullmatch(texts[0]):
        return False
    # Digits make "0.2 ± 0.1" a value to complain about, where "(%)" or "published" is not one.
    return any(map(_NUMBER.fullmatch, texts)) or any(map(_NUMBER.match, texts[1:]))


def _classify_columns(header: _Row, body: list[_Row]) -> tuple[int, dict[int, str], dict[int, str]]:
    """Where the datasets' names are, and the headings of the methods and of the other columns."""
    headings = dict(enumerate(map(unguard_formula, header.cells)))
    columns = {
        index: [cell for row in body if (cell := row.cell(index)).casefold() not in _MISSING]
        for index in headings
    }
    filled = [index for index, cells in columns.items() if cells]
    wordy = [i for i in filled if 2 * sum(not _NUMBER.match(c) for c in columns[i]) > len(body)]
    # Datasets that are known by a number have no column of words.
    name_index = (wordy or filled or [0])[0]
    row_numbers = [[str(first + row) for row in range(len(body))] for first in (0, 1)]
    remarks = {
        index: headings[index]
        for index in filled
        if index != name_index
        and (
            not any(map(_NUMBER.match, columns[index]))
            or (index < name_index and columns[index] in row_numbers)
        )
    }
    methods = {
        index: name
        for index, name in headings.items()
        if name and index not in {*remarks, name_index}
    }
    for name, times in Counter(methods.values()).items():
        if times > 1:
            raise UserError(f"line {header.line} names the method {name!r} {times} times")
    return name_index, methods, remarks


def _find_header(rows: list[_Row]) -> int:
    """The fullest row above the first that holds errors. Any rows above it are titles."""
    if not any(_count_numbers([row]) for row in rows):
        raise UserError("no errors found; expected a row per dataset and a column per method")
    widths = [sum(map(bool, row.cells[1:])) for row in takewhile(_could_be_heading, rows)]
    if not any(widths):
        line = rows[len(widths)].line
        raise UserError(f"line {line} holds errors, but no line above it names the methods")
    return widths.index(max(widths))


def _could_be_heading(row: _Row) -> bool:
    # Whole numbers may be the names of methods, as in "dataset,1,3,5".
    return all(cell.isdigit() or not _NUMBER.fullmatch(cell) for cell in row.cells[1:])


def _check_row(
    row: _Row, name_index: int, methods: dict[int, str], remarks: dict[int, str]
) -> None:
    if len(row.cells) <= max([name_index, *methods]):
        raise UserError(f"line {row.line} has fewer cells than the header; leave a gap empty")
    name = row.cells[name_index]
    if not name or (_NUMBER.fullmatch(name) and not name.isdigit()):
        raise UserError(f"line {row.line} has no dataset name")
    for index, cell in enumerate(row.cells):
        if cell and index not in {name_index, *methods, *remarks}:
            raise UserError(f"line {row.line} has {cell[:40]!r} in a column with no method name")


def _check_notation(numbers: list[tuple[int, str]]) -> None:
    """Refuse numbers whose meaning the rest of the file leaves open."""
    commas = [(line, cell) for line, cell in numbers if "," in cell]
    if commas and (
        any("." in cell for _, cell in numbers)
        or all(_THOUSANDS.fullmatch(cell) for _, cell in commas)
    ):
        line, cell = commas[0]
        raise UserError(
            f"line {line}: is the comma in {cell} a decimal mark? Use points throughout"
        )
    if any("%" in cell for _, cell in numbers):
        for line, cell in numbers:
            if "%" not in cell and float(cell.replace(",", ".")) > 1:
                raise UserError(f"line {line}: {cell} has no % sign, though other values have")


def _to_number(row: _Row, index: int, method: str) -> Decimal | None:
    cell = row.cells[index]
    if cell.casefold() in _MISSING:
        return None
    number = _NUMBER.fullmatch(cell)
    if number is None:
        raise UserError(
            f"line {row.line}: {cell[:40]!r} under {method} is not an error; expected a number "
            "that is 0 or more, or an empty cell"
        )
    return Decimal(number["digits"].replace(",", ".")).scaleb(-2 if number["percent"] else 0)


def _coarsest_precision(values: pd.DataFrame) -> int:
    """The places of the least precise method, so that 1/3 ties with a published 0.333.

    Spreadsheets drop trailing zeros, so fewer places than the paper's say nothing.
    """
    places = min(
        max(-value.normalize().as_tuple().exponent for value in values[method].dropna())
        for method in values
    )
    return min(max(places, PAPER_DECIMALS), MAX_DECIMALS)


def _find_control(values: pd.DataFrame, name: str | None) -> str | None:
    if name in values:
        return name
    found = {method.casefold(): method for method in values}.get((name or MCNN).casefold())
    if name and not found:
        raise UserError(f"--control {name} is not among its methods: {', '.join(values.columns)}")
    return found
