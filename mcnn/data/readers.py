"""Read a file of series in any format that the archive has used."""

from os import PathLike
from pathlib import Path

import numpy as np

from mcnn.data.declared import is_declared, read_declared
from mcnn.data.delimited import read_delimited
from mcnn.data.labels import Labels
from mcnn.data.text import Line, read_lines
from mcnn.errors import UserError


def read_series(
    path: str | PathLike[str], labels: Labels = True, n_timepoints: int | None = None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Read a .ts, .arff or delimited text file as `(X, y)`. The content decides the format.

    `X` is `(n_cases, n_timepoints)` or `(n_cases, n_channels, n_timepoints)`, with NaN for missing
    values and after the end of shorter series. `y` holds integers if every label is a whole
    number, else strings.

    With `labels=False`, `y` is None, and only a column that a header marks as labels is left out
    of `X`. With `labels="auto"`, the header, text in the first column or the expected series length
    `n_timepoints` decides; if none does, that is an error.
    """
    if labels not in (True, False, "auto"):
        raise UserError(f"labels must be True, False or 'auto', not {labels!r}")
    return parse_series(read_lines(Path(path).expanduser()), labels, n_timepoints)


def parse_series(
    lines: list[Line], labels: Labels = True, n_timepoints: int | None = None
) -> tuple[np.ndarray, np.ndarray | None]:
    if is_declared(lines):
        return read_declared(lines, labels)
    return read_delimited(lines, labels, n_timepoints)
