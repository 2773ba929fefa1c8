"""Series from NumPy's files."""

import io
import zipfile

import numpy as np

from mcnn.data import limits
from mcnn.data.files.source import File, Line
from mcnn.data.header import LABEL_NAME
from mcnn.data.inputs import has_channels_last
from mcnn.data.labels import parse_labels
from mcnn.data.reading import Reading, Wanted
from mcnn.data.roles import SUBJECT_NAME, column_called, matching, only
from mcnn.errors import UserError


def load_arrays(file: File) -> dict[str, np.ndarray]:
    """A .npy file's one array is called X."""
    try:
        if file.suffix == ".npy":
            return {"X": np.load(io.BytesIO(file.content), allow_pickle=False)}
        with zipfile.ZipFile(io.BytesIO(file.content)) as archive:
            limits.check_bytes(file.source, sum(member.file_size for member in archive.infolist()))
        return dict(np.load(io.BytesIO(file.content), allow_pickle=False))
    except UserError:
        raise
    except (ValueError, OSError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        cause = "it holds Python objects" if "pickle" in str(error) else error
        raise UserError(f"{file.source}: not a NumPy file of numbers and text ({cause})") from None


def read_arrays(arrays: dict[str, np.ndarray], wanted: Wanted, source: str) -> Reading:
    """The one array with two or three axes is the series, and others go with its first axis."""
    tables = [name for name, array in arrays.items() if array.ndim > 1 and array.size > len(array)]
    if len(tables) != 1 or arrays[tables[0]].ndim > 3 or arrays[tables[0]].dtype.kind not in "iufb":
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise UserError(f"needs one array of numbers (series, [channel,] time), and has {shapes}")
    X = arrays[tables[0]].astype(np.float64)
    try:
        X = X[..., 0] if has_channels_last(X) else X
    except UserError:
        raise UserError(
            f"its shape {X.shape} looks like (series, time, channel); save X.swapaxes(1, 2)"
        ) from None
    if np.isinf(X).any():
        raise UserError("it holds an infinite value; write NaN for a missing one")
    beside = {n: a.ravel() for n, a in arrays.items() if a.ndim and a.size == len(a) == len(X)}
    subjects = matching(SUBJECT_NAME, [name.removesuffix("s") for name in beside])
    group = only([name for name in beside if name.removesuffix("s") in subjects], "group")
    group = column_called(wanted.group_column, beside, "group") if wanted.group_column else group
    others = [name for name in beside if name != group]
    if wanted.label_column:
        others = [str(column_called(wanted.label_column, others, "label"))]
    label = only(matching(LABEL_NAME, others) or others * (wanted.labels is True), "label")
    if not label and wanted.labels is True:
        raise UserError("it has no labels; save them beside the series: np.savez(path, X=X, y=y)")
    cells = [Line(source, 0, text) for text in beside[label].astype(str)] if label else []
    return Reading(
        X[:, 0] if X.ndim == 3 and X.shape[1] == 1 else X,
        parse_labels(cells, wanted.labels) if cells else None,
        f"array {label!r}",
        groups=beside[group].astype(str) if group else None,
        group_column=group,
    )
