"""The verdict on one dataset, and what stands behind it."""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd

from mcnn.errors import UserError
from mcnn.records.metrics import ERROR, METRICS, RMSE, compute_metrics
from mcnn.records.mistakes import read_mistakes
from mcnn.records.predictions import GROUP, read_predictions
from mcnn.report.columns import Column
from mcnn.report.dataset import figures
from mcnn.report.dataset.evidence import Estimate, Evidence, paired_p
from mcnn.report.page import Section
from mcnn.report.statistics import holm
from mcnn.report.tables import Layout, plain_table
from mcnn.report.wording import capitalised, count, figure, fixed, format_p


def dataset_sections(columns: list[Column], control: Column, alpha: float) -> list[Section]:
    """Of each column's first run on the control's first split. None if its predictions are gone."""
    first, runs = min(control.records, key=lambda record: (record.resample, record.seed)), []
    for column in [control, *(column for column in columns if column is not control)]:
        same = [
            r
            for r in column.records
            if (r.resample, r.data_fingerprint) == (first.resample, first.data_fingerprint)
        ]
        with suppress(UserError):
            for record in sorted(same, key=lambda record: record.seed)[:1]:
                runs.append(Evidence(column.name, record, read_predictions(record), alpha))
    if not runs or runs[0].name != control.name:
        return []
    run, others = runs[0], [o for o in runs[1:] if np.array_equal(o.found.true, runs[0].found.true)]
    opening = Section("dataset", "Verdict", _verdict(run), numbers=compute_metrics(run.found))
    models = _models(run, others)
    opening.findings, models.findings = opening.findings + models.findings, []
    if len(control.records) > 1:
        opening.findings.append(
            f"This is of one of {len(control.records)} runs: seed {first.seed}, resample "
            f"{first.resample}."
        )
    if read := first.content.get("data_read"):
        opening.findings.append(f"What was read: {read}.")
    page = [opening, _fit(run) if first.is_regression else _classes(run), models]
    if GROUP in run.found.keys:
        page.append(_groups(run))
    if (mistakes := read_mistakes(first)) and len(mistakes.rows):
        page.append(
            Section(
                "mistakes",
                "The worst mistakes",
                pictures=[figures.mistakes_picture(run.found, mistakes)],
            )
        )
    return page


def _verdict(run: Evidence) -> list[str]:
    content, metric = run.record.content, RMSE if run.record.is_regression else ERROR
    write, kind, n_groups = figure(metric), _kind(run), run.groups.max() + 1
    error, guessing = run.error(run.losses), run.error(run.losses_of(run.guess))
    guess = "the mean" if run.record.is_regression else f"the commonest class, {run.guess!r},"
    p_value = paired_p(run.losses - run.losses_of(run.guess), run.groups)
    answer = f"These data do not show that {run.name} is better than guessing"
    if p_value < run.alpha:
        side = "better" if error.value < guessing.value else "worse"
        answer = f"{run.name} is {side} than guessing"
    elif 2.0 ** (1 - n_groups) >= run.alpha and error.value < guessing.value:
        answer = f"{run.name} does better than guessing here, but to prove it takes more than "
        answer += _counted(n_groups, kind)
    how = f"in {content['cv']}-fold cross-validation" if content.get("cv") else "on the test split"
    lines = [
        f"{answer} (p = {format_p(p_value)}). Its {metric.label} {how} is {write(error.value)}"
        f"{_interval(error, write, run.alpha)}. Always guessing {guess} has "
        f"{write(guessing.value)}."
    ]
    if not run.record.is_regression:
        lines.append(_on_classes(run))
    if GROUP in run.found.keys:
        apart = f"No {kind} is on both sides of a fold. " * bool(content.get("cv"))
        lines.append(f"{apart}Intervals and tests rest on {_counted(n_groups, kind)}.")
    return lines


def _on_classes(run: Evidence) -> str:
    classes = run.per_class().query("n > 0")
    name = classes["recall"].idxmin()
    recall = Estimate(*classes.loc[name, ["recall", "recall_low", "recall_high"]])
    balanced, n_series = classes["recall"].mean(), classes.at[name, "n"]
    text = f"Its balanced accuracy is {balanced:.3f}, where guessing has {1 / len(classes):.3f}."
    if recall.value < 1:
        text += (
            f" The weakest class is {name!r}: it finds {round(recall.value * n_series)} of "
            f"{n_series}, a recall of {recall.value:.2f}{_interval(recall, fixed(2), run.alpha)}."
        )
    return text


