"""The paper's Figure 2 (a filter at work on sample series) and Figure 3 (its pooled values)."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcnn.explain.survey import Filter
from mcnn.report.drawing import ACCENT, PALETTE, Picture, render, shorten

_HIGH, _LOW, _BETWEEN = PALETTE[0], ACCENT, "0.45"
_MOST_GROUPS_SHOWN = 12


@dataclass(frozen=True)
class Sample:
    """One series as the network sees it, (n_channels, n_timepoints), and a filter's response."""

    group: str
    series: np.ndarray
    response: np.ndarray


@dataclass(frozen=True)
class FilterStudy:
    """One filter's evidence. `members` has each group's cases, the highest pooled value first."""

    filter: Filter
    score: float
    pooled: np.ndarray
    positions: np.ndarray
    members: dict[str, np.ndarray]
    samples: list[Sample]
    threshold: float | None

    def colour(self, group: str) -> str:
        groups = list(self.members)
        return {groups[-1]: _LOW, groups[0]: _HIGH}.get(group, _BETWEEN)


def responses_picture(studies: list[FilterStudy]) -> Picture:
    def draw() -> Figure:
        figure = Figure(figsize=(9.5, 2.1 * len(studies)), layout="constrained")
        rows = figure.subplots(len(studies), 3, squeeze=False, width_ratios=(2, 3, 3))
        for study, (filter_axes, series_axes, response_axes) in zip(studies, rows, strict=True):
            _draw_filter(filter_axes, study.filter)
            _draw_samples(series_axes, response_axes, study)
            response_axes.sharex(series_axes)
        for axes in rows[-1]:
            axes.set_xlabel("Time points")
        return figure

    caption = (
        "Figure 2. Each filter; typical series of the classes that it responds to most and least, "
        "bold where it fires; and its responses, with a dot at the maximum that pooling keeps."
    )
    return render("figure2", caption, draw)


def pooled_picture(studies: list[FilterStudy], n_timepoints: int) -> Picture:
    n_groups = len(studies[0].members)
    height = 0.9 + 0.25 * min(n_groups, _MOST_GROUPS_SHOWN)

    def draw() -> Figure:
        figure = Figure(figsize=(9.5, 0.2 + height * len(studies)), layout="constrained")
        rows = figure.subplots(len(studies), 2, squeeze=False, sharey="row")
        for study, (pooled_axes, position_axes) in zip(studies, rows, strict=True):
            _draw_strips(pooled_axes, study, study.pooled)
            _draw_strips(position_axes, study, study.positions)
            pooled_axes.set_title(f"Pooled value of {study.filter.name}")
            position_axes.set_title("Where it fires")
            position_axes.set_xlim(0, max(n_timepoints - 1, study.positions.max()))
            if study.threshold is not None:
                pooled_axes.axvline(study.threshold, color="black", linewidth=0.8, linestyle="--")
        rows[-1][0].set_xlabel("Highest response")
        rows[-1][1].set_xlabel("Time point at the centre of that response")
        return figure

    caption = "Figure 3. A dot per series: each filter's pooled value, and where it was found."
    if studies[0].threshold is not None:
        caption += " The dashed line is the best single threshold."
    if n_groups > _MOST_GROUPS_SHOWN:
        caption += f" Of {n_groups} classes, the {_MOST_GROUPS_SHOWN} most extreme are shown."
    return render("figure3", caption, draw)


def _main_channel(item: Filter) -> int:
    return int(np.linalg.norm(item.weights, axis=1).argmax())


def _draw_filter(axes: Axes, item: Filter) -> None:
    taps = np.arange(item.weights.shape[1]) * item.rate
    axes.plot(taps, item.weights.T, color="0.8", linewidth=0.8)
    axes.plot(taps, item.weights[_main_channel(item)], color="black", linewidth=1, marker=".")
    axes.set_title(item.name.capitalize())


def _draw_samples(series_axes: Axes, response_axes: Axes, study: FilterStudy) -> None:
    item, channel = study.filter, _main_channel(study.filter)
    lines = {}
    for sample in study.samples:
        colour, values = study.colour(sample.group), sample.series[channel]
        start = int(np.nanargmax(sample.response))
        window = np.arange(start, start + item.span + 1)
        series_axes.plot(values, color=colour, linewidth=0.8, alpha=0.6)
        series_axes.plot(window, values[window], color=colour, linewidth=2.2)
        centres = np.arange(len(sample.response)) + item.span / 2
        (lines[sample.group],) = response_axes.plot(
            centres, sample.response, color=colour, linewidth=1
        )
        response_axes.plot(centres[start], sample.response[start], "o", color=colour, markersize=5)
    series_axes.set_title("Series" if len(item.weights) == 1 else f"Series, channel {channel}")
    response_axes.set_title("Responses")
    labels = [shorten(group, 24) for group in lines]
    response_axes.legend(lines.values(), labels, loc="upper left", bbox_to_anchor=(1, 1))


def _draw_strips(axes: Axes, study: FilterStudy, values: np.ndarray) -> None:
    groups = list(study.members)
    if len(groups) > _MOST_GROUPS_SHOWN:
        del groups[_MOST_GROUPS_SHOWN // 2 : -_MOST_GROUPS_SHOWN // 2]
    # Spread out vertically, so that equal values do not hide each other.
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(values))
    for row, group in enumerate(groups):
        cases = study.members[group]
        colour = study.colour(group)
        axes.scatter(values[cases], row + jitter[cases], 14, colour, alpha=0.65, linewidths=0)
    axes.set_yticks(range(len(groups)), [shorten(group, 24) for group in groups])
    axes.set_ylim(len(groups) - 0.4, -0.6)
