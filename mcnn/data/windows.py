"""Cut recordings that lie end to end into series: each one whole, or in windows."""

from typing import NamedTuple

import numpy as np

from mcnn.data import limits
from mcnn.data.reading import Reading, Wanted
from mcnn.errors import UserError


class Cuts(NamedTuple):
    recordings: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray


def check_window(wanted: Wanted) -> None:
    for name, least in (("window", 2), ("hop", 1)):
        value = getattr(wanted, name)
        if value is not None and (not isinstance(value, int | np.integer) or value < least):
            raise UserError(f"data.{name} must be a whole number from {least}, not {value!r}")
    if wanted.hop and not wanted.window:
        raise UserError("data.hop needs data.window")


def plan_cuts(
    recordings: np.ndarray, starts: np.ndarray, lengths: np.ndarray, wanted: Wanted
) -> Cuts:
    """From stretches. A recording with no whole window keeps its longest stretch as it is."""
    if not wanted.window:
        return Cuts(recordings, starts, lengths)
    hop = wanted.hop or wanted.window
    counts = np.maximum((lengths - wanted.window) // hop + 1, 0)
    by_length = np.lexsort([-lengths, recordings])
    longest = by_length[np.unique(recordings[by_length], return_index=True)[1]]
    counts[longest] = np.maximum(counts[longest], 1)
    limits.check_values("the windows", int(counts.sum()), min(wanted.window, lengths.max()))
    stretch = np.repeat(np.arange(len(counts)), counts)
    offsets = hop * (np.arange(len(stretch)) - (counts.cumsum() - counts)[stretch])
    return Cuts(
        recordings[stretch], starts[stretch] + offsets, lengths[stretch].clip(max=wanted.window)
    )


def cut(values: np.ndarray, cuts: Cuts) -> np.ndarray:
    """(case, [channel,] time), padded with NaN, from (channel, point) `values`."""
    longest = int(cuts.lengths.max())
    limits.check_values("the series", len(cuts.starts) * len(values), longest)
    X = np.full((len(cuts.starts), len(values), longest), np.nan)
    for series, start, length in zip(X, cuts.starts.tolist(), cuts.lengths.tolist(), strict=True):
        series[:, :length] = values[:, start : start + length]
    return X if len(values) > 1 else X[:, 0]


def window_labels(codes: np.ndarray, labels: np.ndarray, cuts: Cuts) -> tuple[np.ndarray, int]:
    """Each window's commonest label, or mean target, and how many windows hold several.

    `codes` has each point's place in `labels`.
    """
    changes = np.cumsum(np.diff(codes, prepend=codes[0]) != 0)
    mixed = np.flatnonzero(changes[cuts.starts + cuts.lengths - 1] != changes[cuts.starts])
    y = labels[codes[cuts.starts]]
    for case in mixed.tolist():
        own = codes[cuts.starts[case] : cuts.starts[case] + cuts.lengths[case]]
        y[case] = labels[own].mean() if y.dtype.kind == "f" else labels[np.bincount(own).argmax()]
    return y, len(mixed)


def in_windows(reading: Reading, wanted: Wanted) -> Reading:
    """For a file that gave whole series."""
    X = reading.X.reshape(len(reading.X), -1, reading.X.shape[-1])
    cases = np.arange(len(X))
    cuts = plan_cuts(cases, cases * X.shape[2], reading.lengths, wanted)
    keys = {
        name: column[cuts.recordings]
        for name, column in (reading.keys or {"series": cases}).items()
    }
    windows = reading._replace(
        X=cut(X.swapaxes(0, 1).reshape(X.shape[1], -1), cuts),
        y=None if reading.y is None else reading.y[cuts.recordings],
        groups=None if reading.groups is None else reading.groups[cuts.recordings],
        keys=keys | {"start": cuts.starts % X.shape[2]},
        cuts=cuts,
        notes=[*reading.notes, f"windows of {len(X)} recordings"],
    )
    return windows.without_empty_series()
