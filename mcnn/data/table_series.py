"""Series from any table: tell a wide one from a long one by its first rows, and read it so."""

from mcnn.data.files.source import File, Line, errors_named
from mcnn.data.long.frames import named_columns
from mcnn.data.long.series import read_long
from mcnn.data.reading import Reading, Wanted
from mcnn.data.tables import read_frame, read_head, read_table
from mcnn.data.wide import find_header, is_long, read_wide
from mcnn.errors import UserError


def read_table_series(file: File, lines: list[Line] | None, wanted: Wanted) -> Reading:
    """`lines` is None for a binary file, or one too large to split until its layout is known."""
    head = read_table(file, lines) if lines else read_head(file)
    start, header = find_header(head)
    if not is_long(head, start, header, wanted):
        table = head if head.is_whole else read_table(file)
        return read_wide(table, start, header, wanted)
    frame = read_frame(file, head, start)
    with errors_named(file.source):
        if not header and not (wanted.time_column or wanted.id_column or wanted.schema):
            raise UserError(
                "time seems to run down the rows, as in a long table. Put a row of names above the "
                "columns; if each row is one whole series, name them label, t0, t1, t2, ..."
            )
        return read_long(named_columns(frame, header or [""] * frame.shape[1]), wanted, file.source)
