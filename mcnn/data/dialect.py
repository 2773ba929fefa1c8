"""Delimited text in any common dialect, rewritten with one separator and decimal points."""

import csv
import re

from mcnn.data.text import Line

SEPARATOR = "\t"
_QUOTED = re.compile(r'"[^"]*"')
_COMMENT = re.compile(r"\s*#(\s|#|$)|\"?sep=.\"?\s*$")  # "#1" may be a label; Excel writes "sep=;"
_MAYBE_THOUSANDS = re.compile(r"\s*[+-]?[1-9]\d{0,2}(,\d{3})+\s*")
_SAMPLED_LINES = 20


def separate_cells(lines: list[Line]) -> tuple[list[Line], str]:
    """Rows with `SEPARATOR` between unquoted cells, and the file's own delimiter.

    Comments, rows of empty cells and empty cells at the end of a row are left out.
    """
    lines = [line for line in lines if not _COMMENT.match(line.text)]
    delimiter = _find_delimiter(lines[-_SAMPLED_LINES:])
    rows = [line._replace(text=_separated(line, delimiter).rstrip()) for line in lines]
    return [row for row in rows if row.text], delimiter


def with_decimal_points(rows: list[Line], delimiter: str) -> list[Line]:
    """Rows of values with decimal commas replaced, unless they could be thousands separators."""
    with_commas = [row for row in rows if "," in row.text]
    if not with_commas:
        return rows
    example = next(cell for cell in with_commas[0].text.split(SEPARATOR) if "," in cell)
    if with_point := next((row for row in rows if "." in row.text), None):
        raise with_commas[0].error(
            f"{example[:40]!r} has a comma but line {with_point.number} has a point; "
            "use one separator, one decimal mark and no thousands separators"
        )
    # Spreadsheets turn to semicolons exactly where the comma is the decimal mark.
    cells = (cell for row in with_commas for cell in row.text.split(SEPARATOR) if "," in cell)
    if delimiter != ";" and all(map(_MAYBE_THOUSANDS.fullmatch, cells)):
        raise with_commas[0].error(
            f"the comma in {example!r} may mark decimals or thousands; "
            "use decimal points and no thousands separators"
        )
    return [row._replace(text=row.text.replace(",", ".")) for row in rows]


def _find_delimiter(lines: list[Line]) -> str:
    sample = _QUOTED.sub("", "\n".join(line.text.strip() for line in lines))
    # Commas come last, since each cell may hold a decimal one.
    commas = sample.count(",")
    for delimiter in "\t;|":
        if delimiter in sample and sample.count(delimiter) + len(lines) >= commas / 2 + 1:
            return delimiter
    spaces_between_numbers = len(re.findall(r"\d +[-+\d]", sample))
    return "," if commas > 2 * spaces_between_numbers else " "


def _separated(line: Line, delimiter: str) -> str:
    if '"' in line.text:
        if line.text.count('"') % 2:
            raise line.error("a quote is not closed; a cell cannot span lines")
        text = line.text.strip() if delimiter == " " else line.text
        try:
            cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise line.error(f"bad quotes: {error}") from None
        return SEPARATOR.join(cell.replace(SEPARATOR, " ") for cell in cells)
    if delimiter == " ":
        return SEPARATOR.join(line.text.split())
    if delimiter == SEPARATOR:
        return line.text
    return line.text.replace(SEPARATOR, " ").replace(delimiter, SEPARATOR)
