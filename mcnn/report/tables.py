"""The report's tables: errors by dataset, ranks, tests against the control, and the runs."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from mcnn.report.columns import MCNN, PAPER_MCNN, Column
from mcnn.report.comparison import MEASURED, Comparison
from mcnn.report.statistics import EXACT_WILCOXON_LIMIT, N_BOOTSTRAPS
from mcnn.report.table_formats import Cell, Row, Table
from mcnn.report.wording import NO_VALUE, capitalised, count, figure, fixed, format_p

_MOST_PLACES_SHOWN = 4

# For each column of values: its heading, and how one value is written.
Layout = dict[str, tuple[str, Callable[[Any], str]]]


def errors_table(name: str, title: str, comparison: Comparison) -> Table:
    """The metric per dataset with the best in bold, over the number of bests and the means."""
    methods = _most_telling_first(comparison)
    head = [_row("Dataset", methods)]
    if comparison.origins:
        head.append(_row("", (comparison.origins[method] for method in methods)))

    rows = _error_rows(comparison, methods)
    means = [
        _row(comparison.mean_label, map(figure(comparison.metric), comparison.mean_errors[methods]))
    ]
    if comparison.rivals:
        standings = comparison.standings.reindex(methods)
        means.insert(0, _row("#best", map(fixed(0), standings["n_best"])))
        means.insert(1, _row("mean rank", map(fixed(2), standings["mean_rank"])))
    counted = [rows.pop(dataset) for dataset in comparison.counted]
    values = comparison.errors.rename_axis("dataset")
    blocks = [counted, means, list(rows.values())]
    return Table(name, title, values, head, blocks, _errors_notes(comparison))


def _most_telling_first(comparison: Comparison) -> list[str]:
    """The control, what else was run here, and then the others by rank."""
    own = [m for m in comparison.errors if m == PAPER_MCNN or comparison.origins.get(m) == MEASURED]
    return list(dict.fromkeys([comparison.control, *own, *comparison.rivals, *comparison.errors]))


def _error_rows(comparison: Comparison, methods: list[str]) -> dict[str, Row]:
    errors, units = comparison.errors[methods], comparison.all_units[methods]
    write = figure(comparison.metric, min(comparison.decimals, _MOST_PLACES_SHOWN))
    values, spread = errors.to_numpy(), comparison.spread.reindex_like(errors).to_numpy(dtype=float)
    best = (
        units.eq(units.min(axis=1), axis=0).to_numpy()
        & (units.count(axis=1) > 1).to_numpy()[:, None]
    )
    gaps = ["not run" if comparison.origins.get(m) == MEASURED else NO_VALUE for m in errors]

    def cell(row: int, column: int) -> Cell:
        if math.isnan(values[row, column]):
            return Cell(gaps[column])
        parts = (values[row, column], spread[row, column])
        text = " ± ".join(write(part) for part in parts if not math.isnan(part))
        return Cell(text, bool(best[row, column]))

    return {
        dataset: [Cell(dataset), *(cell(row, column) for column in range(errors.shape[1]))]
        for row, dataset in enumerate(errors.index)
    }


def _errors_notes(comparison: Comparison) -> list[str]:
    errors, n_counted = comparison.errors, len(comparison.counted)
    notes = list(comparison.notes)
    if comparison.rivals:
        notes.append(
            f"Bold is the best in its row, and #best counts among the {len(comparison.ranked)} "
            f"ranked methods. Values that agree to {count(comparison.decimals, 'place')} are tied."
        )
    if unranked := [method for method in errors if method not in comparison.ranked]:
        notes.append(f"Shown, but not ranked: {', '.join(unranked)}.")
    if comparison.spread.reindex_like(errors).notna().any(axis=None):
        notes.append("± is the standard deviation over several runs, after their mean.")
    if len(errors) > n_counted:
        notes.append(
            f"Means, ranks and tests are over the {count(n_counted, 'dataset')} above the means, "
            "not those below them."
        )
    for method, n_present in comparison.units.count().items():
        if n_present < n_counted:
            effect = (
                "Its means and tests leave the rest out, and the others are ranked there without it"
                if method in comparison.ranked
                else "It has no mean"
            )
            notes.append(f"{method} has {n_present} of the {n_counted} datasets. {effect}.")
    return notes


def ranks_table(name: str, comparison: Comparison) -> Table:
    standings = comparison.standings.rename_axis("method")
    layout: Layout = {
        "mean_rank": ("Mean rank", fixed(2)),
        "n_best": ("#best", str),
        comparison.mean_key: (capitalised(comparison.mean_label), figure(comparison.metric)),
        "n_datasets": ("Datasets", str),
    }
    if comparison.origins:
        standings = standings.assign(source=standings.index.map(comparison.origins))
        layout["source"] = ("Source", str)
    return plain_table(name, "Mean ranks", standings, layout, emphasis=comparison.control)


def tests_table(name: str, title: str, comparison: Comparison) -> Table:
    control, family = comparison.control, count(len(comparison.rivals), "rival")
    layout: Layout = {
        "worse": (f"{control} better", str),
        "tie": ("Tied", str),
        "better": (f"{control} worse", str),
        "p_binomial": ("Sign test p", format_p),
        "p_binomial_holm": (f"corrected for {family}", format_p),
        "p_wilcoxon": ("Wilcoxon p", format_p),
        "p_wilcoxon_holm": (f"corrected for {family}", format_p),
    }
    note = (
        "Both tests are two-sided. The sign (binomial) test drops ties, as the MCNN paper does; "
        "Demšar (2006) shares them out. Wilcoxon's drops them too. It is exact up to "
        f"{EXACT_WILCOXON_LIMIT} "
        "differences, and a normal approximation above that. The correction is Holm's, "
        "over the rows "
        "of this table. The CSV file's `better` counts the row's wins, as the paper's Table 2 does."
    )
    return plain_table(name, title, comparison.tests.rename_axis("method"), layout, [note])


def differences_table(name: str, comparison: Comparison, alpha: float) -> Table:
    control, words = comparison.control, {1: "better", 0: "no clear difference", -1: "worse"}
    values = pd.DataFrame(
        [
            (
                words[comparison.verdict(rival, alpha)],
                comparison.difference(control, rival),
                *comparison.interval(control, rival, alpha),
            )
            for rival in comparison.rivals
        ],
        pd.Index(comparison.rivals, name="method"),
        ["verdict", "difference", "low", "high"],
    ).round(10)
    is_ratio = comparison.metric.has_unit
    layout: Layout = {
        "verdict": (f"{control} is", str),
        "difference": ("Ratio" if is_ratio else "Difference", fixed(4)),
        "low": ("from", fixed(4)),
        "high": ("to", fixed(4)),
    }
    note = (
        f"The verdict is Wilcoxon's test at α = {alpha:g}, corrected for "
        f"{count(len(values), 'rival')}. "
        f"The figure is {control}'s {comparison.mean_label} {'over' if is_ratio else 'less'} "
        "the row's. Its "
        f"{100 - 100 * alpha:g}% interval is from {N_BOOTSTRAPS:,} bootstrap samples of the "
        "datasets, with no correction."
    )
    return plain_table(name, f"{control} against each rival", values, layout, [note])


def parts_table(name: str, parts: dict[str, Comparison]) -> Table:
    """Each method against the control, on each part of the datasets."""
    rows = []
    for key, part in parts.items():
        tests = part.tests.rename(columns={"worse": "wins", "better": "losses"})
        found = part.standings.join(tests[["wins", "tie", "losses", "p_wilcoxon_holm"]])
        rows.append(found.assign(datasets=key))
    values, control = pd.concat(rows).rename_axis("method"), part.control
    layout: Layout = {
        "datasets": ("Datasets", str),
        "n_datasets": ("Number", str),
        part.mean_key: (capitalised(part.mean_label), figure(part.metric)),
        "mean_rank": ("Mean rank", fixed(2)),
        "wins": (f"{control} better", fixed(0)),
        "tie": ("Tied", fixed(0)),
        "losses": (f"{control} worse", fixed(0)),
        "p_wilcoxon_holm": ("Corrected Wilcoxon p", format_p),
    }
    note = f"{control}'s defaults were chosen on the development datasets, which flatters it."
    title = "Development datasets apart from the others"
    return plain_table(name, title, values[list(layout)], layout, [note], control)


def paper_table(comparison: Comparison) -> Table:
    """Our MCNN beside the published one."""
    values = comparison.pair(MCNN, PAPER_MCNN).rename_axis("dataset")
    rounded = comparison.units.loc[values.index].abs() / 10**comparison.decimals
    values["difference"] = rounded[MCNN] - rounded[PAPER_MCNN]
    layout: Layout = {
        MCNN: ("MCNN (measured)", fixed(comparison.decimals)),
        PAPER_MCNN: ("MCNN (published)", fixed(comparison.decimals)),
        "difference": ("Difference", lambda value: f"{value:+.3f}" if value else "0"),
    }
    note = f"The difference is the {comparison.metric.label} here less the paper's."
    return plain_table("mcnn_vs_paper", "MCNN here and in the paper", values, layout, [note])


def runs_table(columns: list[Column]) -> Table:
    """What stands behind each measured column."""
    values = pd.DataFrame(
        {
            "method": column.name,
            "model": column.model,
            "datasets": column.runs["dataset"].nunique(),
            "seeds": column.runs["seed"].nunique(),
            "resamples": column.runs["resample"].nunique(),
            "runs": len(column.runs),
            "seconds": column.runs["seconds"].sum(),
            "device": ", ".join(sorted(set(column.runs["device"]))),
        }
        for column in columns
    ).set_index("method")
    layout: Layout = {key: (key.capitalize(), str) for key in values}
    layout["seconds"] = ("Seconds in all", fixed(1))
    notes = [f"{c.name} has {c.changes}." for c in columns if c.changes]
    return plain_table("runs", "The runs behind each measured column", values, layout, notes)


def spread_table(columns: list[Column]) -> Table:
    """Every measured error with its spread over seeds, a row each."""
    runs = pd.concat(column.runs.assign(method=column.name) for column in columns)
    values = runs.groupby(["method", "dataset", "resample"], sort=False).agg(
        n_seeds=("error", "size"),
        **{f"{how}_{columns[0].metric.name}": ("error", how) for how in ("mean", "std")},
        mean_seconds=("seconds", "mean"),
    )
    return plain_table("seeds", "Errors over seeds", values.reset_index([1, 2]), {})


def plain_table(
    name: str,
    title: str,
    values: pd.DataFrame,
    layout: Layout,
    notes: Iterable[str] = (),
    emphasis: str | None = None,
) -> Table:
    """A table that shows the columns in `layout`, with the row called `emphasis` in bold."""
    head = _row(values.index.name.capitalize(), (heading for heading, _ in layout.values()))
    rows = [
        [
            Cell(label, label == emphasis),
            *(Cell(write(row[key])) for key, (_, write) in layout.items()),
        ]
        for label, row in zip(values.index, values.to_dict("records"), strict=True)
    ]
    return Table(name, title, values, [head], [rows], list(notes))


def _row(label: str, texts: Iterable[str]) -> Row:
    return [Cell(label), *map(Cell, texts)]
