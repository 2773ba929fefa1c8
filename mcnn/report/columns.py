"""Pooling run records into the report's columns: one for each model and its settings."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from mcnn.baselines.published import modern_errors, paper_errors
from mcnn.data.catalogue import all_datasets, paper_datasets, resolve_entry
from mcnn.report.records import Record

MCNN, CNN, MCNN_PLUS, PAPER_MCNN = "MCNN", "CNN", "MCNN+", "MCNN (paper)"
_OUR_NAMES = {"mcnn": MCNN, "cnn": CNN, "mcnn_plus": MCNN_PLUS}
_LONGEST_VARIANT_LABEL = 40


@dataclass(frozen=True, eq=False)
class Column:
    """The runs of one model under one set of settings.

    `runs` has a row per dataset, resample and seed. Of a model's columns only the `main` one has
    the plain name; `changes` says how another's settings differ from it. `rerun_of` names the
    published method that the model repeats, if any.
    """

    name: str
    model: str
    settings: dict[str, Any]
    runs: pd.DataFrame
    main: bool
    changes: str
    rerun_of: str | None

    @cached_property
    def default_split(self) -> pd.DataFrame:
        """A row per dataset, over the seeds that were run on resample 0."""
        return summarise(self.runs[self.runs["resample"] == 0])

    def covers(self, datasets: list[str]) -> bool:
        return set(datasets) <= set(self.default_split.index)


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """A row per dataset: the mean and standard deviation of its runs' errors, and the mean time."""
    return runs.groupby("dataset").agg(
        error=("error", "mean"), spread=("error", "std"), seconds=("seconds", "mean")
    )


def pool_records(records: list[Record]) -> list[Column]:
    """The columns that `records` fill: the main ones first, and of those our models first."""
    labels = _dataset_labels(records)
    by_model: dict[str, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        by_model[record.model][json.dumps(record.settings, sort_keys=True)].append(record)

    published = {_plain(name): name for name in [*paper_errors(), *modern_errors()]}
    published["saxvsm"] = "SV"
    columns: list[Column] = []
    for model in [*(m for m in _OUR_NAMES if m in by_model), *sorted(by_model.keys() - _OUR_NAMES)]:
        rerun_of = None if model in _OUR_NAMES else published.get(_plain(model))
        model_name = f"{rerun_of} (here)" if rerun_of else _OUR_NAMES.get(model, model)
        variants = [
            (json.loads(settings), _run_table(pooled, labels))
            for settings, pooled in sorted(by_model[model].items())
        ]
        variants.sort(key=lambda variant: _weight(*variant), reverse=True)
        for position, (settings, runs) in enumerate(variants):
            changes = _describe_changes(settings, variants[0][0])
            name = model_name
            if position:
                fits = 0 < len(changes) <= _LONGEST_VARIANT_LABEL
                name += f" [{changes if fits else f'variant {position}'}]"
            while name == PAPER_MCNN or name in [column.name for column in columns]:
                name += "'"
            columns.append(Column(name, model, settings, runs, not position, changes, rerun_of))
    return sorted(columns, key=lambda column: not column.main)


def _plain(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.casefold())


def _weight(settings: dict[str, Any], runs: pd.DataFrame) -> tuple[int, int, int, float]:
    """What makes settings a model's main ones: more datasets, a newer recipe, longer training."""
    comparable = set(paper_datasets()).intersection(runs["dataset"][runs["resample"] == 0])
    recipe = settings.get("recipe_version") or 0
    return len(comparable), recipe, runs["dataset"].nunique(), summarise(runs)["seconds"].sum()


def _run_table(records: list[Record], labels: dict[tuple[str, str], str]) -> pd.DataFrame:
    runs = pd.DataFrame(
        {
            "dataset": labels[record.dataset, record.data_fingerprint],
            "resample": record.resample,
            "seed": record.seed,
            "error": record.test_error,
            "seconds": record.fit_seconds + record.predict_seconds,
            "device": str(record.content.get("device", "unknown")),
        }
        for record in records
    )
    # A copied record, or one seed repeated on another device, is still one seed.
    return runs.groupby(["dataset", "resample", "seed"], as_index=False).agg(
        error=("error", "mean"), seconds=("seconds", "mean"), device=("device", "first")
    )


def _dataset_labels(records: list[Record]) -> dict[tuple[str, str], str]:
    """A row name for each dataset name and fingerprint, so that different data never share one.

    Copies of an archive dataset differ in the fifth digit, so it is known by its name and size.
    """
    archive_sizes = {name: resolve_entry(name).n_test for name in all_datasets()}
    labels = {(record.dataset, record.data_fingerprint): record.dataset for record in records}
    own = [record for record in records if archive_sizes.get(record.dataset) != record.n_test]
    fingerprints = defaultdict(set)
    for record in own:
        fingerprints[record.dataset, record.resample].add(record.data_fingerprint)
    clashing = {name for (name, _), found in fingerprints.items() if len(found) > 1}
    for record in own:
        key = record.dataset, record.data_fingerprint
        if record.dataset in clashing:
            labels[key] = f"{record.dataset} (data {record.data_fingerprint[:8]})"
        elif record.dataset in archive_sizes:
            labels[key] = f"{record.dataset} (own data)"
    return labels


def _describe_changes(settings: dict[str, Any], main_settings: dict[str, Any]) -> str:
    ours, main = _flatten(settings), _flatten(main_settings)
    changed = [key for key in sorted(ours | main) if ours.get(key) != main.get(key)]
    return ", ".join(f"{key.removeprefix('params.')}={ours.get(key)}" for key in changed)


def _flatten(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        nested = isinstance(value, dict)
        flat |= _flatten(value, f"{prefix}{key}.") if nested else {prefix + key: value}
    return flat
