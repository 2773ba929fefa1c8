"""Which columns meet which published figures, on which datasets, and which of them are ranked."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from mcnn.baselines.published import (
    LEADERS,
    MODERN_DECIMALS,
    PAPER_DECIMALS,
    paper_errors,
    resampled_errors,
)
from mcnn.data.archive.catalogue import paper_datasets
from mcnn.errors import UserError
from mcnn.report.columns import MCNN, MCNN_PLUS, PAPER_MCNN, Column, summarise
from mcnn.report.comparison import MEASURED, PUBLISHED, Comparison
from mcnn.report.names import plain_name
from mcnn.report.wording import alphabetical, count

# The metrics that follow from published errors.
_PUBLISHED_METRICS = ("error", "accuracy", "rmse")
_CREDITS = {
    "ucr": "Middlehurst, Schäfer and Bagnall, Bake off redux",
    "uea": "Ruiz and others, 2021",
    "tser": "Guijo-Rubio and others, 2023",
}


def choose_control(columns: list[Column], name: str | None) -> Column:
    """The column called `name`; by default MCNN, unless another model was run far more widely."""
    if name is not None:
        for column in columns:
            if name == column.name or (column.main and name == column.model):
                return column
        known = ", ".join(column.name for column in columns)
        raise UserError(f"--control {name} is not among the methods in these runs: {known}.")

    def reach(column: Column) -> int:
        return len(_datasets_in(column, paper_datasets()))

    widest = max(map(reach, columns))
    candidates = [column for column in columns if 2 * reach(column) >= widest]
    return max(candidates, key=lambda c: (c.main, c.model == "mcnn", len(c.default_split)))


def against_paper(columns: list[Column], control: Column, *, as_printed: bool) -> Comparison | None:
    """Table 1: the paper's baselines, ranked with the control, MCNN and the user's own models."""
    published = pd.DataFrame(paper_errors(as_printed=as_printed))
    published = published.rename(columns={"MCNN": PAPER_MCNN})
    counted = _datasets_in(control, published.index)
    if not counted or control.metric.name not in _PUBLISHED_METRICS:
        return None
    beside = [
        column
        for column in columns
        if column.model in ("cnn", "mcnn_strict", "mcnn_plus") or column.rerun_of
    ]
    contenders = [
        column.name
        for column in columns
        if column is control or (column.main and column.covers(counted) and column not in beside)
    ]
    ranked = [*published.columns.drop(PAPER_MCNN), *contenders]
    note = (
        "Published errors are as the paper prints them, misprints included."
        if as_printed
        else "Published errors are from the paper's Table 1, with eight cells of ED, DTW and DTWCV "
        "corrected from the 2018 archive."
    )
    measured = _default_splits(columns)
    return _assemble(published, measured, counted, ranked, control, PAPER_DECIMALS, note)


def against_modern(
    columns: list[Column], control: Column, archive: str = "ucr", rivals: Iterable[str] = ()
) -> Comparison | None:
    """An archive's leaders, or its `rivals`, with every model that has all the same splits."""
    if control.metric.name not in _PUBLISHED_METRICS:
        return None
    results = resampled_errors(archive)
    runs = control.runs[control.runs["dataset"].isin(results[LEADERS[archive][0]])]
    if runs.empty:
        return None
    splits = runs[["dataset", "resample"]].drop_duplicates()
    own = splits.groupby("dataset")["resample"].agg(list)
    asked = set(map(plain_name, rivals))
    methods = [name for name in results if plain_name(name) in asked] or LEADERS[archive]
    published = pd.DataFrame(
        {
            name: {d: _mean_over(results[name].get(d, []), own[d]) for d in own.index}
            for name in methods
        }
    )
    counted = alphabetical(published.dropna().index)
    if not counted:
        return None
    measured = _over_splits(columns, splits)
    contenders = [
        column.name
        for column in columns
        if column is control
        or (
            column.main
            and column.rerun_of not in methods
            and set(counted) <= set(measured[column.name].index)
        )
    ]
    sizes = " to ".join(map(str, sorted({own.map(len).min(), own.map(len).max()})))
    note = f"Published results are from tsml-eval ({_CREDITS[archive]}). " + (
        f"Each is the mean over as many splits as {control.name} was run on ({sizes}). Only the "
        "default split is the same one, so splits are not paired."
        if splits["resample"].any()
        else "All are on the default split."
    )
    if lacking := len(published) - len(counted):
        note += f" Not every published method has the {count(lacking, 'dataset')} below the means."
    return _assemble(
        published, measured, counted, [*methods, *contenders], control, MODERN_DECIMALS, note
    )


