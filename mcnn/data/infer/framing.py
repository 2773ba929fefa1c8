"""Where a file's table starts, whether it has a header, and which of its arrays is which."""

import os
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from mcnn.data.files.arrays import Arrays
from mcnn.data.files.cells import is_numeral, is_word
from mcnn.data.files.formats import Content
from mcnn.data.files.frame import Frame, Row, Sheet, frame_of
from mcnn.data.infer import names
from mcnn.data.keys import Keys, Purpose
from mcnn.errors import UserError

_SAMPLED_ROWS = 20
_MIN_AXIS = 5  # Fewer numbers are evenly spaced, or rise, too easily by chance.


def to_frame(
    content: Content, source: str, keys: Keys, purpose: Purpose, is_many: bool, is_list: bool
) -> Frame:
    """A file among many is one recording. A list, such as of labels, always has a header."""
    if isinstance(content, Frame):
        return content
    if isinstance(content, dict):
        trained = purpose.trained and purpose.trained.layout == "long"
        is_long = keys.layout == "long" or keys.rate or keys.time_column or keys.labels_file
        widths = [array.shape[1] for array in content.values() if array.ndim == 2]
        is_long = is_long or (widths and max(widths) < (keys.window or 0))
        is_recording = keys.layout != "wide" and (is_many or is_long or trained)
        return _from_arrays(content, source, bool(is_recording))
    return _from_sheet(content, keys, is_list)


def is_evenly_spaced(values: np.ndarray) -> bool:
    """As times or wavelengths are."""
    with np.errstate(all="ignore"):
        steps = np.diff(values)
        return len(steps) > 1 and steps[0] != 0 and np.allclose(steps, steps[0], rtol=0.05, atol=0)


def _from_sheet(sheet: Sheet, keys: Keys, is_list: bool) -> Frame:
    rows, titles = sheet.rows(_SAMPLED_ROWS), []
    has_columns = any(len(row.cells) > 1 for row in rows)
    while has_columns and _is_title(rows[0]) and len(rows) > 1:
        titles.append(rows.pop(0))
    header = rows.pop(0) if rows and (is_list or _is_header(rows[0], rows[1:])) else None
    if not rows:
        raise UserError("the file is empty" if not header else "no series found below its header")
    cells = header.cells if header else None
    if header and cells and all(len(row.cells) == len(cells) + 1 for row in rows):
        is_unique = len({row.cells[0] for row in rows}) == len(rows)
        cells = ["", *cells] if is_unique and header.n_written == len(cells) else cells  # R's rows
    asked = {(key or "").lower() for key in (keys.id_column, keys.group_column)}

    def is_key(name: str) -> bool:
        patterns = names.SUBJECT, names.SESSION, names.RECORDING
        return name.lower() in asked or any(p.fullmatch(name.lower()) for p in patterns)

    frame = sheet.frame(rows[0].line.number, cells, is_key if cells else asked.__contains__)
    if header and cells and frame.widths is not None and frame.widths.max() > len(cells):
        row = int(np.argmax(frame.widths > len(cells)))
        raise frame.places.line(row).error(
            f"{frame.widths[row]} cells, but the header on line {header.line.number} names "
            f"{len(cells)}; check for decimal commas and thousands separators"
        )
    frame.notes += [f"the title {''.join(title.cells)[:60]!r}" for title in titles]
    return frame


def _is_title(row: Row) -> bool:
    filled = list(filter(None, row.cells))
    return len(filled) == 1 and is_word(filled[0])


def _is_header(row: Row, below: Sequence[Row]) -> bool:
    """Raises if it could be a series."""
    first = row.cells

    def column(place: int) -> list[str]:
        return [other.cells[place] for other in below if place < len(other.cells)]

    # Text where a column has numbers, or a word that no row repeats, is not data.
    odd = [c for c, cell in enumerate(first) if is_word(cell) and cell not in column(c)]
    if not odd and len(first) < 3:
        return False
    over_numbers = [c for c in odd if not any(map(is_word, column(c)))]
    inner = list(filter(None, first[1:]))
    if len(inner) > 1 - len(over_numbers) and all(map(is_word, inner)):
        # Times, or values with units, are words in every row.
        return bool(over_numbers) or not below or not any(map(_has_digits, first))
    # "y" and "target" are also plausible names for a class.
    labels = [c for c in odd if names.LABEL.fullmatch(first[c].lower())]
    if any(c in over_numbers or first[c].lower() not in ("y", "target") for c in labels):
        return True
    if not below:
        return False
    if over_numbers and len(first) == 1:
        return True

    axis, example = _numbers(first), _numbers(below[0].cells[1:-1])
    named = bool(odd) or not first[0]
    counts_up = len(axis) > 2 and axis[0] in (0, 1) and (np.diff(axis) == 1).all()
    regular = is_evenly_spaced(axis) and not is_evenly_spaced(example)
    rises = len(axis) >= _MIN_AXIS and (np.diff(axis) > 0).all()
    # Where each class has one series, a first word that no row repeats is as likely its label.
    repeating = any(len(set(column(c))) < len(below) for c in odd)
    is_axis = regular and len(axis) >= _MIN_AXIS and (over_numbers or repeating)
    if named and (counts_up or is_axis):
        return True
    if (rises and over_numbers) or (counts_up and regular and len(axis) > _MIN_AXIS):
        return True
    if len(over_numbers) > 1 and len(axis) < len(over_numbers):
        return True
    if (regular and (named or counts_up or len(axis) > 2 * _MIN_AXIS)) or 0 in over_numbers:
        raise row.line.error(
            f"cannot tell if {', '.join(first[:4])[:60]}, ... is a header or a series; "
            "delete the line if it is a header, or put a row of names (label, t1, t2, ...) above it"
        )
    return False


