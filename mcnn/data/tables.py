"""Any table file as a data frame. pandas parses; what the cells mean is judged elsewhere."""

import io
import re
import zipfile
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mcnn.data import limits
from mcnn.data.files.source import File, Line
from mcnn.data.labels import is_numeral
from mcnn.data.values import MISSING
from mcnn.errors import UserError

_QUOTED = re.compile(r'"[^"]*"')
_OPEN_QUOTE = re.compile(r'(^|[,;\t|]) *"')
_COMMENT = re.compile(r"\s*#(\s|#|$)|\"?sep=.\"?\s*$")  # "#1" may be a label; Excel writes "sep=;"
MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+")
_ARROW_BYTES = 2**19  # It needs each row within one block, and gains nothing on a small file.
_HEAD_ROWS = 5000
_CODE = r"0\d+|\d{20,}"  # Digits that a number would not keep.
_MISSING = sorted({"NaN", *MISSING, *map(str.upper, MISSING)})


class Table:
    """Delimited text. A frame has a row for each of `rows`, and columns numbered from 0."""

    has_header = False  # True where the format itself says so
    is_whole = True  # False for the head of a file

    def __init__(self, lines: list[Line]) -> None:
        self.source = lines[0].source
        rows = _join_quoted([line for line in lines if not _COMMENT.match(line.text)])
        self.delimiter = _find_delimiter(rows)
        # Empty cells at the end of a row are a spreadsheet's padding.
        trimmed = (row._replace(text=row.text.rstrip(f"{self.delimiter} \t")) for row in rows)
        self.rows = [row for row in trimmed if row.text]
        self._untrimmed = {row.number: row.text for row in [*lines, *rows]}
        self.widths = np.array([self._width(row.text) for row in self.rows], int)
        # NumPy writes a header as the last comment.
        above = [line for line in lines if self.rows and line.number < self.rows[0].number]
        names = above[-1].text.lstrip("# ") if above else ""
        if names and self._width(names) == self.widths[0] > 2 and self._are_numbers(self.rows[0]):
            self.rows.insert(0, above[-1]._replace(text=names))
            self.widths = np.append(self.widths[0], self.widths)

    def text(self, rows: slice = slice(None), columns: list[int] | None = None) -> pd.DataFrame:
        """Cells as they were written, without the spaces round them."""
        cells = self._parse(rows, dtype=object, na_filter=False, usecols=columns)
        return pd.DataFrame(np.frompyfunc(str.strip, 1, 1)(cells.to_numpy()), dtype=object)

    def decimal_mark(self, rows: slice) -> str:
        # Spreadsheets turn to semicolons exactly where the comma is the decimal mark.
        commas = self.delimiter == ";" and not any("." in row.text for row in self.rows[rows])
        return "," if commas else "."

    def typed(self, rows: slice) -> pd.DataFrame:
        """Columns of numbers as numbers, and the others as text."""
        options = {
            "na_values": _MISSING,
            "keep_default_na": False,
            "decimal": self.decimal_mark(rows),
        }
        if self._suits_arrow(rows):
            from pyarrow import default_memory_pool

            frame = self._parse(rows, engine="pyarrow", **options)
            default_memory_pool().release_unused()  # It would keep twice the table's size.
            return frame
        return self._parse(rows, float_precision="round_trip", low_memory=False, **options)

    def written_width(self, row: int) -> int:
        """With the empty cells at its end, which tell a gap from a cell that was left out."""
        return self._width(self._untrimmed[self.rows[row].number])

    def _parse(self, rows: slice, **options: Any) -> pd.DataFrame:
        lines, width = self.rows[rows], int(self.widths[rows].max())
        limits.check_values(self.source, len(lines), width)
        if "engine" not in options:
            options |= {"names": range(width), "skipinitialspace": True, "skip_blank_lines": False}
        content = io.BytesIO()  # Filled line by line, so that the text is not held twice more.
        content.writelines(f"{line.text}\n".encode() for line in lines)
        content.seek(0)
        separator = r"\s+" if self.delimiter == " " else self.delimiter
        try:
            frame = pd.read_csv(content, sep=separator, header=None, **options)
        except (ValueError, OverflowError) as error:
            raise UserError(f"{self.source}: not a table ({str(error).strip()})") from None
        if len(frame) != len(lines) or not isinstance(frame.index, pd.RangeIndex):
            raise UserError(f"{self.source}: not a table; check its quotes")
        return frame

    def _suits_arrow(self, rows: slice) -> bool:
        """pandas' Arrow engine reads exact numbers three times as fast, but only plain tables."""
        lengths = [len(row.text) for row in self.rows[rows]]
        is_plain = self.delimiter != " " and not any('"' in row.text for row in self.rows[rows])
        is_even = bool(np.ptp(self.widths[rows]) == 0)
        return is_plain and is_even and max(lengths) < _ARROW_BYTES < sum(lengths)

    def _width(self, text: str) -> int:
        text = _QUOTED.sub("x", text) if '"' in text else text
        return len(text.split()) if self.delimiter == " " else text.count(self.delimiter) + 1

    def _are_numbers(self, row: Line) -> bool:
        cells = _split(row.text, self.delimiter)
        return 2 * sum(map(is_numeral, cells)) > len(cells)


