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

MAX_BYTES = 5_000_000
MAX_DATASETS = 1000
MAX_METHODS = 100
# Finer than any test set can tell apart, and coarser than round-off.
MAX_DECIMALS = 9

_NUMBER = re.compile(r"(?P<digits>\+?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?)\s*(?P<percent>%?)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_MISSING = {"", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none", "not run"}
_SUMMARY_ROW = re.compile(
    r"[#\W]*((mean|average|avg|median|total|grand|overall|sum|std|stdev|rank|ranks|error|accuracy"
    r"|best|wins)\W*)+",
    re.IGNORECASE,
)


class _Row(NamedTuple):
    line: int
    cells: list[str]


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
        if text.count("\n") > 10 * MAX_DATASETS:
            raise UserError(f"the limit is {MAX_DATASETS} datasets")
        return max((_split(text, separator) for separator in ",;\t|"), key=_count_numbers)
    except OSError as error:
        raise UserError(error.strerror) from error
    except UnicodeDecodeError as error:
        raise UserError("this is not UTF-8 text; save the table as CSV UTF-8") from error
    except csv.Error as error:
        raise UserError(f"this is not a CSV table ({error})") from error


def _split(text: str, separator: str) -> list[_Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows = [_Row(reader.line_num, [" ".join(cell.split()) for cell in row]) for row in reader]
    return [row for row in rows if any(row.cells)]


def _count_numbers(rows: list[_Row]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for row in rows[:50] for cell in row.cells[1:])


def _parse(rows: list[_Row]) -> tuple[pd.DataFrame, list[str]]:
    """The table as `Decimal`s, which remember how many places were written."""
    start = _find_header(rows)
    header, body = rows[start], rows[start + 1 :]
    passed_over = rows[:start]
    filled = {index for row in [header, *body] for index, cell in enumerate(row.cells) if cell}
    name_index = min(filled)
    if len(body) > MAX_DATASETS or len(filled) - 1 > MAX_METHODS:
        raise UserError(f"the limit is {MAX_DATASETS} datasets and {MAX_METHODS} methods")
    methods = {i: unguard_formula(name) for i, name in enumerate(header.cells) if i > name_index}
    methods = {index: name for index, name in methods.items() if name}
    for name, times in Counter(methods.values()).items():
        if times > 1:
            raise UserError(f"line {header.line} names the method {name!r} {times} times")

    data: dict[str, _Row] = {}
    for row in body:
        texts = [cell for cell in row.cells if cell]
        name = unguard_formula(row.cells[name_index]) if name_index < len(row.cells) else ""
        is_remark = len(texts) == 1 and not _NUMBER.fullmatch(texts[0])
        if is_remark or _SUMMARY_ROW.fullmatch(name) or row.cells == header.cells:
            passed_over.append(row)
            continue
        _check_row(row, name, name_index, methods)
        if name in data:
            raise UserError(f"lines {data[name].line} and {row.line} are both for {name!r}")
        data[name] = row

    cells = [(row.line, row.cells[index]) for row in data.values() for index in methods]
    _check_notation([(line, cell) for line, cell in cells if _NUMBER.fullmatch(cell)])
    values = pd.DataFrame(
        [[_to_number(row, i, method) for i, method in methods.items()] for row in data.values()],
        index=list(data),
        columns=list(methods.values()),
        dtype=object,
    )
    notes = [
        f"Line {row.line} is not read as a dataset: {next(filter(None, row.cells))[:60]}"
        for row in passed_over
    ]
    notes += [f"{method} has no values." for method in values if values[method].isna().all()]
    values = values.dropna(axis=1, how="all")
    if values.shape[1] < 2:
        raise UserError("a comparison needs errors for two methods or more")
    return values, notes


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


def _check_row(row: _Row, name: str, name_index: int, methods: dict[int, str]) -> None:
    if not name:
        raise UserError(f"line {row.line} has no dataset name")
    if _NUMBER.fullmatch(name) and not name.isdigit():
        raise UserError(f"line {row.line} starts with {name}; the first column must name datasets")
    if len(row.cells) <= max(methods, default=0):
        raise UserError(f"line {row.line} has fewer cells than the header; leave a gap empty")
    for index, cell in enumerate(row.cells):
        if cell and index > name_index and index not in methods:
            raise UserError(f"line {row.line} has {cell!r} in a column with no method name")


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
    if name is None:
        return MCNN if MCNN in values else None
    if name not in values:
        raise UserError(f"--control {name} is not among its methods: {', '.join(values.columns)}")
    return name
