"""A picture of the first recordings, as they were read, with their labels."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mcnn.data.reading import Reading
from mcnn.report.drawing import Picture, render, shorten

_MOST_RECORDINGS = 4
_MOST_CHANNELS = 9
_MOST_WINDOWS = 300
# Pale, to lie behind the lines, and in an order that keeps neighbours apart.
_COLOURS = (
    *("#9ecae1", "#fdae6b", "#a1d99b", "#e7a6d3", "#f5ec7f", "#b9b0e3"),
    *("#f08a84", "#7fd6cf", "#c9a98a", "#cccccc", "#6f9fe8", "#b5c95a"),
)


def preview(reading: Reading) -> Picture:
    return render("preview", "The first recordings", partial(_draw, reading))


def _draw(reading: Reading) -> Figure:
    X, lengths = reading.X.reshape(len(reading.X), -1, reading.X.shape[-1]), reading.lengths
    owners = reading.cuts.recordings if reading.cuts else np.arange(len(X))
    starts = reading.cuts.starts if reading.cuts else np.zeros(len(X), int)
    y = reading.y if reading.y is not None and reading.y.dtype.kind != "f" else None
    # The first of each class lead, or a file that is sorted by label would show only one.
    leaders = owners[np.sort(np.unique(y, return_index=True)[1])] if y is not None else owners[:0]
    shown = list(dict.fromkeys([*leaders[:99], *np.unique(owners)[:99]]))[:_MOST_RECORDINGS]
    parts = [np.flatnonzero(owners == owner)[:_MOST_WINDOWS] for owner in shown]
    classes = [] if y is None else np.unique(y[np.concatenate(parts)]).tolist()
    colours = _COLOURS * (1 + len(classes) // 12)
    n_channels = min(X.shape[1], _MOST_CHANNELS)
    names = (
        reading.schema.channels
        if len(reading.schema.channels) == X.shape[1]
        else range(1, 1 + X.shape[1])
    )

    figure = Figure((9, 0.7 + len(parts) * (0.9 + 0.22 * n_channels)), layout="constrained")
    for axes, rows in zip(figure.subplots(len(parts), squeeze=False)[:, 0], parts, strict=True):
        places = starts[rows] - starts[rows[0]]
        trace = np.full((n_channels, (places + lengths[rows]).max()), np.nan)
        for row, place in zip(rows, places, strict=True):
            trace[:, place : place + lengths[row]] = X[row, :n_channels, : lengths[row]]
        for row, place, end in (
            zip(rows, places, [*places[1:], trace.shape[1]], strict=True) if y is not None else ()
        ):
            colour = colours[classes.index(y[row])]  # type: ignore[index]
            axes.axvspan(place, min(end, place + lengths[row]), color=colour, lw=0)
        for channel, values in enumerate(trace):
            low, high = np.fmin.reduce(values), np.fmax.reduce(values)
            scaled = (values - (low + high) / 2) / (high - low or 1)
            axes.plot(0.9 * scaled - channel, color="black", linewidth=0.5)
        axes.set_yticks(-np.arange(n_channels), [shorten(str(n), 22) for n in names[:n_channels]])
        ids = [f"{n} {reading.keys[n][rows[0]]}" for n in reading.schema.ids if n in reading.keys]
        target = (
            [f"target {reading.y[rows].mean():.4g}"] if reading.y is not None and y is None else []
        )
        axes.set_title(shorten(", ".join((ids or [f"series {rows[0]}"]) + target), 90), loc="left")
        axes.margins(x=0)
    axes.set_xlabel("Point. Each channel has its own scale, and a blank stretch is left out.")
    if classes:
        patches = [
            Patch(color=colour, label=shorten(str(name), 26))
            for name, colour in zip(classes[:24], colours, strict=False)
        ]
        figure.legend(handles=patches, loc="outside upper center", ncols=min(len(patches), 4))
    return figure