def _has_digits(cell: str) -> bool:
    return cell[:1].isdigit() and not cell.isalnum()


def _numbers(cells: list[str]) -> np.ndarray:
    return np.array([float(cell.replace(",", ".")) for cell in cells if is_numeral(cell)])


def _from_arrays(arrays: Arrays, source: str, is_recording: bool) -> Frame:
    """One array holds the values, and the others lie along one of its axes."""
    arrays = {n: a.ravel() if a.ndim and a.size == max(a.shape) else a for n, a in arrays.items()}
    tables = {n: a for n, a in arrays.items() if a.ndim > 1 and a.dtype.kind in "iufb"}
    vectors = {name: array for name, array in arrays.items() if array.ndim == 1 and array.size}
    rates = [float(a) for n, a in arrays.items() if names.RATE.fullmatch(n.lower()) and not a.ndim]
    if (is_recording or rates or not tables) and all(a.ndim == 2 for a in tables.values()):
        return _recording(tables, vectors, arrays, rates, source)
    if len(tables) != 1 or (X := next(iter(tables.values()))).ndim > 3:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise UserError(f"needs one array of numbers (series, [channel,] time), and has {shapes}")
    if "" in arrays and X.ndim == 2:
        return frame_of(pd.DataFrame(X), source, has_header=False)
    labels = [v for name, v in vectors.items() if names.LABEL.fullmatch(name.lower())]
    sizes = set(map(len, labels or vectors.values()))
    if len(X) not in sizes and X.shape[-1] in sizes and labels:  # as is usual in MATLAB
        X = np.moveaxis(X, -1, 0)
        X = X.swapaxes(1, 2) if X.ndim == 3 and X.shape[1] > X.shape[2] else X
    beside = {name: vector for name, vector in vectors.items() if len(vector) == len(X)}
    frame = frame_of(pd.DataFrame(beside, range(len(X))), source)
    frame.header, frame.series = None, _channels_first(np.ascontiguousarray(X, float))
    frame.notes += [f"the array {name!r}" for name in arrays if name not in (*beside, *tables)]
    return frame


def _recording(
    tables: Arrays, vectors: Arrays, arrays: Arrays, rates: list[float], source: str
) -> Frame:
    """Time is each array's longer axis. One value, such as a label, holds for the whole."""
    n_points = max((max(a.shape) for a in (tables | vectors).values()), default=0)
    if not n_points:
        raise UserError("it holds no array of numbers")
    columns, others = dict[str, np.ndarray](), []
    # Variables may be named after their file, as X097_DE and X097_FE are.
    own = re.match(r"(.*\d)?", os.path.commonprefix(list(arrays)))  # noqa: RUF071
    for full_name, array in arrays.items():
        name = full_name[own.end() if own else 0 :].lstrip("_")
        if full_name in tables and n_points in array.shape:
            parts = array.T if len(array) == n_points else array
            columns |= {f"{name}_{n}".lstrip("_"): part for n, part in enumerate(parts, 1)}
        elif array.shape in ((), (n_points,)) and not names.RATE.fullmatch(name.lower()):
            columns[name or "1"] = array[()]
        elif array.shape:
            others.append(f"the array {name!r}")
    if rates and not any(names.TIME.fullmatch(name.lower()) for name in columns):
        columns["time"] = np.arange(n_points) / rates[0]
    frame = frame_of(pd.DataFrame(columns), source)
    frame.declared["layout"], frame.notes = "long", others
    return frame


def _channels_first(X: np.ndarray) -> np.ndarray:
    from mcnn.data.inputs import has_channels_last

    try:
        return X[:, None] if X.ndim == 2 else X.swapaxes(1, 2) if has_channels_last(X) else X
    except UserError:
        raise UserError(
            f"its shape {X.shape} looks like (series, time, channel); save X.swapaxes(1, 2)"
        ) from None