class ParquetTable(Table):
    """Its names are row 0, as in the CSV file that it would make."""

    has_header = True

    def __init__(self, file: File, n_rows: int | None) -> None:
        from pyarrow.parquet import read_metadata

        size = read_metadata(io.BytesIO(file.content))
        limits.check_values(file.source, size.num_rows, size.num_columns)
        frame = pd.read_parquet(io.BytesIO(file.content))
        frame = frame.reset_index(
            drop=pd.api.types.is_integer_dtype(frame.index) and not frame.index.name
        )
        self.source, self.delimiter = file.source, ","
        self.frame = frame.set_axis(range(frame.shape[1]), axis=1)
        if n_rows and n_rows < len(frame):
            frame, self.is_whole = frame.iloc[:n_rows], False
        limits.check_lines(file.source, len(frame))
        self.rows = [Line(file.source, row + 1, "") for row in range(len(frame) + 1)]
        self.widths = np.full(len(self.rows), frame.shape[1])
        self._names = pd.DataFrame([frame.columns.map(str)], dtype=object)
        self._frame = frame.set_axis(range(frame.shape[1]), axis=1)

    def text(self, rows: slice = slice(None), columns: list[int] | None = None) -> pd.DataFrame:
        chosen = columns or slice(None)
        cells = self._frame.iloc[: rows.stop, chosen].astype(object)
        cells = pd.concat([self._names.iloc[:, chosen], cells.where(cells.notna(), "").map(str)])
        return pd.DataFrame(cells.to_numpy()[rows], dtype=object)

    def typed(self, rows: slice) -> pd.DataFrame:
        return self._frame.iloc[rows.start - 1 :]

    def written_width(self, row: int) -> int:
        return int(self.widths[row])


def read_table(file: File, lines: list[Line] | None = None, n_rows: int | None = None) -> Table:
    """Delimited text, Parquet or a workbook. `lines` spares splitting the text twice.

    A Parquet table shows only its first `n_rows`.
    """
    if not file.is_binary:
        return Table(lines or file.lines())
    try:
        return (
            ParquetTable(file, n_rows)
            if file.suffix == ".parquet"
            else Table(_workbook_lines(file))
        )
    except UserError:
        raise
    except Exception as error:  # Each library has many of its own for a damaged file.
        raise UserError(f"{file.source}: not an intact {file.suffix} file ({error})") from None


def read_head(file: File) -> Table:
    """Enough rows to show the layout."""
    head = file.head()
    table = read_table(head, n_rows=_HEAD_ROWS)
    table.is_whole &= head is file
    return table


