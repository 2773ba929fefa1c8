"""The series of a .ts file whose values come as (time, value) pairs."""

import re

import numpy as np
import pandas as pd

from mcnn.data.files.source import Line, errors_named
from mcnn.data.long.frames import Column
from mcnn.data.reading import Wanted
from mcnn.data.sampling import to_grid
from mcnn.data.values import parse_values
from mcnn.data.windows import cut, plan_cuts

_PAIR = re.compile(r"\(([^()]*),([^(),]*)\)")
_BETWEEN_CHANNELS = re.compile(r":(?![^()]*\))")  # Times have colons too.


def read_stamped(
    cases: list[Line], labelled: bool, step: float | None
) -> tuple[np.ndarray, list[Line], float]:
    """The series on one even grid, their labels, and the grid's step."""
    stamps: list[str] = []
    values, places, labels = [], [], []
    n_channels = len(_BETWEEN_CHANNELS.split(cases[0].text)) - labelled
    for number, case in enumerate(cases):
        parts = _BETWEEN_CHANNELS.split(case.text)
        if len(parts) != n_channels + labelled or not n_channels:
            raise case.error(
                f"{len(parts) - labelled} channels where {n_channels or 1} are expected"
            )
        labels += [case._replace(text=part) for part in parts[n_channels:]]
        for channel, part in enumerate(parts[:n_channels]):
            pairs = _PAIR.findall(part)
            if not pairs or _PAIR.sub("", part).strip(", \t"):
                raise case.error("a channel is not a list of (time,value) pairs")
            stamps += [time for time, _ in pairs]
            values.append(parse_values([case._replace(text=",".join(v for _, v in pairs))], ",")[0])
            places += [(number, channel)] * len(pairs)
    recordings, channels = np.array(places).T
    known = np.concatenate(values)
    columns = [np.where(channels == channel, known, np.nan) for channel in range(n_channels)]
    with errors_named(cases[0].source):
        times = Column("time", pd.Series(stamps, dtype=object)).numbers
        grid = to_grid(columns, recordings, times, step, cut_at_gaps=False)
    cuts = plan_cuts(grid.recordings, grid.starts[:-1], np.diff(grid.starts), Wanted())
    return cut(grid.values, cuts), labels, grid.step
