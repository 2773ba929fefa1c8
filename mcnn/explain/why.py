"""From a fitted model and one series to a page that shows why it got its label."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mcnn.explain.occlusion import Explanation, explain_series
from mcnn.report.drawing import Picture, render, shorten
from mcnn.report.page import Report, Section, write_page
from mcnn.report.tables import plain_table

_MOST_CHANNELS_DRAWN = 6


def explain_label(
    model: Any,
    series: np.ndarray,
    out: Path,
    title: str = "The series",
    channels: list[str] | None = None,
    true: Any = None,
) -> Report:
    found = explain_series(model, series)
    names = channels or [f"channel {n}" for n in range(len(found.series))]
    if found.confidence is None:
        answer, effect = (
            f"{title} is predicted as {found.prediction:.4g}",
            "moves the prediction by",
        )
    else:
        answer = (
            f"{title} is labelled {found.prediction!r}, with probability {found.confidence:.2f}"
        )
        effect = "lowers the label's log odds by"
    section = Section("why", "Why", [f"{answer}." + f" It is {true!r}." * (true is not None)])
    section.findings += [
        f"Points {start} to {stop - 1} of {names[channel]}: a straight line there {effect} up to "
        f"{weight:.2g}."
        for channel, start, stop, weight in found.stretches
    ] or ["No one stretch decides it: the prediction holds whichever is taken out."]
    section.pictures = [_picture(found, names, answer)]
    section.numbers = {
        "prediction": found.prediction,
        "stretches": [s._asdict() for s in found.stretches],
    }
    values = pd.DataFrame(found.importance.T).rename_axis("point")
    table = plain_table("importance", "Each point's importance", values.set_axis(names, axis=1), {})
    return write_page(out, "mcnn explain", f"{title}: why this prediction", [section], [table])


def _picture(found: Explanation, names: list[str], title: str) -> Picture:
    strongest = np.abs(found.importance).max(axis=1)
    drawn = np.sort(np.argsort(-strongest, kind="stable")[:_MOST_CHANNELS_DRAWN])
    reach, length = 1.6 * strongest.max() or 1, found.series.shape[1]

    def draw() -> Figure:
        height = 1 + 1.2 * len(drawn)
        figure = Figure(figsize=(8, height))
        # A fixed layout halves the time that drawing takes.
        margins = {"left": 0.1, "right": 0.98, "top": 1 - 0.35 / height, "bottom": 0.5 / height}
        panels = figure.subplots(len(drawn), sharex=True, squeeze=False, gridspec_kw=margins)[:, 0]
        for axes, channel in zip(panels, drawn, strict=True):
            values = found.series[channel]
            axes.plot(values, color="0.35", linewidth=0.9)
            axes.locator_params(axis="y", nbins=3)
            extent = (-0.5, length - 0.5, *axes.get_ylim())
            axes.imshow(
                found.importance[[channel]],
                cmap="PuOr_r",
                vmin=-reach,
                vmax=reach,
                extent=extent,
                aspect="auto",
            )
            for _, start, stop, _ in (s for s in found.stretches if s.channel == channel):
                axes.plot(range(start, stop), values[start:stop], color="black", linewidth=1.8)
            axes.set_ylabel(shorten(names[channel], 14))
        panels[0].set_title(shorten(title, 100))
        panels[-1].set_xlabel("Point")
        return figure

    meaning = (
        "Orange stretches move the prediction."
        if found.confidence is None
        else "Orange stretches speak for the label, and purple ones against it."
    )
    scope = f" These are the {len(drawn)} of {len(names)} channels that matter most." * (
        len(drawn) < len(names)
    )
    return render("why", f"{meaning} The deciding ones are bold.{scope}", draw)
