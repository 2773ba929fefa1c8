"""Reading anyone's table of errors: a row per dataset, a column per method."""

import re
from collections import Counter
from decimal import Decimal
from itertools import takewhile
from pathlib import Path

import pandas as pd

from mcnn.baselines.published import PAPER_DECIMALS
from mcnn.data.files.cells import MAYBE_THOUSANDS
from mcnn.data.files.formats import open_content
from mcnn.data.files.frame import Frame, Row
from mcnn.data.files.source import Line, read_file
from mcnn.data.files.spreadsheets import unguard_formula
from mcnn.errors import UserError
from mcnn.report import errors_layout
from mcnn.report.columns import MCNN
from mcnn.report.comparison import Comparison
from mcnn.report.wording import one_line

MAX_BYTES = 5 * 2**20
MAX_DATASETS = 1000
MAX_METHODS = 100
# Finer than any test set can tell apart, and coarser than round-off.
MAX_DECIMALS = 9

_TOO_LARGE = f"the limit is {MAX_DATASETS} datasets and {MAX_METHODS} methods"
_NUMBER = re.compile(r"(?P<digits>\+?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,2})?)\s*(?P<percent>%?)")
_MISSING = {"", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none", "not run"}


def read_errors(
    path: Path,
    control: str | None = None,
    *,
    decimals: int | None = None,
    accuracies: bool | None = None,
    drop_incomplete: bool = False,
) -> Comparison:
    """Read a table. Whatever is passed over is named in the comparison's notes."""
    values, notes, headings = _parse(str(path), *_read_rows(path))
    values = errors_layout.methods_by_datasets(values, notes)
    try:
        if values.shape[1] < 2:
            raise UserError("a comparison needs errors for two methods or more")
        if len(values) > MAX_DATASETS or values.shape[1] > MAX_METHODS:
            raise UserError(_TOO_LARGE)
        control = _find_control(values, control)
        if decimals is None:
            decimals = _coarsest_precision(values)
        errors = errors_layout.as_errors(values.astype(float), accuracies, headings)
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


def _read_rows(path: Path) -> tuple[list[Row], str]:
    """Every cell as text, since its number of places matters; and the delimiter."""
    content = open_content(read_file(path, max_bytes=MAX_BYTES))
    if isinstance(content, dict) or (isinstance(content, Frame) and not content.header):
        raise UserError(f"{path}: it is not a table.")
    if not isinstance(content, Frame):
        return content.rows(None), getattr(content, "delimiter", ",")
    if len(content) > 2 * MAX_DATASETS:
        raise UserError(f"{path}: {_TOO_LARGE}.")
    cells = zip(*(column.written().tolist() for column in content.columns.values()), strict=True)
    rows = enumerate([content.header or [], *map(list, cells)], 1)
    return [Row(Line(str(path), number), row, len(row)) for number, row in rows], ","


def _parse(source: str, rows: list[Row], delimiter: str) -> tuple[pd.DataFrame, list[str], str]:
    """`Decimal`s, which remember how many places were written; notes; and the text above them."""
    widths = pd.Series([len(row.cells) for row in rows], dtype=int)
    if not rows:
        raise UserError(f"{source}: the file is empty.")
    if len(rows) * widths.max() > 2 * MAX_DATASETS * MAX_METHODS:
        raise UserError(f"{source}: {_TOO_LARGE}.")
    cells = pd.DataFrame([row.cells for row in rows], dtype=object).fillna("").map(one_line)
    start = _find_header([row.line for row in rows], cells)
    header, below = cells.iloc[start], cells.iloc[start + 1 :]
    body = below[[_is_data(row, header.tolist()) for row in below.to_numpy().tolist()]]
    if (widths[body.index] == widths[start] + 1).all() and header[0] and _are_words(body[0]):
        header = header.shift(fill_value="")  # R gives its row names no heading.
    header = header.map(unguard_formula)
    name_column, methods, remarks = _classify_columns(header, body)
    for name, times in Counter(header[methods]).items():
        if times > 1:
            raise rows[start].line.error(f"the method {name!r} is named {times} times")

    lines: dict[str, Line] = {}
    for index, row in zip(body.index, body.to_numpy().tolist(), strict=True):
        line, name = rows[index].line, unguard_formula(row[name_column])
        _check_row(line, row, rows[index].n_written, name_column, methods, remarks)
        if lines.setdefault(name, line) is not line:
            raise line.error(f"{name!r} is already on line {lines[name].number}")
    written = [
        [line._replace(text=cell) for cell in row]
        for line, row in zip(lines.values(), body[methods].to_numpy(), strict=True)
    ]
    _check_notation([c for row in written for c in row if _NUMBER.fullmatch(c.text)], delimiter)
    names = header[methods].tolist()
    numbers = [list(map(_to_number, row, names)) for row in written]
    values = pd.DataFrame(numbers, index=list(lines), columns=names, dtype=object)
    values.index.name = header[name_column]

    notes = [
        f"Line {rows[index].line.number} is not read as a dataset: {_first(row)[:60]}"
        for index, row in cells.drop(index=[start, *body.index]).iterrows()
    ]
    notes += [f"The column {name} is not read as errors." for name in header[remarks] if name]
    notes += [f"{method} has no values." for method in values if values[method].isna().all()]
    return (
        values.dropna(axis=1, how="all"),
        notes,
        " ".join(cells.iloc[: start + 1].to_numpy().flat),
    )


def _first(cells: pd.Series) -> str:
    return next(filter(None, cells), "")


def _find_header(lines: list[Line], cells: pd.DataFrame) -> int:
    """The fullest row above the first that holds errors. Any rows above it are titles."""
    rows = [row[1:] for row in cells.to_numpy().tolist()]
    if not any(_NUMBER.fullmatch(cell) for row in rows for cell in row):
        raise UserError(
            f"{lines[0].source}: no errors found; "
            "expected a row per dataset and a column per method."
        )
    headings = list(takewhile(_could_be_heading, rows))
    widths = [sum(map(bool, row)) for row in headings]
    if not any(widths):
        raise lines[len(widths)].error("this holds errors, but no line above names the methods")
    return widths.index(max(widths))


def _could_be_heading(cells: list[str]) -> bool:
    # Whole numbers may be the names of methods, as in "dataset,1,3,5".
    return all(cell.isdigit() or not _NUMBER.fullmatch(cell) for cell in cells)


def _is_data(row: list[str], header: list[str]) -> bool:
    """False for a remark, a row of units, a repeated header, or a row of means or ranks."""
    texts = [cell for cell in row if cell]
    if not texts or row == header or errors_layout.SUMMARY_NAME.fullmatch(texts[0]):
        return False
    # Digits make "0.2 ± 0.1" a value to complain about, where "(%)" or "published" is not one.
    return any(map(_NUMBER.fullmatch, texts)) or any(map(_NUMBER.match, texts[1:]))


def _are_words(cells: pd.Series) -> bool:
    words = sum(cell.casefold() not in _MISSING and not _NUMBER.match(cell) for cell in cells)
    return 2 * words > len(cells)


def _classify_columns(header: pd.Series, body: pd.DataFrame) -> tuple[int, list[int], list[int]]:
    """The column of the datasets' names, those of the methods, and those of remarks."""
    filled = [c for c in body if not body[c].str.casefold().isin(_MISSING).all()]
    # Datasets that are known by a number have no column of words.
    name_column = next((c for c in filled if _are_words(body[c])), (filled or [0])[0])
    remarks = [
        column
        for column in filled
        if column != name_column
        and (
            not any(map(_NUMBER.match, body[column]))
            or (
                column < name_column and body[column].str.isdigit().all() and body[column].is_unique
            )
        )
    ]
    methods = [c for c in body if header[c] and c != name_column and c not in remarks]
    return name_column, methods, remarks


def _check_row(
    line: Line, row: list[str], width: int, name_column: int, methods: list[int], remarks: list[int]
) -> None:
    if width <= max([name_column, *methods]):
        raise line.error("fewer cells than the header has; leave a gap empty")
    name = row[name_column]
    if not name or (_NUMBER.fullmatch(name) and not name.isdigit()):
        raise line.error("there is no dataset name")
    for column in set(range(len(row))) - {name_column, *methods, *remarks}:
        if row[column]:
            raise line.error(f"{row[column][:40]!r} is in a column with no method name")


def _check_notation(numbers: list[Line], delimiter: str) -> None:
    commas = [cell for cell in numbers if "," in cell.text]
    if commas and (point := next((cell for cell in numbers if "." in cell.text), None)):
        raise commas[0].error(
            f"{commas[0].text[:40]!r} has a comma but line {point.number} has a point; "
            "use one separator, one decimal mark and no thousands separators"
        )
    if commas and delimiter != ";" and all(MAYBE_THOUSANDS.fullmatch(c.text) for c in commas):
        raise commas[0].error(
            f"the comma in {commas[0].text!r} may mark decimals or thousands; "
            "use decimal points and no thousands separators"
        )
    if any("%" in cell.text for cell in numbers):
        for cell in numbers:
            if "%" not in cell.text and float(cell.text.replace(",", ".")) > 1:
                raise cell.error(f"{cell.text} has no % sign, though other values have")


def _to_number(cell: Line, method: str) -> Decimal | None:
    if cell.text.casefold() in _MISSING:
        return None
    number = _NUMBER.fullmatch(cell.text)
    if number is None:
        raise cell.error(
            f"{cell.text[:40]!r} under {method} is not an error; expected a number "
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
