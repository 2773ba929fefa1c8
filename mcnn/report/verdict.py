"""The answer in a few plain sentences: was the paper reproduced, what is best, how sure is that."""

import math

from mcnn.baselines.published import descriptions
from mcnn.report.columns import MCNN, MCNN_PLUS, PAPER_MCNN, Column, strict_names
from mcnn.report.comparison import Comparison, development_apart
from mcnn.report.names import PAPER, explained
from mcnn.report.seeds import by_seed
from mcnn.report.wording import count, figure, fixed, format_p

_OPENINGS = {
    None: "These are too few datasets to say whether the paper reproduces.",
    0: "The paper reproduces, as far as these datasets can tell.",
    1: "The paper reproduces, and MCNN does better here.",
    -1: "The paper does not reproduce.",
}


def on_the_paper(comparison: Comparison, columns: list[Column], alpha: float) -> list[str]:
    names = [n for n in (MCNN, *strict_names(columns)) if len(comparison.pair(n, PAPER_MCNN))]
    if not names:
        return []
    lead = names[0]
    leanings = [_against_the_paper(comparison, name, alpha) for name in names]
    opening = _OPENINGS[leanings[0]]
    if leanings[0] in (0, 1) and -1 in leanings:
        opening = "The paper reproduces only with two additions to its network."
    sentences = [opening, _beside_the_paper(comparison, lead, alpha)]
    seeds = by_seed(comparison, columns)
    if len(means := seeds.loc[seeds["method"] == lead, comparison.mean_key]) > 1:
        sentences.append(f"Its {len(means)} seeds give {means.min():.4f} to {means.max():.4f}.")
    sentences += [_beside_the_paper(comparison, name, alpha) for name in names[1:]]
    return [" ".join([*sentences, f"The paper is {PAPER}."])]


def _against_the_paper(comparison: Comparison, name: str, alpha: float) -> int | None:
    """1 if significantly better than the published MCNN, -1 if worse, None on too few datasets."""
    if len(comparison.pair(name, PAPER_MCNN)) < _fewest_datasets(alpha):
        return None
    is_significant = comparison.test(name, PAPER_MCNN).p_wilcoxon < alpha
    return comparison.leaning(name, PAPER_MCNN) if is_significant else 0


def _beside_the_paper(comparison: Comparison, name: str, alpha: float) -> str:
    pair, p_value = comparison.pair(name, PAPER_MCNN), comparison.test(name, PAPER_MCNN).p_wilcoxon
    ours, theirs = pair.mean()
    whose = f"{name}'s {comparison.mean_label}"
    if name != MCNN:
        whose = f"the {comparison.mean_label} of {explained(name)}"
    return (
        f"On {len(pair)} of its 44 datasets, {whose} is {ours:.4f} here and {theirs:.4f} in the "
        f"paper: {gap(comparison, name, PAPER_MCNN, alpha)}, Wilcoxon p = {format_p(p_value)}."
    )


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
    parts = development_apart(comparison)
    if control == MCNN_PLUS and len(parts) > 1:
        apart = parts["other"]
        ours, theirs = map(write, apart.mean_errors[[control, rival]])
        text += (
            f" On the {len(apart.counted)} that are not its development datasets, the two have "
            f"{ours} and {theirs} (p = {format_p(apart.tests.at[rival, 'p_wilcoxon_holm'])})."
        )
    if control == MCNN_PLUS and "other" not in parts:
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
