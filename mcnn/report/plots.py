"""One method against another, accumulated ranks, and error against time."""

import itertools
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from matplotlib.transforms import Bbox

from mcnn.report.comparison import Comparison
from mcnn.report.drawing import ACCENT, PALETTE, Picture, render, shorten
from mcnn.report.wording import capitalised, count, describe_test
from mcnn.report.wording import figure as written

_MOST_NAMED = 7
# The paper's groups. It leaves out SC, a nearest-neighbour method, which goes with its kind here.
_PAPER_GROUPS = {
    "Distance based": ["ED", "DTW", "DTWCV", "FS", "SC", "BOSS", "BOSSVS"],
    "Feature based": ["SV", "TSBF", "TSF", "LTS"],
    "Ensembles": ["PROP", "SE", "COTE"],
}


def pair_plot(name: str, label: str, comparison: Comparison, method: str, rival: str) -> Picture:
    """A point per dataset. Those furthest from the diagonal are named."""
    pair, metric = comparison.pair(method, rival), comparison.metric
    test, write = comparison.test(method, rival), written(metric)
    lead = (comparison.units[rival] - comparison.units[method])[pair.index]
    short_method, short_rival = shorten(method, 24), shorten(rival, 24)
    shown = pair.clip(lower=1e-12) if metric.has_unit else pair
    low, high = shown.min(axis=None), shown.max(axis=None)
    margin = max(high - low, 0.01) * 0.06
    limits = (low / 2, high * 2) if metric.has_unit else (low - margin, high + margin)

    def draw() -> Figure:
        figure = Figure(figsize=(4.2, 4.5), layout="compressed")
        axes = figure.add_subplot()
        axes.plot(limits, limits, color="0.6", linewidth=0.8)
        outcomes = [
            (lead > 0, f"{short_method} better: {test.better}", ACCENT, "o"),
            (lead == 0, f"tied: {test.tie}", "0.4", "s"),
            (lead < 0, f"worse: {test.worse}", PALETTE[0], "^"),
        ]
        for chosen, _, colour, marker in outcomes:
            dots: Any = axes.scatter(
                shown[method][chosen], shown[rival][chosen], 18, colour, marker=marker
            )
            dots.names = [
                f"{d}: {write(a)} against {write(b)}" for d, a, b in pair[chosen].itertuples()
            ]
        figure.legend(
            axes.collections,
            [o[1] for o in outcomes],
            loc="outside upper center",
            ncols=3,
            handletextpad=0,
            columnspacing=0.8,
        )
        axes.set(
            xscale="log" if metric.has_unit else "linear",
            yscale="log" if metric.has_unit else "linear",
            xlim=limits,
            ylim=limits,
            xlabel=f"{capitalised(metric.label)} of {short_method}",
            ylabel=f"{capitalised(metric.label)} of {short_rival}",
            aspect="equal",
        )
        for axis in (axes.xaxis, axes.yaxis):
            _label_plainly(axis)
        _name_points(axes, shown.loc[lead.abs().sort_values(ascending=False, kind="stable").index])
        return figure

    caption = (
        f"{label}{method} against {rival} on {count(len(pair), 'dataset')}: "
        f"{describe_test(test)}, with no correction."
    )
    return render(name, caption, draw)


def _name_points(axes: Axes, points: pd.DataFrame) -> None:
    """The first few whose names have room."""
    taken: list[Bbox] = []
    places = (axes.transScale + axes.transLimits).transform(points)
    for dataset, (x, y) in zip(points.index[: 3 * _MOST_NAMED], places, strict=False):
        text = shorten(dataset, 22)
        width = 0.015 * len(text)  # of the axes, about
        for left, edge, side in (x - 0.02 - width, x - 0.02, "right"), (x + 0.02, x + 0.02, "left"):
            box = Bbox.from_bounds(left, y - 0.018, width, 0.036)
            is_free = not box.count_overlaps(taken) and not box.count_contains(places)
            if is_free and 0 < left < 1 - width and len(taken) < _MOST_NAMED:
                taken.append(box)
                axes.text(
                    edge, y, text, transform=axes.transAxes, size="x-small", ha=side, va="center"
                )
                break


def _label_plainly(axis: Axis) -> None:
    """The default labels on a log axis are mathtext, which is switched off."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axis.set_minor_formatter(NullFormatter())


def accumulated_ranks_plot(name: str, label: str, comparison: Comparison) -> Picture:
    """The control's running sum of ranks, beside the paper's three groups or its best rivals."""
    rivals = comparison.rivals
    if set(itertools.chain(*_PAPER_GROUPS.values())) <= set(rivals):
        groups = _PAPER_GROUPS
    else:
        groups = {"": rivals[: len(PALETTE)]}
    # Skipping a method's missing datasets would flatter it, so it takes its mean rank there.
    sums = comparison.ranks.fillna(comparison.ranks.mean()).cumsum()
    steps = range(len(sums) + 1)

    def draw() -> Figure:
        figure = Figure(figsize=(max(5, 3 * len(groups)), 3.3), layout="constrained")
        panels = figure.subplots(1, len(groups), sharey=True, squeeze=False)[0]
        for axes, (title, methods) in zip(panels, groups.items(), strict=True):
            lines = [
                axes.plot(steps, [0, *sums[method]], color=colour, linewidth=1.1)[0]
                for method, colour in zip(methods, PALETTE, strict=False)
            ]
            lines += axes.plot(steps, [0, *sums[comparison.control]], color=ACCENT, linewidth=2.2)
            names = [shorten(method, 24) for method in [*methods, comparison.control]]
            axes.legend(lines, names, loc="upper left", fontsize="small")
            axes.set(title=title, xlabel="Datasets, in the table's order", xlim=(0, len(sums)))
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        panels[0].set(ylabel="Accumulated rank", ylim=0)
        return figure

    caption = f"{label}Ranks added up over {count(len(sums), 'dataset')}; lower is better."
    if comparison.ranks.isna().any(axis=None):
        caption += " A method with no figure for a dataset takes its own mean rank there."
    return render(name, caption, draw)


def cost_plot(name: str, costs: pd.DataFrame, label: str, scope: str) -> Picture:
    """`costs` has a row per method: its mean, called `label`, and its `seconds`."""

    def draw() -> Figure:
        figure = Figure(figsize=(5.6, 3.4), layout="constrained")
        axes = figure.add_subplot(xscale="log", xmargin=0.15, ymargin=0.15)
        # A log axis has no place for a time that was recorded as zero.
        seconds = costs["seconds"].clip(lower=1e-3)
        looks = zip(itertools.cycle((ACCENT, *PALETTE)), itertools.cycle("os^Dv"))
        points = [
            axes.scatter(seconds[method], error, 40, colour, marker=marker)
            for (method, error), (colour, marker) in zip(
                costs.iloc[:, 0].items(), looks, strict=False
            )
        ]
        figure.legend(points, [shorten(m, 28) for m in costs.index], loc="outside right upper")
        axes.set_xlim(seconds.min() / 3, seconds.max() * 3)
        _label_plainly(axes.xaxis)
        if seconds.max() < 30 * seconds.min():
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.set(xlabel="Seconds to search, fit and predict", ylabel=capitalised(label))
        axes.grid(color="0.92")
        axes.set_axisbelow(True)
        return figure

    caption = (
        f"{capitalised(label)} against total time for one seed, on the default split of {scope}. "
        "Times are as each run recorded them, on its own device."
    )
    return render(name, caption, draw)
