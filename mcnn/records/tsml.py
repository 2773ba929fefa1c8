"""Results that tsml-eval wrote, read as records."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from mcnn.data.archive.catalogue import find_entry
from mcnn.errors import UserError
from mcnn.records.format import Record
from mcnn.records.metrics import ERROR, RMSE
from mcnn.records.predictions import read_predictions

_UNITS = {"NANOSECONDS": 1e-9, "MICROSECONDS": 1e-6, "MILLISECONDS": 1e-3, "SECONDS": 1.0}


def read_tsml(folder: Path, beside: list[Record]) -> list[Record]:
    """Every `<method>/Predictions/<dataset>/testResample<N>.csv` under `folder`.

    Such files do not identify their data. They are taken to be of the archive's dataset, or of
    the one in the records `beside` them, that has their name and size.
    """
    ours, data = {record.model for record in beside}, defaultdict(set)
    for record in beside:
        data[record.dataset, record.resample, record.n_test].add(
            (record.data_fingerprint, record.archive_copy)
        )
    records = []
    for path in sorted(folder.resolve().rglob("testResample*.csv")):
        number = re.fullmatch(r"testResample(\d+)", path.stem)
        if number and path.parents[1].name == "Predictions":
            record = _read(path, int(number[1]))
            if len(same := data[record.dataset, record.resample, record.n_test]) == 1:
                [(fingerprint, is_copy)] = same
                record = replace(record, data_fingerprint=fingerprint, archive_copy=is_copy)
            records.append(
                replace(record, model=f"{record.model} (tsml)") if record.model in ours else record
            )
    return records


def _read(path: Path, resample: int) -> Record:
    try:
        title, _, figures, *rows = path.read_text(encoding="utf-8-sig").strip().splitlines()
        score, *times = map(float, figures.split(",")[:3])
        unit = _UNITS.get("".join(title.split(",")[4:5]).strip().upper(), 0)
        fit_seconds, predict_seconds = (max(0, time * unit) for time in times)
        # A classifier's third line has nine cells, and its rows probabilities.
        is_regression = len(rows[0].rstrip(", ").split(",")) == 2 and figures.count(",") < 8
    except (OSError, ValueError, IndexError) as error:
        raise UserError(f"{path} is not in tsml's result format ({error})") from None
    entry = find_entry(re.sub(r"_(nmv|eq)$", "", path.parent.name))
    record = Record(
        path=path,
        content={"task": "regression" if is_regression else "classification"},
        dataset=entry.name if entry else path.parent.name,
        model=path.parents[2].name,
        seed=0,
        resample=resample,
        test_error=abs(score) ** 0.5 if is_regression else 1 - score,
        n_test=len(rows),
        fit_seconds=fit_seconds,
        predict_seconds=predict_seconds,
        settings={},
        data_fingerprint="tsml",
        changes={},
        archive_copy=bool(entry and entry.n_test in (None, len(rows))),
    )
    if score >= 0 and (is_regression or score <= 1):
        return record
    # The writer left the score unknown.
    measured = (RMSE if is_regression else ERROR).compute(read_predictions(record))
    return replace(record, test_error=float(measured or 0))