def challenger(columns: list[Column], control: Column) -> Column:
    """MCNN+ is our answer to today's methods, so it meets them in MCNN's place where it can."""
    datasets = set(control.runs["dataset"])
    able = (c for c in columns if c.name == MCNN_PLUS and datasets <= set(c.runs["dataset"]))
    return next(able, control) if control.name == MCNN else control


def among_measured(columns: list[Column], control: Column) -> Comparison | None:
    """Only what was run here, on every dataset of the control's, the user's own included."""
    counted = alphabetical(control.default_split.index)
    if not counted:
        return None
    ranked = [column.name for column in columns if column.covers(counted)]
    note = "Every figure was measured here, on the dataset's default split."
    measured = _default_splits(columns)
    return _assemble(pd.DataFrame(), measured, counted, ranked, control, MODERN_DECIMALS, note)


def over_resamples(columns: list[Column], control: Column) -> Comparison | None:
    """Means over the control's resamples, among the methods that were run on the very same."""
    resampled = [column for column in columns if column.runs["resample"].any()]
    if not resampled:
        return None
    if control not in resampled:
        control = max(resampled, key=lambda column: len(column.runs))
    splits = control.runs[["dataset", "resample"]].drop_duplicates()
    splits = splits[splits.groupby("dataset")["resample"].transform("any")]
    measured, counted = _over_splits(resampled, splits), alphabetical(set(splits["dataset"]))
    ranked = [name for name, summary in measured.items() if len(summary) == len(counted)]
    note = (
        f"Each figure is the mean over the resamples that {control.name} was run on, and is given "
        "only where a method has all of them."
    )
    return _assemble(pd.DataFrame(), measured, counted, ranked, control, MODERN_DECIMALS, note)


def with_rivals(comparison: Comparison, rivals: Iterable[str], columns: list[Column]) -> Comparison:
    """The control and those of `rivals` that it has, on the datasets that all of them have."""
    asked = set(map(plain_name, rivals))
    shown = {plain_name(name) for name in comparison.errors}
    asked |= {
        plain_name(c.name) for c in columns if c.main and plain_name(c.model) in asked - shown
    }
    kept = [n for n in comparison.errors if n == comparison.control or plain_name(n) in asked]
    counted = list(comparison.errors.loc[comparison.counted, kept].dropna().index)
    if not counted:
        kept, counted = [comparison.control], comparison.counted
    return replace(comparison, errors=comparison.errors[kept], ranked=kept, counted=counted)


def _mean_over(published: list[float], resamples: list[int]) -> float:
    """As many splits, with the default one only if it is among the `resamples`."""
    return (
        float(np.mean(published[0 not in resamples :][: len(resamples)])) if published else np.nan
    )


def _over_splits(columns: list[Column], splits: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each column's summary of the datasets of which it has all the `splits`."""
    n_splits, measured = splits["dataset"].value_counts(), {}
    for column in columns:
        runs = column.runs.merge(splits)
        # Seeds are averaged first, so that each resample weighs the same.
        by_split = runs.groupby(["dataset", "resample"], as_index=False)[
            ["error", "seconds"]
        ].mean()
        n_run = by_split["dataset"].map(by_split["dataset"].value_counts())
        whole = by_split[n_run == by_split["dataset"].map(n_splits)]
        measured[column.name] = summarise(whole if splits["resample"].any() else runs)
    return measured


def _datasets_in(column: Column, datasets: Iterable[str]) -> list[str]:
    return alphabetical(set(column.default_split.index).intersection(datasets))


def _default_splits(columns: list[Column]) -> dict[str, pd.DataFrame]:
    return {column.name: column.default_split for column in columns}


def _assemble(
    published: pd.DataFrame,
    measured: dict[str, pd.DataFrame],
    counted: list[str],
    ranked: list[str],
    control: Column,
    decimals: int,
    note: str,
) -> Comparison:
    measured = {name: summary for name, summary in measured.items() if len(summary)}
    errors = pd.DataFrame({name: summary["error"] for name, summary in measured.items()})
    published = 1 - published if control.metric.name == "accuracy" else published
    origins = dict.fromkeys(published, PUBLISHED) | dict.fromkeys(errors, MEASURED)
    rows = [*counted, *alphabetical(errors.index.difference(counted))]
    methods = [*ranked, *(method for method in origins if method not in ranked)]
    return Comparison(
        errors=errors.join(published).loc[rows, methods],
        counted=counted,
        ranked=ranked,
        control=control.name,
        decimals=decimals,
        origins=origins,
        spread=pd.DataFrame({name: summary["spread"] for name, summary in measured.items()}),
        notes=[note],
        metric=control.metric,
    )
