"""Run records in the result format that tsml-eval reads."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mcnn.errors import UserError
from mcnn.files import write_text
from mcnn.records.format import Record
from mcnn.records.metrics import chances_of
from mcnn.records.predictions import read_predictions
from mcnn.records.reading import read_records

_UNKNOWN = -1


def export_tsml(runs_folder: str | Path, out_folder: str | Path) -> list[Path]:
    """Write `<model>/Predictions/<dataset>/testResample<N>.csv` for each run; return the paths."""
    records = read_records(Path(runs_folder))
    exports: dict[Path, tuple[Record, str]] = {}
    for record, estimator in zip(records, _estimator_names(records), strict=True):
        dataset = _plain(record.dataset)
        folder = Path(out_folder, estimator, "Predictions", dataset)
        path = folder / f"testResample{record.resample}.csv"
        if path in exports:
            raise UserError(
                f"{exports[path][0].path.parent} and {record.path.parent} would both be exported "
                f"as {path}; export a folder that holds only one of them"
            )
        exports[path] = record, _as_tsml(record, estimator, dataset)
    # Only now that every record has been read, so that a bad one leaves no partial export.
    for path, (_, text) in exports.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_text(path, text)
    return list(exports)


def _estimator_names(records: list[Record]) -> list[str]:
    """The models' names, extended where the format could not otherwise keep runs apart."""
    methods = [(record.model, _settings(record)) for record in records]
    settings_of_model = defaultdict(set)
    seeds_of_file = defaultdict(set)
    for record, method in zip(records, methods, strict=True):
        settings_of_model[record.model].add(method)
        seeds_of_file[method, record.dataset, record.resample].add(record.seed)
    repeated = {method for (method, _, _), seeds in seeds_of_file.items() if len(seeds) > 1}

    names = []
    for record, method in zip(records, methods, strict=True):
        name = _plain(record.model)
        if len(settings_of_model[record.model]) > 1:
            name += "_" + hashlib.sha256(_settings(record).encode()).hexdigest()[:8]
        names.append(f"{name}_seed{record.seed}" if method in repeated else name)
    return names


def _settings(record: Record) -> str:
    return json.dumps(record.settings, sort_keys=True)


def _plain(name: str) -> str:
    """The name as one folder and one cell: the format has no quoting."""
    return re.sub(r"[^\w.+-]|^[.+-]|^$", "_", name)


def _as_tsml(record: Record, estimator: str, dataset: str) -> str:
    found = read_predictions(record)
    times = [
        round(1000 * record.fit_seconds),
        round(1000 * record.predict_seconds),
        _UNKNOWN,
        _UNKNOWN,
    ]
    rows: list[list[object]]
    if record.is_regression:
        figures = [np.square(found.true - found.predicted).mean().item(), *times]
        rows = np.c_[found.true, found.predicted].tolist()
    else:
        # Numbered as tsml-eval does, in order as lower-case text.
        names = {*found.classes, *found.true.tolist(), *found.predicted.tolist()}
        classes = sorted(names, key=lambda label: (label.lower(), label))
        if (chances := chances_of(found, np.array(classes))) is None:
            raise UserError(f"{record.path.parent} cannot be exported: it has no probabilities")
        number = {label: index for index, label in enumerate(classes)}
        figures = [np.mean(found.true == found.predicted).item(), *times, len(classes)]
        cells = zip(
            found.true,
            found.predicted,
            (chances / chances.sum(axis=1, keepdims=True)).tolist(),
            strict=True,
        )
        rows = [[number[true], number[predicted], "", *row] for true, predicted, row in cells]
    lines: list[Sequence[object]] = [
        [dataset, estimator, "TEST", record.resample, "MILLISECONDS", f"mcnn seed {record.seed}"],
        [_settings(record)],
        [*figures, "N/A", _UNKNOWN, _UNKNOWN],
        *rows,
    ]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)
