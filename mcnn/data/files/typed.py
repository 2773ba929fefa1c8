"""Tables whose columns have types: data frames, Parquet and sound."""

import warnings

import numpy as np
import pandas as pd

from mcnn.data import limits
from mcnn.data.files.frame import Frame, frame_of
from mcnn.data.files.source import File

_MAX_CHANNELS = 64


def from_data_frame(table: pd.DataFrame, source: str) -> Frame:
    """Its index becomes columns, unless it only numbers the rows or repeats a column."""
    names = list(table.index.names)
    if names == [None, None] and table.shape[1] <= _MAX_CHANNELS:  # as sktime allows
        names = ["id", "time"]
    levels = []
    for place, name in enumerate(names):
        level = table.index.get_level_values(place)
        name = "time" if name is None and level.dtype.kind in "Mm" else name
        if name not in table.columns and (name is not None or level.dtype.kind not in "iu"):
            levels.append(pd.Series(level, name=name or ""))
    return frame_of(pd.concat([*levels, table.reset_index(drop=True)], axis=1), source)


def read_parquet(file: File) -> Frame:
    from pyarrow.parquet import ParquetFile

    with file.open() as stream:
        table = ParquetFile(stream)
        limits.check_values(file.source, table.metadata.num_rows, table.metadata.num_columns)
        return from_data_frame(table.read().to_pandas(date_as_object=False), file.source)


def read_wav(file: File) -> Frame:
    """Samples run from -1 to 1, whatever their number of bits."""
    from scipy.io import wavfile

    with file.open() as stream, warnings.catch_warnings(action="ignore"):
        warnings.filterwarnings("error", "Reached EOF prematurely")
        rate, samples = wavfile.read(stream)
    if samples.dtype.kind in "iu":
        half = 2.0 ** (8 * samples.itemsize - 1)
        samples = samples / half - (samples.dtype.kind == "u")
    table = pd.DataFrame(samples).rename(columns=lambda place: f"channel{place + 1}")
    frame = frame_of(table.assign(time=np.arange(len(table)) / rate), file.source)
    frame.declared["layout"] = "long"
    return frame
