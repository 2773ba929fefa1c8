"""The parts of a report, each with its findings in words, its tables and its figures."""

import re
from dataclasses import asdict, replace

import pandas as pd

from mcnn.report import plots, tables
from mcnn.report.columns import CNN, MCNN, MCNN_PLUS, PAPER_MCNN, Column, strict_names
from mcnn.report.comparison import Comparison, development_apart
from mcnn.report.matrix import comparison_matrix
from mcnn.report.names import meaning
from mcnn.report.page import Section
from mcnn.report.rank_diagram import nemenyi_diagram, wilcoxon_diagram
from mcnn.report.seeds import by_seed, seeds_table
from mcnn.report.wording import alphabetical, count, describe_test, figure, fixed

_STRONGEST_PUBLISHED = ("HC2", "MultiRocketHydra")


def main_section(title: str, comparison: Comparison, alpha: float, were_chosen: bool) -> Section:
    """The paper's Tables 1 and 2 and its Figures 4 to 6, for any comparison."""
    control, section = comparison.control, _ranking("table1", title, comparison)
    section.tables = [
        tables.errors_table("table1", f"Table 1. Test {comparison.metric.label}", comparison),
        tables.ranks_table("ranks", comparison),
        tables.tests_table("table2", f"Table 2. {control} against each method", comparison),
    ]
    if not comparison.rivals:
        return section
    rival = CNN if control != CNN and len(comparison.pair(control, CNN)) else comparison.rivals[0]
    _add_duel(section, comparison, control, rival)
    if len(comparison.counted) > 1:
        section.pictures = [
            wilcoxon_diagram(
                "figure5_wilcoxon", "Figure 5, by pairwise tests. ", comparison, alpha
            ),
            nemenyi_diagram("figure5_nemenyi", "Figure 5. ", comparison, alpha),
            plots.accumulated_ranks_plot("figure6", "Figure 6. ", comparison),
        ]
        if len(comparison.pair(control, rival)):
            section.pictures.append(
                plots.pair_plot("figure4", "Figure 4. ", comparison, control, rival)
            )
    _add_pairwise(section, "", comparison, comparison.rivals * were_chosen, alpha)
    return section


def side_section(
    key: str, title: str, comparison: Comparison, alpha: float, were_chosen: bool
) -> Section:
    """A further ranking, whose files all start with `key`."""
    section, control = _ranking(key, title, comparison), comparison.control
    section.tables = [
        tables.errors_table(f"{key}_errors", f"Test {comparison.metric.label}", comparison)
    ]
    if not comparison.rivals:
        return section
    section.tables += [
        tables.ranks_table(f"{key}_ranks", comparison),
        tables.tests_table(f"{key}_tests", "The tests", comparison),
    ]
    if len(comparison.counted) > 1:
        section.pictures = [
            wilcoxon_diagram(f"{key}_wilcoxon", "", comparison, alpha),
            nemenyi_diagram(f"{key}_nemenyi", "", comparison, alpha),
        ]
    strongest = [
        rival for rival in _STRONGEST_PUBLISHED if key == "modern" and rival in comparison.rivals
    ]
    rivals = comparison.rivals if were_chosen else strongest or comparison.rivals[:1]
    for rival in rivals:
        _add_duel(section, comparison, control, rival)
    _add_pairwise(section, f"{key}_", comparison, rivals, alpha)
    if control == MCNN_PLUS and len(parts := development_apart(comparison)) > 1:
        section.tables.insert(1, tables.parts_table(f"{key}_apart", parts))
    return section


def _add_pairwise(
    section: Section, prefix: str, comparison: Comparison, rivals: list[str], alpha: float
) -> None:
    """The verdicts, the matrix, and a scatter against each of `rivals`."""
    section.tables.insert(0, tables.differences_table(f"{prefix}differences", comparison, alpha))
    if len(comparison.counted) < 2:
        return
    names: list[str] = []
    for rival in rivals:
        name = f"{prefix}vs_{re.sub(r'[^A-Za-z0-9+-]', '_', rival)[:40]}"
        names.append(f"{name}_{len(names)}" if name.lower() in map(str.lower, names) else name)
        section.pictures.append(
            plots.pair_plot(names[-1], "", comparison, comparison.control, rival)
        )
    table, picture = comparison_matrix(f"{prefix}matrix", comparison, alpha)
    section.tables.append(table)
    section.pictures.append(picture)


