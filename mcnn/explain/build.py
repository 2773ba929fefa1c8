"""From a fitted model and some series to a folder of figures."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mcnn.errors import UserError
from mcnn.explain import survey
from mcnn.explain.figures import FilterStudy, Sample, pooled_picture, responses_picture
from mcnn.report.page import Report, Section, write_page
from mcnn.report.table_formats import Table
from mcnn.report.tables import plain_table
from mcnn.report.wording import count

_SAMPLES_PER_GROUP = 2
_TARGET_RANGES = 4


def explain(
    model: Any, X: np.ndarray, y: np.ndarray | None, out: Path, n_filters: int = 3
) -> Report:
    """Draw the `n_filters` filters that best tell `y`, or else the model's predictions, apart."""
    if not hasattr(model, "filter_responses"):
        raise UserError(
            f"{type(model).__name__} has no single layer of learned filters to draw. "
            "Pass --series N to see why one series got its label."
        )
    found = survey.survey_filters(model, X)
    groups = _name_groups(model, model.predict(X) if y is None else np.asarray(y))
    scores = survey.separation(found.pooled, groups)
    order = survey.most_telling_first(found.pooled, scores)

    section = Section("filters", f"The most telling of {count(len(order), 'filter')}")
    if y is None:
        section.findings.append("The series have no labels, so the model's predictions stand in.")
    if len(np.unique(groups)) == 1:
        section.findings.append("There is one class only, so these are the strongest filters.")
    studies = []
    for index in survey.pick_distinct(found.pooled, order, n_filters):
        study, finding = _study(model, X, groups, found, index, scores[index])
        studies.append(study)
        section.findings.append(finding)
    section.pictures = [responses_picture(studies), pooled_picture(studies, X.shape[-1])]
    section.numbers = {study.filter.name: study.score for study in studies}
    title = f"What this {type(model).__name__} found in {len(X)} series"
    return write_page(out, "mcnn explain", title, [section], [_filter_table(found, scores, order)])


def _name_groups(model: Any, y: np.ndarray) -> np.ndarray:
    """Each case's class or, for a regressor, the range that its target lies in."""
    if hasattr(model, "classes_"):
        return np.array([f"class {label}" for label in y])
    try:
        y = y.astype(float)
    except ValueError as error:
        raise UserError(f"A regressor's targets must be numbers: {error}.") from error
    edges = np.quantile(y, np.linspace(0, 1, _TARGET_RANGES + 1)[1:-1])
    ranges = np.searchsorted(edges, y)
    names = {
        k: f"y = {y[ranges == k].min():.4g} to {y[ranges == k].max():.4g}" for k in set(ranges)
    }
    return np.array([names[k] for k in ranges])


def _study(
    model: Any, X: np.ndarray, groups: np.ndarray, found: survey.Survey, index: int, score: float
) -> tuple[FilterStudy, str]:
    """One filter's evidence, and a sentence that sums it up."""
    item, pooled, positions = (
        found.filters[index],
        found.pooled[:, index],
        found.positions[:, index],
    )
    members = {str(group): np.flatnonzero(groups == group) for group in np.unique(groups)}
    members = dict(sorted(members.items(), key=lambda entry: -np.median(pooled[entry[1]])))
    highest, lowest = next(iter(members)), next(reversed(members))

    samples = []
    for group in dict.fromkeys([highest, lowest]):
        cases = members[group]
        typical_first = cases[np.argsort(np.abs(pooled[cases] - np.median(pooled[cases])))]
        branch = model.filter_responses(X[typical_first[:_SAMPLES_PER_GROUP]])[item.branch]
        pairs = zip(branch.series, branch.responses[:, item.number], strict=True)
        samples += [Sample(group, series, response) for series, response in pairs]

    where = np.quantile(positions[members[highest]], 0.5, method="nearest")
    finding = f"{item.name.capitalize()} responds most to {highest}, around point {where:.0f}"
    if len(members) > 1:
        finding += f"; separation {score:.2f}"
    threshold = None
    if len(members) == 2:
        threshold, n_right = survey.best_threshold(pooled, groups == highest)
        finding += f"; a threshold at {threshold:.3g} gets {n_right} of {len(X)} right"
    return FilterStudy(item, score, pooled, positions, members, samples, threshold), f"{finding}."


def _filter_table(found: survey.Survey, scores: np.ndarray, order: np.ndarray) -> Table:
    values = pd.DataFrame(
        {
            "branch": [item.branch_name for item in found.filters],
            "filter": [item.number for item in found.filters],
            "separation": scores,
            "mean_pooled": found.pooled.mean(axis=0),
            "median_position": np.median(found.positions, axis=0),
        }
    )
    return plain_table("filters", "Every filter", values.iloc[order].set_index("branch"), {})
