"""The one sheet of an Excel workbook that holds a table."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from mcnn.data import limits
from mcnn.data.files.frame import Frame, Row, frame_of
from mcnn.data.files.source import File, Line
from mcnn.errors import UserError


class Workbook:
    delimiter = ","

    def __init__(self, file: File) -> None:
        file.check_unpacked_size()
        self._source, sheets = file.source, dict[str, dict[int, dict[int, Any]]]()
        blanks, faults = set(), dict[str, tuple[Any, str]]()
        for sheet, cell in _cells(file, formulas=False):
            if cell.data_type == "e" and cell.value != "#N/A":
                faults.setdefault(sheet, (cell, f"holds the error {cell.value}"))
            if cell.value is None and cell.data_type == "n":
                blanks.add((sheet, cell.row, cell.column))
            elif cell.value not in (None, ""):
                sheets.setdefault(sheet, {}).setdefault(cell.row, {})[cell.column - 1] = cell.value
        for sheet, cell in _cells(file, formulas=True) if blanks else ():
            if cell.data_type == "f" and (sheet, cell.row, cell.column) in blanks:
                cause = "holds a formula with no stored value; open the workbook and save it again"
                faults.setdefault(sheet, (cell, cause))
        tables = [name for name, rows in sheets.items() if max(map(len, rows.values())) > 1]
        if len(tables := tables or list(sheets)) != 1:
            found = ", ".join(map(repr, tables)) or "none"
            raise UserError(f"{file.source}: needs one sheet with a table, and has {found}")
        if tables[0] in faults:
            cell, cause = faults[tables[0]]
            raise Line(file.source, cell.row, unit="row").error(f"cell {cell.coordinate} {cause}")
        rows = sheets[tables[0]]
        self._width = 1 + max(map(max, rows.values()))
        limits.check_values(file.source, len(rows), self._width)
        self._rows = {n: [row.get(c) for c in range(max(row) + 1)] for n, row in rows.items()}

    def rows(self, n_rows: int | None) -> list[Row]:
        return [
            Row(
                Line(self._source, number, unit="row"),
                ["" if cell is None else str(cell).strip() for cell in cells],
                self._width,
            )
            for number, cells in list(self._rows.items())[:n_rows]
        ]

    def frame(
        self, first_line: int, header: list[str] | None, is_key: Callable[[str], bool]
    ) -> Frame:
        rows = {number: cells for number, cells in self._rows.items() if number >= first_line}
        table = pd.DataFrame(list(rows.values()), dtype=object)
        if header:
            table = table.reindex(columns=range(max(len(header), table.shape[1])))
            table.columns = [*header, *[""] * (table.shape[1] - len(header))]
        frame = frame_of(table, self._source, bool(header), np.array(list(rows)))
        frame.header, frame.widths = header, np.array(list(map(len, rows.values())))
        return frame


def _cells(file: File, formulas: bool) -> Iterator[tuple[str, Any]]:
    from openpyxl import load_workbook  # It is slow to import.

    with file.open() as stream:
        for sheet in load_workbook(stream, read_only=True, data_only=not formulas).worksheets:
            sheet.reset_dimensions()  # Some programs write them wrongly.
            for row in sheet.iter_rows():
                yield from ((sheet.title, cell) for cell in row if hasattr(cell, "row"))