def _counted(number: int, kind: str) -> str:
    noun, _, rest = kind.partition(" ")  # "block of time"
    return f"{number} series" if noun == "series" else f"{count(number, noun)} {rest}".strip()


def _interval(estimate: Estimate, write: Callable[[float], str], alpha: float) -> str:
    ends = f"{write(estimate.low)} to {write(estimate.high)}"
    return "" if math.isnan(estimate.low) else f" ({100 - 100 * alpha:g}% interval {ends})"


def _kind(run: Evidence) -> str:
    return run.record.content.get("split_by") or "series"


def _classes(run: Evidence) -> Section:
    layout: Layout = {"n": ("Series", str)}
    for measure in ("recall", "precision"):
        layout |= {
            measure: (measure.capitalize(), fixed(3)),
            f"{measure}_low": ("from", fixed(3)),
            f"{measure}_high": ("to", fixed(3)),
        }
    note = (
        "Recall is the share of a class that was found. Precision is the share of the series given "
        f"its label that have it. The intervals are at {100 - 100 * run.alpha:g}%."
    )
    table = plain_table("classes", "Precision and recall", run.per_class(), layout, [note])
    pictures = [figures.confusion_picture(run.found)]
    if run.found.probabilities is not None and len(np.unique(run.found.true)) > 1:
        pictures += [figures.roc_picture(run.found), figures.calibration_picture(run.found)]
    return Section("classes", "Class by class", tables=[table], pictures=pictures)


def _fit(run: Evidence) -> Section:
    return Section("fit", "Predicted and true", pictures=figures.fit_pictures(run.found))


def _models(control: Evidence, others: list[Evidence]) -> Section:
    metric = RMSE if control.record.is_regression else ERROR
    runs, write = [control, *others], figure(metric)
    values = pd.DataFrame(
        [
            dict(zip((metric.name, "low", "high"), run.error(run.losses), strict=True))
            | compute_metrics(run.found)
            for run in runs
        ],
        pd.Index([run.name for run in runs], name="method"),
        dtype=float,
    )
    layout: Layout = {
        metric.name: (capitalised(metric.label), write),
        "low": ("from", write),
        "high": ("to", write),
    }
    layout |= {
        n: (capitalised(METRICS[n].label), figure(METRICS[n])) for n in values if n not in layout
    }
    section, notes = Section("models", "The models" if others else "Every metric"), []
    if others:
        p_values = holm([paired_p(run.losses - control.losses, control.groups) for run in others])
        values["p_holm"], layout["p_holm"] = (
            [np.nan, *p_values],
            (f"p against {control.name}", format_p),
        )
        for run, p_value in zip(others, p_values, strict=True):
            ours, theirs = values[metric.name][[control.name, run.name]]
            finding = (
                f"{control.name} is really {'better' if ours < theirs else 'worse'} than {run.name}"
            )
            if p_value >= control.alpha:
                finding = f"These data do not show that {control.name} and {run.name} differ"
            section.findings.append(
                f"{finding}: {metric.label} {write(ours)} against {write(theirs)} (p = "
                f"{format_p(p_value)})."
            )
        notes.append(
            f"The test swaps two models' predictions for each whole {_kind(control)} at "
            "random, with "
            f"Holm's correction for {count(len(others), 'rival')}."
        )
    section.tables = [
        plain_table("models", "On the same series", values, layout, notes, control.name)
    ]
    return section


def _groups(run: Evidence) -> Section:
    metric, kind = RMSE if run.record.is_regression else ERROR, _kind(run)
    values = pd.Series(run.losses).groupby(run.found.keys[GROUP]).agg(["size", "mean"])
    values["mean"] **= 0.5 if run.record.is_regression else 1
    values = values.set_axis(["n", metric.name], axis=1).rename_axis(kind)
    values = values.sort_values(metric.name, ascending=False, kind="stable")
    label = capitalised(metric.label)
    layout: Layout = {"n": ("Series", str), metric.name: (label, figure(metric))}
    picture = figures.groups_picture(values[metric.name], run.record.test_error, label, kind)
    table = plain_table("errors_by_group", f"{label} by {kind}", values, layout)
    return Section("groups", f"By {kind}", tables=[table], pictures=[picture])
