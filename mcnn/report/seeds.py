"""The paper's networks seed by seed, since the paper's own figures are of one run each."""

from dataclasses import replace

import pandas as pd

from mcnn.report.columns import PAPER_MCNN, PAPER_MODELS, Column
from mcnn.report.comparison import PUBLISHED, Comparison
from mcnn.report.table_formats import Table
from mcnn.report.tables import Layout, plain_table
from mcnn.report.wording import capitalised, figure, fixed


def by_seed(comparison: Comparison, columns: list[Column]) -> pd.DataFrame:
    """A row for each seed that has every dataset, ranked alone with the paper's baselines."""
    published = [name for name, origin in comparison.origins.items() if origin == PUBLISHED]
    baselines = [name for name in published if name in comparison.ranked and name != PAPER_MCNN]
    counted, rows = comparison.errors.loc[comparison.counted], []
    runs = [(PAPER_MCNN, "", counted[PAPER_MCNN])] + [
        (column.name, str(seed), own.set_index("dataset")["error"])
        for column in columns
        if column.main and column.model in PAPER_MODELS
        for seed, own in column.runs[column.runs["resample"] == 0].groupby("seed")
    ]
    for name, seed, errors in runs:
        if counted.index.isin(errors.index).all():
            table = counted[baselines].assign(**{name: errors})
            alone = replace(comparison, errors=table, ranked=[*baselines, name], control=name)
            rows.append((name, seed, *alone.standings.loc[name, [alone.mean_key, "mean_rank"]]))
    return pd.DataFrame(rows, columns=["method", "seed", comparison.mean_key, "mean_rank"])


def seeds_table(comparison: Comparison, seeds: pd.DataFrame) -> Table:
    values = seeds.set_index("method")
    layout: Layout = {
        "seed": ("Seed", str),
        comparison.mean_key: (capitalised(comparison.mean_label), figure(comparison.metric)),
        "mean_rank": ("Mean rank", fixed(2)),
    }
    note = (
        "Each row is ranked alone with the paper's baselines, on the datasets of Table 1's means."
    )
    return plain_table("by_seed", "Each seed's run", values, layout, [note])