def paper_section(comparison: Comparison, columns: list[Column]) -> Section:
    """Our MCNN against the published one."""
    section = Section("paper", "Against the paper's MCNN", tables=[tables.paper_table(comparison)])
    if len(comparison.counted) > 1:
        section.pictures = [plots.pair_plot("mcnn_vs_paper", "", comparison, MCNN, PAPER_MCNN)]
    if (seeds := by_seed(comparison, columns))["method"].duplicated().any():
        section.tables.insert(0, seeds_table(comparison, seeds))
    for name in (MCNN, *strict_names(columns)):
        _add_duel(section, comparison, name, PAPER_MCNN)
    return section


def runs_section(columns: list[Column], comparison: Comparison) -> Section:
    """What was run, and what its accuracy cost on the comparison's datasets."""
    section = Section("runs", "Runs and their cost", tables=[tables.runs_table(columns)])
    section.findings += [
        f"{column.name} pools runs of different library versions: {column.mixed_versions}."
        for column in columns
        if column.mixed_versions
    ]
    shared = comparison.counted
    timed = [c for c in columns if c.covers(shared) and c.default_split["seconds"].any()]
    errors = pd.DataFrame({column.name: column.default_split["error"] for column in timed}, shared)
    costs = pd.DataFrame(
        {
            comparison.mean_key: replace(comparison, errors=errors).means(shared),
            "seconds": {c.name: c.default_split.loc[shared, "seconds"].sum() for c in timed},
        }
    ).reindex(errors.columns)
    section.numbers = costs.to_dict("index")
    if len(costs) > 1:
        n_run = len({dataset for column in columns for dataset in column.runs["dataset"]})
        scope = (
            f"{len(shared)} of the {count(n_run, 'dataset')} run"
            + ", those above Table 1's means" * (n_run > len(shared))
        )
        if absent := [column.name for column in columns if column not in timed]:
            scope += f". Not shown, for want of some of them: {', '.join(absent)}"
        section.pictures = [plots.cost_plot("error_vs_time", costs, comparison.mean_label, scope)]
    return section


def _ranking(key: str, title: str, comparison: Comparison) -> Section:
    control, standings = comparison.control, comparison.standings
    finding = (
        f"{control} has a {comparison.mean_label} of "
        f"{figure(comparison.metric)(comparison.mean_errors[control])} on "
        f"{count(standings.at[control, 'n_datasets'], 'dataset')}"
    )
    if comparison.rivals:
        place = int(standings["mean_rank"].rank(method="min")[control])
        finding += (
            f", and a mean rank of {fixed(2)(standings.at[control, 'mean_rank'])}: "
            f"place {place} of "
            f"{len(standings)}"
        )
    numbers = {
        "control": control,
        "n_datasets": len(comparison.counted),
        "n_ranked": len(standings),
        comparison.mean_key: comparison.mean_errors.dropna().to_dict(),
        "mean_rank": standings["mean_rank"].to_dict(),
        "n_best": standings["n_best"].to_dict(),
    }
    names = [name for name in comparison.errors if comparison.origins]  # A user's are their own.
    glossary = {name: text for name in alphabetical(names) if (text := meaning(name))}
    return Section(key, title, [f"{finding}."], numbers=numbers, glossary=glossary)


def _add_duel(section: Section, comparison: Comparison, method: str, rival: str) -> None:
    pair = comparison.pair(method, rival)
    if pair.empty:
        return
    test = comparison.test(method, rival)
    ours, theirs = map(figure(comparison.metric), comparison.means(pair.index)[[method, rival]])
    section.findings.append(
        f"{method} against {rival}: {comparison.mean_label} {ours} against {theirs}; "
        f"{describe_test(test)}, with no correction."
    )
    section.numbers.setdefault("tests", {})[f"{method} vs {rival}"] = asdict(test)
