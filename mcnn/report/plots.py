"""One method against another, accumulated ranks, and error against time."""

import itertools

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from mcnn.report.comparison import Comparison
from mcnn.report.drawing import ACCENT, PALETTE, Picture, render, shorten
from mcnn.report.wording import count, describe_test, format_p

# The paper's groups. It leaves out SC, a nearest-neighbour method, which goes with its kind here.
_PAPER_GROUPS = {
    "Distance based": ["ED", "DTW", "DTWCV", "FS", "SC", "BOSS", "BOSSVS"],
    "Feature based": ["SV", "TSBF", "TSF", "LTS"],
    "Ensembles": ["PROP", "SE", "COTE"],
}


def pair_plot(name: str, label: str, comparison: Comparison, method: str, rival: str) -> Picture:
    """A point per dataset, above the diagonal where `method` has less error than `rival`."""
    pair = comparison.pair(method, rival)
    test = comparison.test(method, rival)
    lead = (comparison.units[rival] - comparison.units[method])[pair.index]
    short_method, short_rival = shorten(method, 24), shorten(rival, 24)

    def draw() -> Figure:
        figure = Figure(figsize=(4, 4.1), layout="compressed")
        axes = figure.add_subplot()
        axes.locator_params(nbins=6)
        top = max(pair.max(axis=None), 0.01) * 1.08
        axes.plot([0, top], [0, top], color="0.6", linewidth=0.8)
        outcomes = [
            (lead > 0, f"{short_method} better: {test.better}", ACCENT, "o"),
            (lead == 0, f"tied: {test.tie}", "0.4", "s"),
            (lead < 0, f"{short_rival} better: {test.worse}", PALETTE[0], "^"),
        ]
        points = [
            axes.scatter(
                pair[method][chosen], pair[rival][chosen], 18, colour, marker=marker, clip_on=False
            )
            for chosen, _, colour, marker in outcomes
        ]
        axes.legend(points, [outcome[1] for outcome in outcomes], loc="lower right")
        axes.set(
            xlim=(0, top),
            ylim=(0, top),
            xlabel=f"Error of {short_method}",
            ylabel=f"Error of {short_rival}",
            title=f"Binomial p = {format_p(test.p_binomial)}, {count(len(pair), 'dataset')}",
            aspect="equal",
        )
        return figure

    return render(name, f"{label}{method} against {rival}: {describe_test(test)}.", draw)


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

    caption = f"{label}Ranks added up over the datasets; lower is better."
    if comparison.ranks.isna().any(axis=None):
        caption += " A method with no figure for a dataset takes its own mean rank there."
    return render(name, caption, draw)


def cost_plot(name: str, costs: pd.DataFrame, n_datasets: int) -> Picture:
    """`costs` has a row per method, with its `seconds` and `mean_error` on the same datasets."""

    def draw() -> Figure:
        figure = Figure(figsize=(5.6, 3.4), layout="constrained")
        axes = figure.add_subplot(xscale="log", xmargin=0.15, ymargin=0.15)
        # A log axis has no place for a time that was recorded as zero.
        seconds = costs["seconds"].clip(lower=1e-3)
        looks = zip(itertools.cycle((ACCENT, *PALETTE)), itertools.cycle("os^Dv"))
        points = [
            axes.scatter(seconds[method], error, 40, colour, marker=marker)
            for (method, error), (colour, marker) in zip(
                costs["mean_error"].items(), looks, strict=False
            )
        ]
        figure.legend(points, [shorten(m, 24) for m in costs.index], loc="outside right upper")
        axes.set_xlim(seconds.min() / 3, seconds.max() * 3)
        # The default labels on a log axis are mathtext, which is switched off.
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        if seconds.max() < 30 * seconds.min():
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.set(xlabel="Seconds to search, fit and predict", ylabel="Mean error")
        axes.grid(color="0.92")
        axes.set_axisbelow(True)
        return figure

    caption = (
        f"Mean error against total time on {count(n_datasets, 'dataset')}, for one seed. Times are "
        "as each run recorded them, on its own device."
    )
    return render(name, caption, draw)
