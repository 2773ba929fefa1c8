"""Pooling run records into the report's columns: one for each model and its settings."""

import json
from collections import ChainMap, defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from mcnn.data.archive.catalogue import find_entry
from mcnn.records.format import Record
from mcnn.records.metrics import ERROR, Metric, value_of
from mcnn.records.values import describe_changes, list_changes
from mcnn.report.names import plain_name, published_names

MCNN, CNN, MCNN_PLUS, PAPER_MCNN = "MCNN", "CNN", "MCNN+", "MCNN (paper)"
# In the order of the columns. The headline models come first, to be seen without scrolling.
_OUR_NAMES = {"mcnn": MCNN, "cnn": CNN, "mcnn_plus": MCNN_PLUS, "mcnn_strict": "Strict MCNN"}
PAPER_MODELS = ("mcnn", "cnn", "mcnn_strict")
_LONGEST_LABEL = 60
_EDITIONS = ("recipe_version", "source")


@dataclass(frozen=True, eq=False)
class Column:
    """The runs of one model under one set of settings.

    `runs` has a row per dataset, resample and seed. Only a model's own defaults have the plain
    name, and `changes` says how other settings differ. One column of each model is its `main` one.
    `rerun_of` names the published method that the model repeats, if any.
    """

    name: str
    model: str
    settings: dict[str, Any]
    runs: pd.DataFrame
    main: bool
    changes: str
    rerun_of: str | None
    mixed_versions: str  # the libraries whose versions differ among its runs
    metric: Metric  # what the runs' "error" holds
    records: list[Record]

    @cached_property
    def default_split(self) -> pd.DataFrame:
        """A row per dataset, over the seeds that were run on resample 0."""
        return summarise(self.runs[self.runs["resample"] == 0])

    def covers(self, datasets: list[str]) -> bool:
        return set(datasets) <= set(self.default_split.index)


def strict_names(columns: list[Column]) -> list[str]:
    return [column.name for column in columns if column.main and column.model == "mcnn_strict"]


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """A row per dataset: the mean and standard deviation of its runs' errors, and the mean time."""
    return runs.groupby("dataset").agg(
        error=("error", "mean"), spread=("error", "std"), seconds=("seconds", "mean")
    )


def pool_records(records: list[Record], metric: Metric = ERROR) -> list[Column]:
    """The columns that `records` fill: the main ones first, and of those our models first."""
    values = {record.path: value_of(record, metric) for record in records}
    records = [record for record in records if values[record.path] is not None]
    labels = _dataset_labels(records)
    by_model: dict[str, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        by_model[record.model][json.dumps(record.settings, sort_keys=True)].append(record)

    columns: list[Column] = []
    for model in [*(m for m in _OUR_NAMES if m in by_model), *sorted(by_model.keys() - _OUR_NAMES)]:
        rerun_of = None if model in _OUR_NAMES else published_names().get(plain_name(model))
        model_name = f"{rerun_of} (here)" if rerun_of else _OUR_NAMES.get(model, model)
        variants = [
            (pooled, _run_table(pooled, labels, values)) for pooled in by_model[model].values()
        ]
        variants.sort(key=lambda variant: _precedence(*variant), reverse=True)
        firsts = [pooled[0] for pooled, _ in variants]
        for position, (pooled, runs) in enumerate(variants):
            changes = list_changes(_distinction(pooled[0], firsts))
            name = f"{model_name} [{_shortened(changes)}]" if changes else model_name
            while name == PAPER_MCNN or name in [column.name for column in columns]:
                name += "'"
            settings, mixed = pooled[0].settings, _mixed_versions(pooled)
            columns.append(
                Column(
                    name,
                    model,
                    settings,
                    runs,
                    not position,
                    changes,
                    rerun_of,
                    mixed,
                    metric,
                    pooled,
                )
            )
    return sorted(columns, key=lambda column: not column.main)


def _precedence(records: list[Record], runs: pd.DataFrame) -> tuple[Any, ...]:
    """The main settings are the model's defaults, at their newest; else the most widely run."""
    first, finished = records[0], max(record.content.get("finished", "") for record in records)
    recipe = first.settings.get("recipe_version") or 0
    n_datasets = 0 if first.changes == {} else runs["dataset"].nunique()
    known = not first.changes, first.changes is not None
    return *known, n_datasets, recipe, finished, json.dumps(first.settings, sort_keys=True)


def _distinction(record: Record, variants: list[Record]) -> dict[str, Any]:
    """What a column's name must show. `variants` has a record of each, the main one first."""
    if record.changes is None:
        # Its model's defaults are unknown, so it shows whatever sets it apart.
        others = variants[:1] if variants[0].changes == {} else variants
        apart = (describe_changes(record.settings, other.settings) for other in others)
        return dict(sorted(ChainMap(*apart).items()))
    # Runs with the same changes still differ if the model's code, recipe or defaults have.
    newest = next(other for other in variants if other.changes == record.changes)
    older = describe_changes(record.settings, newest.settings)
    from_main = describe_changes(record.settings, variants[0].settings)
    return record.changes | (
        {key: from_main[key] for key in _EDITIONS if key in from_main} or older
    )


def _shortened(changes: str) -> str:
    return changes if len(changes) <= _LONGEST_LABEL else f"{changes[:_LONGEST_LABEL]}..."


def _mixed_versions(records: list[Record]) -> str:
    found = defaultdict(set)
    for record in records:
        for library, version in record.content.get("versions", {}).items():
            found[library].add(str(version))
    mixed = sorted(library for library in found if len(found[library]) > 1)
    return "; ".join(f"{library} {' and '.join(sorted(found[library]))}" for library in mixed)


def _run_table(
    records: list[Record], labels: dict[tuple[str, str], str], values: dict[Path, float | None]
) -> pd.DataFrame:
    runs = pd.DataFrame(
        {
            "dataset": labels[record.dataset, record.data_fingerprint],
            "resample": record.resample,
            "seed": record.seed,
            "error": values[record.path],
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

    Only copies of an archive dataset do, which may differ in the fifth digit.
    """
    verdicts: dict[tuple[str, str], bool | None] = {}
    for record in sorted(records, key=lambda record: record.archive_copy is not None):
        verdicts[record.dataset, record.data_fingerprint] = record.archive_copy
    found = defaultdict(set)
    for record in records:
        found[record.dataset, record.resample].add((record.dataset, record.data_fingerprint))
    # Data that may be the archive's is taken for it only where nothing else has that claim.
    clashing = set()
    for keys in found.values():
        for verdict, rivals in ((False, (False,)), (None, (None, True))):
            if sum(verdicts[key] in rivals for key in keys) > 1:
                clashing |= {(name, verdict) for name, _ in keys}
    labels = {}
    for (name, fingerprint), verdict in verdicts.items():
        labels[name, fingerprint] = name
        if (name, verdict) in clashing:
            labels[name, fingerprint] += f" (data {fingerprint[:8]})"
        elif verdict is False and (entry := find_entry(name)) and entry.name == name:
            labels[name, fingerprint] += " (own data)"
    return labels
