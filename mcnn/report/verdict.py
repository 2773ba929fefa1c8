"""The answer in a few plain sentences: was the paper reproduced, what is best, how sure is that."""

import math
from dataclasses import replace

from mcnn.baselines.published import descriptions
from mcnn.data.catalogue import development_datasets
from mcnn.report.columns import MCNN, MCNN_PLUS, PAPER_MCNN
from mcnn.report.comparison import Comparison
from mcnn.report.names import PAPER, explained
from mcnn.report.statistics import leaning
from mcnn.report.wording import count, figure, fixed, format_p


def on_the_paper(comparison: Comparison, alpha: float) -> list[str]:
    pair = comparison.pair(MCNN, PAPER_MCNN)
    if pair.empty:
        return []
    p_value, (ours, theirs) = comparison.test(MCNN, PAPER_MCNN).p_wilcoxon, pair.mean()
    side = leaning((comparison.units[PAPER_MCNN] - comparison.units[MCNN]).to_numpy())
    if len(pair) < _fewest_datasets(alpha):
        opening = "These are too few datasets to say whether the paper reproduces."
    elif p_value >= alpha:
        opening = "The paper reproduces, as far as these datasets can tell."
    else:
        opening = (
            "The paper reproduces, and MCNN does better here."
            if side > 0
            else "The paper does not reproduce."
        )
    return [
        f"{opening} On {len(pair)} of its 44 datasets, MCNN's {comparison.mean_label} is "
        f"{ours:.4f} here and {theirs:.4f} in the paper: "
        f"{gap(comparison, MCNN, PAPER_MCNN, alpha)}, "
        f"Wilcoxon p = {format_p(p_value)}. The paper is {PAPER}."
    ]


def on_the_best(comparison: Comparison, scope: str, alpha: float) -> list[str]:
    """The control against the best of the others. `scope` says what the datasets are."""
    control, standings, write = comparison.control, comparison.standings, figure(comparison.metric)
    datasets = count(len(comparison.counted), f"{scope} dataset".strip())
    explain = explained if comparison.origins else str  # The names in a user's table are their own.
    own = f"{comparison.mean_label} of {write(comparison.mean_errors[control])}"
    if not comparison.rivals:
        return [f"{control} has a {own} on {datasets}."]
    rival, place = comparison.rivals[0], int(standings["mean_rank"].rank(method="min")[control])
    test = comparison.test(control, rival)
    n_pairs, p_value = (
        len(comparison.pair(control, rival)),
        comparison.tests.at[rival, "p_wilcoxon_holm"],
    )
    sureness = {
        1: f"{control} is significantly better",
        -1: f"{control} is significantly worse",
        0: "These are too few datasets to tell the two apart"
        if n_pairs < _fewest_datasets(alpha / len(comparison.rivals))
        else "The datasets do not show that the two differ",
    }[comparison.verdict(rival, alpha)]
    standing = "first" if place == 1 else f"in place {place}"
    text = (
        f"On {datasets}, {explain(control)} ranks {standing} of {len(standings)}, with a mean rank "
        f"of {fixed(2)(standings.at[control, 'mean_rank'])} and a {own}. The best of the others is "
        f"{explain(rival)}, with {write(comparison.mean_errors[rival])}. {control} is "
        "better than it on "
        f"{test.better}, tied on {test.tie} and worse on {test.worse}: "
        f"{gap(comparison, control, rival, alpha)}. "
        f"{sureness} (Wilcoxon p = {format_p(p_value)}, corrected for "
        f"{count(len(comparison.rivals), 'rival')})."
    )
    tuned_on = {
        name for archive in ("ucr", "uea", "tser") for name in development_datasets(archive)
    }
    unseen = [name for name in comparison.counted if name not in tuned_on]
    if control == MCNN_PLUS and 0 < len(unseen) < len(comparison.counted):
        apart = replace(comparison, counted=unseen)
        ours, theirs = map(write, apart.mean_errors[[control, rival]])
        text += (
            f" On the {len(unseen)} that are not its development datasets, the two have {ours} and "
            f"{theirs} (p = {format_p(apart.tests.at[rival, 'p_wilcoxon_holm'])})."
        )
    if control == MCNN_PLUS and not unseen:
        text += " Its defaults were chosen on these datasets, which flatters it."
    return [text]


def explaining_once(lines: list[str]) -> list[str]:
    text = "\n".join(lines)
    for name in descriptions():
        before, first, after = text.partition(explained(name))
        text = before + first + after.replace(explained(name), name)
    return text.split("\n")


def gap(comparison: Comparison, method: str, rival: str, alpha: float) -> str:
    kind, write = (
        ("ratio", "{:.3f}".format)
        if comparison.metric.has_unit
        else ("difference", "{:+.4f}".format)
    )
    text = f"a {kind} of {write(comparison.difference(method, rival))}"
    low, high = comparison.interval(method, rival, alpha)
    return (
        text
        if math.isnan(low)
        else f"{text} ({100 - 100 * alpha:g}% interval {write(low)} to {write(high)})"
    )


def _fewest_datasets(alpha: float) -> int:
    """With fewer, not even a win on every one is significant."""
    return math.floor(math.log2(2 / alpha)) + 1
