"""The critical-difference diagram of Demšar (2006), with either of two tests behind its bars."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextToPath

from mcnn.report import statistics
from mcnn.report.comparison import Comparison
from mcnn.report.drawing import ACCENT, FONT_SIZE, Picture, render, shorten
from mcnn.report.wording import count, fixed, format_p

# The diagram is laid out in inches, downwards from the axis of ranks.
_AXIS_WIDTH = 4.2
_LABEL_HEIGHT = 0.19
_BAR_HEIGHT = 0.09
_ELBOW = 0.15


def nemenyi_diagram(name: str, label: str, comparison: Comparison, alpha: float) -> Picture:
    mean_ranks = comparison.standings["mean_rank"].to_numpy()
    difference = statistics.critical_difference(len(mean_ranks), len(comparison.counted), alpha)
    p_friedman = statistics.friedman_p(comparison.ranks.to_numpy())
    # Nemenyi's test follows only where Friedman's finds a difference at all.
    differs = (np.abs(mean_ranks[:, None] - mean_ranks) > difference) & (p_friedman < alpha)
    # With many datasets the p-value underflows to zero.
    friedman = "< 1e-99" if p_friedman < 1e-99 else f"= {format_p(p_friedman)}"
    title = f"Friedman p {friedman}, Nemenyi CD = {difference:.2f}, α = {alpha:g}"
    caption = (
        f"{label}Mean ranks. A bar joins methods that Friedman's test, followed by Nemenyi's, does "
        f"not tell apart at α = {alpha:g}. The critical difference is {difference:.2f}. "
        "This is the "
        "2016 paper's test, and not the verdict."
    )
    return render(name, caption, lambda: _draw(comparison, differs, title, difference))


def wilcoxon_diagram(name: str, label: str, comparison: Comparison, alpha: float) -> Picture:
    units = comparison.units[comparison.standings.index].to_numpy()
    differs, methods = statistics.wilcoxon_holm_matrix(units) < alpha, comparison.standings.index
    # The control's pairs follow the verdict, so that the diagram cannot contradict it.
    own = methods.get_loc(comparison.control)
    verdicts = [m != comparison.control and comparison.verdict(m, alpha) != 0 for m in methods]
    differs[own] = differs[:, own] = verdicts
    title = f"Wilcoxon's test, α = {alpha:g}"
    caption = (
        f"{label}Mean ranks. A bar joins neighbours of which no two differ by Wilcoxon's "
        "test. Pairs "
        f"with {comparison.control} follow the verdict, which is corrected for "
        f"{count(len(methods) - 1, 'rival')}. Other pairs are corrected for all "
        f"{count(math.comb(len(methods), 2), 'pair')}. Both corrections are Holm's."
    )
    return render(name, caption, lambda: _draw(comparison, differs, title, None))


def _draw(
    comparison: Comparison, differs: np.ndarray, title: str, difference: float | None
) -> Figure:
    mean_ranks = comparison.standings["mean_rank"]
    n_methods = len(mean_ranks)
    inches_per_rank = _AXIS_WIDTH / (n_methods - 1)
    positions = (mean_ranks.to_numpy() - 1) * inches_per_rank
    labels = [f"{shorten(method)}  {fixed(2)(rank)}" for method, rank in mean_ranks.items()]
    bars = [(positions[a], positions[b]) for a, b in statistics.indistinct_groups(differs)]
    levels = _stack(bars)
    first_label = 0.25 + _BAR_HEIGHT * (max(levels, default=0) + 1)
    n_left = math.ceil(n_methods / 2)

    left = -_ELBOW - 0.15 - max(map(_width, labels[:n_left]))
    right = _AXIS_WIDTH + _ELBOW + 0.15 + max(map(_width, labels[n_left:]))
    top, bottom = -0.9 if difference else -0.6, first_label + n_left * _LABEL_HEIGHT
    figure = Figure(figsize=(right - left, bottom - top))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(left, right), ylim=(bottom, top))
    axes.set_axis_off()
    title += f", {count(len(comparison.counted), 'dataset')}"
    axes.text(_AXIS_WIDTH / 2, top + 0.2, title, ha="center")
    _draw_axis(axes, n_methods, inches_per_rank)
    # With few datasets the critical difference is longer than the axis, and the title must do.
    if difference and difference <= n_methods - 1:
        length = difference * inches_per_rank
        axes.plot([0, length], [-0.42, -0.42], color="black", linewidth=1, marker="|")
        axes.text(-0.08, -0.42, "CD", ha="right", va="center")

    for index, (method, label) in enumerate(zip(mean_ranks.index, labels, strict=True)):
        on_left = index < n_left
        y = first_label + _LABEL_HEIGHT * (index if on_left else n_methods - 1 - index)
        end, gap = (-_ELBOW, -0.05) if on_left else (_AXIS_WIDTH + _ELBOW, 0.05)
        colour = ACCENT if method == comparison.control else "black"
        x = positions[index]
        axes.plot([x, x, end], [0, y, y], color=colour, linewidth=0.8)
        axes.text(end + gap, y, label, color=colour, ha="right" if on_left else "left", va="center")
    for (start, stop), level in zip(bars, levels, strict=True):
        y = 0.13 + _BAR_HEIGHT * level
        axes.plot([start - 0.02, stop + 0.02], [y, y], color="black", linewidth=2.8)
    return figure


def _draw_axis(axes: Axes, n_methods: int, inches_per_rank: float) -> None:
    step = next(step for step in (1, 5, 10, n_methods) if n_methods <= 16 * step)
    axes.plot([0, _AXIS_WIDTH], [0, 0], color="black", linewidth=1)
    axes.vlines(np.arange(n_methods) * inches_per_rank, -0.05, 0, color="black", linewidth=0.8)
    for rank in sorted({1, *range(step, n_methods + 1, step)}):
        axes.text((rank - 1) * inches_per_rank, -0.11, str(rank), ha="center")


def _stack(bars: list[tuple[float, float]]) -> list[int]:
    """The highest level at which each bar, taken from the left, clears the ones before it."""
    levels: list[int] = []
    for start, _ in bars:
        taken = {level for level, bar in zip(levels, bars, strict=False) if bar[1] + 0.15 > start}
        levels.append(min(set(range(len(bars))) - taken))
    return levels


def _width(label: str) -> float:
    font = FontProperties(size=FONT_SIZE)
    # M is about as wide as the characters that other fonts supply.
    measured = "".join(c if ord(c) < 0x530 else "M\N{HAIR SPACE}" for c in label)
    return TextToPath().get_text_width_height_descent(measured, font, ismath=False)[0] / 72
