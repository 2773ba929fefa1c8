"""NumPy's and MATLAB's files, as named arrays."""

from typing import Any

import numpy as np

from mcnn.data.files.source import File
from mcnn.errors import UserError

Arrays = dict[str, np.ndarray]


def read_numpy(file: File) -> Arrays:
    """A .npy file's one array has no name."""
    if file.suffix == ".npz":
        file.check_unpacked_size()
    with file.open() as stream:
        try:
            found = np.load(stream, allow_pickle=False)
            return {"": found} if file.suffix == ".npy" else dict(found)
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
    raise UserError(f"{file.source}: it holds Python objects, or is no NumPy file")


def read_matlab(file: File) -> Arrays:
    """The fields of a structure count as variables."""
    from scipy.io import loadmat

    try:
        with file.open() as stream:
            variables = loadmat(stream, simplify_cells=True)
    except NotImplementedError:
        raise UserError(f"{file.source}: MATLAB 7.3 files are not read; save it with -v7") from None
    return _flattened({k: v for k, v in variables.items() if not k.startswith("__")})


def _flattened(variables: dict[str, Any]) -> Arrays:
    arrays: Arrays = {}
    for name, value in variables.items():
        if isinstance(value, dict):
            arrays |= {f"{name}.{k}" if k in arrays else k: v for k, v in _flattened(value).items()}
        else:
            arrays[name] = np.asarray(value, object if isinstance(value, list) else None)
    return arrays
