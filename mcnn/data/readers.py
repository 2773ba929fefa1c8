"""Read a file of series: a table, or any format that the archive has used."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mcnn.data.declared import is_declared, read_declared
from mcnn.data.files.source import File, errors_named, read_file
from mcnn.data.labels import Labels
from mcnn.data.reading import Reading, Wanted
from mcnn.data.windows import check_window, in_windows
from mcnn.errors import UserError


def read_series(
    path: str | PathLike[str],
    labels: Labels = True,
    n_timepoints: int | None = None,
    *,
    label_column: str | None = None,
    id_column: str | None = None,
    time_column: str | None = None,
    group_column: str | None = None,
    window: int | None = None,
    hop: int | None = None,
    return_groups: bool = False,
) -> tuple[Any, ...]:
    """Read a .ts, .arff, delimited, Parquet, Excel or NumPy file as `(X, y)`.

    `X` is `(n_cases, n_timepoints)` or `(n_cases, n_channels, n_timepoints)`, with NaN for missing
    values and after the end of shorter series. `y` holds integers if every label is a whole
    number, floats if they are regression targets, and else strings.

    A table has a series in each row, or a time point. Its columns' roles are found by their names
    and contents, unless the `*_column` arguments give names; `label_column` may be "first" or
    "last". With `labels=False`, `y` is None, and only what a header marks as no part of the series
    is left out of `X`. With `labels="auto"`, the header, a column of text or the expected series
    length `n_timepoints` decides; if none does, that is an error.

    `window` cuts recordings into series of that many points, which start `hop` apart.
    `return_groups` adds a third item, for `fit(..., groups=)`: each series' subject or, for windows
    with none, its recording. It is None if there are neither.
    """
    columns = label_column, id_column, time_column, group_column
    reading = read_path(path, Wanted(labels, n_timepoints, *columns, window, hop))
    return (reading.X, reading.y, reading.kept_together) if return_groups else reading[:2]


def read_path(path: str | PathLike[str], wanted: Wanted) -> Reading:
    return parse_series(read_file(Path(path).expanduser()), wanted)


def parse_series(file: File, wanted: Wanted) -> Reading:
    if wanted.labels not in (True, False, "auto"):
        raise UserError(f"labels must be True, False or 'auto', not {wanted.labels!r}")
    for key in ("label_column", "id_column", "time_column", "group_column"):
        if not isinstance(name := getattr(wanted, key), str | None):
            raise UserError(f"{key} must be a name, not {name!r}")
    check_window(wanted)
    reading = _parse(file, wanted)
    if wanted.group_column not in (None, "none") and reading.groups is None:
        raise UserError(f"{file.source}: data.group_column needs a table with a header")
    if wanted.window and not reading.cuts:
        reading = in_windows(reading, wanted)
    units = {"subject": reading.groups, "recording": reading.cuts and reading.cuts.recordings}
    reading = reading._replace(units={k: v for k, v in units.items() if v is not None})
    return reading._replace(schema={**reading.schema, "window": wanted.window, "hop": wanted.hop})


def _parse(file: File, wanted: Wanted) -> Reading:
    # Imported late: pandas is slow to import, and .ts and .arff files need none of it.
    if file.suffix in (".npy", ".npz"):
        from mcnn.data.arrays import load_arrays, read_arrays

        arrays = load_arrays(file)
        X = arrays.get("X", np.empty(0))
        # Two axes and a column to spare are a table, with its labels at one end.
        has_labels = wanted.labels is True or (
            wanted.labels and X.shape[1:] == ((wanted.n_timepoints or -2) + 1,)
        )
        if file.suffix == ".npz" or X.ndim != 2 or X.dtype.kind not in "iuf" or not has_labels:
            with errors_named(file.source):
                return read_arrays(arrays, wanted, file.source)
        rows = (",".join(map(repr, row)) for row in X.tolist())
        file = File(file.source, ".csv", "\n".join(rows).encode())
    head = file.head()
    lines = None if file.is_binary else head.lines()
    if lines and is_declared(lines):
        return read_declared(lines if head is file else file.lines(), wanted)
    from mcnn.data.table_series import read_table_series

    return read_table_series(file, lines if head is file else None, wanted)
