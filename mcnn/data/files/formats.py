"""Open a file in whichever format it is."""

from collections.abc import Callable

from mcnn.data.files import arrays, declared, typed
from mcnn.data.files.delimited import Delimited
from mcnn.data.files.frame import Frame, Sheet
from mcnn.data.files.source import File
from mcnn.data.files.workbook import Workbook
from mcnn.errors import UserError

Content = Frame | Sheet | arrays.Arrays

_BINARY: dict[str, Callable[[File], Content]] = {
    ".parquet": typed.read_parquet,
    ".xlsx": Workbook,
    ".xlsm": Workbook,
    ".npz": arrays.read_numpy,
    ".npy": arrays.read_numpy,
    ".mat": arrays.read_matlab,
    ".wav": typed.read_wav,
}


def open_content(file: File) -> Content:
    """Among text files the content decides."""
    if file.suffix not in _BINARY:
        return declared.read_declared(file) if declared.is_declared(file) else Delimited(file)
    try:
        return _BINARY[file.suffix](file)
    except UserError:
        raise
    except Exception as error:  # Each library has many of its own for a damaged file.
        raise UserError(f"{file.source}: not an intact {file.suffix} file ({error})") from None
