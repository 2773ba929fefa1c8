"""`read_series`, the readers' public face."""

import logging
from collections.abc import Sequence
from os import PathLike
from typing import Any

from mcnn.data.keys import Keys, Labels, Purpose
from mcnn.data.reader import read
from mcnn.data.splits.trials import kept_together
from mcnn.errors import UserError

logger = logging.getLogger(__name__)


def read_series(
    path: Any,
    labels: Labels = True,
    n_timepoints: int | None = None,
    *,
    layout: str | None = None,
    label_column: str | None = None,
    id_column: str | None = None,
    time_column: str | None = None,
    group_column: str | None = None,
    channel_column: str | None = None,
    channels: Sequence[Any] | None = None,
    path_pattern: str | None = None,
    labels_file: str | PathLike[str] | None = None,
    ignore_labels: Sequence[Any] | None = None,
    rate: float | None = None,
    window: int | None = None,
    hop: int | None = None,
    task: str = "auto",
    return_groups: bool = False,
) -> tuple[Any, ...]:
    """Read a file, a folder, zip or glob of recordings, or a data frame, as `(X, y)`.

    `X` is `(n_cases, n_timepoints)` or `(n_cases, n_channels, n_timepoints)`, with NaN for missing
    values and after the end of shorter series. `y` holds integers if every label is a whole
    number, floats if they are regression targets, and else strings. Whatever is left out is logged.

    Parameters
    ----------
    labels : False reads data that has none, and `y` is None. With "auto", the header, a column of
        text or the expected series length `n_timepoints` decides; if none does, that is an error.
    layout : "wide" if each row is a series, or "long" if it is a time point.
    label_column, id_column, time_column, group_column : a column's name, or "none". The label's
        may be "first" or "last". The group is the subject.
    channel_column : the column that names each row's channel.
    channels : the columns to use.
    path_pattern : fields in each file's path, such as "{label}/subject{subject}_{id}.csv".
    labels_file : a table of `id`, `start`, `end` and `label`.
    ignore_labels : labels that mean "not labelled".
    rate : points a second, where there is no clock.
    window, hop : cut recordings into series of `window` points, which start `hop` apart.
    task : "classification" or "regression", where the labels could be either.
    return_groups : adds a third item for `fit(..., groups=)`: each series' subject, session or
        recording, whichever is the coarsest with several values. It is None if there is none.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"time": range(8), "x": [0, 1, 0, 2, 5, 7, 6, 9], "label": "rest"})
    >>> read_series(table, layout="long", window=4)[0].shape
    (2, 4)
    """
    given = locals()
    if labels not in (True, False, "auto"):
        raise UserError(f"labels must be True, False or 'auto', not {labels!r}")
    keys = Keys(**{name: given[name] for name in Keys.__dataclass_fields__})
    reading = read(path, keys, Purpose(labels, n_timepoints, is_dealt=return_groups)).labelled()
    if reading.left_out:
        source = "the data frame" if hasattr(path, "columns") else path
        logger.warning("%s: left out %s", source, "; ".join(reading.left_out))
    return (reading.X, reading.y, kept_together(reading)) if return_groups else reading[:2]