def read_frame(file: File, head: Table, start: int) -> pd.DataFrame:
    """The whole table from row `start` of its `head` on, with no object made for each line.

    Columns of text are as written, since "NA" may be a class and 007 an id.
    """
    if isinstance(head, ParquetTable):
        return head.frame
    if not head.is_whole and head.delimiter == " ":
        head = read_table(file)
    body = slice(start, None)
    frame, cells = head.typed(body), head.text(body)
    as_written = [
        column
        for column in frame
        if frame[column].dtype.kind in "OT" or cells[column].str.fullmatch(_CODE).any()
    ]
    if head.is_whole:
        if (
            uneven := np.array([head.written_width(r) for r in range(start, len(head.rows))])
            < frame.shape[1]
        ).any():
            raise head.rows[start + int(uneven.argmax())].error(
                "it has fewer cells than the others"
            )
        frame[as_written] = cells[as_written].where(cells[as_written] != "")
        return frame
    from pyarrow import (
        ArrowInvalid,
        BufferReader,
        csv,
        default_memory_pool,
        dictionary,
        int32,
        string,
    )

    # Arrow reads ISO times itself, many times faster than pandas would afterwards.
    words = [c for c in as_written if not cells[c].str.match(r"\d{4}-\d\d-\d\d").any()]
    try:
        table = csv.read_csv(
            BufferReader(file.content),
            csv.ReadOptions(skip_rows=head.rows[start].number - 1, autogenerate_column_names=True),
            csv.ParseOptions(delimiter=head.delimiter),
            csv.ConvertOptions(
                column_types={f"f{column}": dictionary(int32(), string()) for column in words},
                null_values=_MISSING,
                decimal_point=head.decimal_mark(body),
            ),
        )
    except ArrowInvalid as error:
        raise UserError(f"{file.source}: not a table ({str(error)[:200]})") from None
    columns = {}
    for place in range(table.num_columns):  # One at a time, so that the table is never held twice.
        columns[place] = table.column(0).to_pandas(date_as_object=False)
        table = table.remove_column(0)
        default_memory_pool().release_unused()
    return pd.DataFrame(columns, copy=False)


def check_decimal_marks(numerals: Sequence[Line], delimiter: str) -> None:
    """Refuse commas in numbers whose meaning the rest of the table leaves open."""
    if not (commas := [cell for cell in numerals if "," in cell.text]):
        return
    if point := next((cell for cell in numerals if "." in cell.text), None):
        raise commas[0].error(
            f"{commas[0].text[:40]!r} has a comma but line {point.number} has a point; "
            "use one separator, one decimal mark and no thousands separators"
        )
    if delimiter != ";" and all(MAYBE_THOUSANDS.fullmatch(cell.text) for cell in commas):
        raise commas[0].error(
            f"the comma in {commas[0].text!r} may mark decimals or thousands; "
            "use decimal points and no thousands separators"
        )


def _workbook_lines(file: File) -> list[Line]:
    """The one sheet that holds a table, as the CSV file that it would make."""
    with zipfile.ZipFile(io.BytesIO(file.content)) as archive:
        limits.check_bytes(file.source, sum(member.file_size for member in archive.infolist()))
    read = partial(pd.read_excel, header=None, dtype=object, na_filter=False, engine="openpyxl")
    sheets = read(io.BytesIO(file.content), sheet_name=None)
    tables = {name: sheet for name, sheet in sheets.items() if sheet.shape[1] > 1}
    if len(tables) != 1:
        found = ", ".join(map(repr, tables)) or "none"
        raise UserError(f"{file.source}: needs one sheet with a table, and has {found}")
    text = next(iter(tables.values())).to_csv(header=False, index=False)
    return file._replace(content=text.encode()).lines()


def _join_quoted(lines: list[Line]) -> list[Line]:
    """A row for each line, or for several where a quoted cell holds line breaks."""
    rows: list[Line] = []
    unclosed: list[Line] = []
    for line in lines:
        odd = line.text.count('"') % 2
        if not unclosed and not (odd and _OPEN_QUOTE.search(_QUOTED.sub("x", line.text))):
            rows.append(line)
            continue
        unclosed.append(line)
        if odd and len(unclosed) > 1:
            rows.append(unclosed[0]._replace(text=" ".join(part.text for part in unclosed)))
            unclosed = []
    if unclosed:
        raise unclosed[0].error("a quote is not closed")
    return rows


def _find_delimiter(rows: list[Line]) -> str:
    """Whichever leaves the most numbers. pandas' own guess takes decimal commas for it."""
    sample = [row.text[:500] for row in [*rows[:10], *rows[-10:]]]
    cells = {mark: [cell for text in sample for cell in _split(text, mark)] for mark in "\t;|, "}
    counts = {mark: sum(map(is_numeral, cells[mark])) for mark in cells}
    best = max("\t;|,", key=lambda mark: (counts[mark], len(cells[mark]) > len(sample)))
    # Spaces also part the words of a name such as "Set 1".
    return " " if counts[" "] > max(1.5 * counts[best], 0.3 * len(cells[" "])) else best


def _split(text: str, delimiter: str) -> list[str]:
    """Roughly, for counting."""
    text = _QUOTED.sub(lambda cell: "0" if is_numeral(cell[0][1:-1]) else "x", text)
    return re.sub(r" ?%", "", text).split(delimiter.strip(" ") or None)
