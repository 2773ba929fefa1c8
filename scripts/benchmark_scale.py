"""Large inputs: a long file of recordings, and a sweep of ten thousand finished runs."""

import json
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

import mcnn
from mcnn.data.archive.catalogue import GROUPS, resolve_entry
from mcnn.explain.why import explain_label
from mcnn.harness.config import read_request
from mcnn.harness.run import Run
from mcnn.harness.sweep.facts import KnownFacts
from mcnn.harness.tracking.runs import record_key
from mcnn.records.format import PREDICTIONS, RESULT, checksum
from mcnn.records.predictions import predictions_csv
from mcnn.records.reading import read_records
from scripts.measuring import Row, print_table, random_walks, run_python, seconds


def recordings(options: Namespace) -> None:
    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sensors.csv")
        for n_rows, is_shuffled in (500_000, False), (5_000_000, False), (5_000_000, True):
            write_recordings(path, n_rows, is_shuffled)
            label = f"{n_rows:,} rows, 6 channels" + ", shuffled" * is_shuffled
            rows.append(
                {"read_series": label}
                | run_python("-c", f"import mcnn; mcnn.read_series({str(path)!r})")
            )
        X, y = random_walks(10_000, 1000)
        np.savetxt(path, np.column_stack([y, X]), fmt="%.7g", delimiter=",")
        program = f"import mcnn; mcnn.read_series({str(path)!r})"
        rows.append({"read_series": "10,000 × 1,000, wide"} | run_python("-c", program))
        write_folder(files := Path(folder, "files"), 5000)
        program = f"import mcnn; mcnn.read_series({str(files)!r}, path_pattern='{{label}}/*')"
        rows.append({"read_series": "5,000 files of 100 rows"} | run_python("-c", program))
        write_recordings(path, 20_000, is_shuffled=False)
        inspect = run_python("-m", "mcnn", "inspect", str(path))
        rows.append({"read_series": "mcnn inspect, 20,000 rows"} | inspect)
        print_table("Reading, in a fresh process", rows)

        rows = []
        for shape in (1, 150), (6, 500), (1, 2000):
            X, y = random_walks(20, *shape)
            rows.append({"channels × length": " × ".join(map(str, shape))})
            for name, model in (
                ("MCNN+", mcnn.MCNNPlusClassifier()),
                ("MCNN", mcnn.MCNNClassifier(max_steps=2)),
            ):
                model.fit(X, y).predict(X[:1])
                rows[-1][f"{name} s"] = seconds(
                    partial(explain_label, model, X[0], Path(folder, "why"))
                )
        print_table("Explaining one series, with its picture", rows)


def write_recordings(path: Path, n_rows: int, is_shuffled: bool) -> None:
    rng = np.random.default_rng(0)
    ids, times = np.divmod(rng.permutation(n_rows) if is_shuffled else np.arange(n_rows), 500)
    channels = {
        name: rng.standard_normal(n_rows).round(5) for name in ("ax", "ay", "az", "gx", "gy", "gz")
    }
    labels, subjects = (
        np.array(["walk", "run", "sit"])[ids % 3],
        np.char.add("p", (ids % 50).astype(str)),
    )
    csv.write_csv(
        pa.table({"id": ids, "time": 20 * times, **channels, "label": labels, "subject": subjects}),
        path,
    )


def write_folder(folder: Path, n_files: int) -> None:
    rng = np.random.default_rng(0)
    for number in range(n_files):
        path = folder / ("walk", "run", "sit")[number % 3] / f"{number}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        rows = np.column_stack([np.arange(100) / 50, rng.standard_normal((100, 3))])
        np.savetxt(path, rows, fmt="%.5g", delimiter=",", header="time,ax,ay,az", comments="")


def sweep(options: Namespace) -> None:
    """The datasets are stand-ins and the records made up, with predictions of the real sizes."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        settings = ["dataset=ucr112", "resample=range(30)", "model=mcnn,cnn,mcnn_plus"]
        settings += [f"out={folder / 'runs'}", f"data.dir={folder / 'data'}"]
        _make_up_sweep(folder, settings)
        commands: dict[str, list[Any]] = {
            "resume": ["run", *settings],
            "report": ["report", folder / "runs", "--out", folder / "report"],
        }
        rows = [{"command": label} | run_python("-m", "mcnn", *a) for label, a in commands.items()]
    print_table("112 datasets × 30 resamples × 3 models, all finished", rows)


def _make_up_sweep(folder: Path, settings: list[str]) -> None:
    rng, out, tables = np.random.default_rng(0), folder / "runs", {}
    for dataset in GROUPS["ucr112"]():
        (folder / "data" / dataset).mkdir(parents=True)
        for split in ("TRAIN", "TEST"):
            X, y = random_walks(10, 12, n_classes=2)
            np.savetxt(folder / "data" / dataset / f"{dataset}_{split}.tsv", np.c_[y, X])
        entry = resolve_entry(dataset)
        chances = rng.dirichlet(np.ones(entry.n_classes or 2), entry.n_test or 1)
        labels = dict.fromkeys(["true", "predicted"], chances.argmax(axis=1))
        text = predictions_csv(labels, np.arange(chances.shape[1]), chances).encode()
        (folder / f"{dataset}.csv").write_bytes(text)
        tables[dataset] = {"predictions_checksum": checksum(text), "n_test": entry.n_test}

    run_python(
        "-m",
        "mcnn",
        "run",
        "dataset=Coffee",
        "model=mcnn_plus",
        f"out={folder / 'real'}",
        f"tracking.store={out / 'mlflow'}",
    )
    [real], known = read_records(folder / "real"), KnownFacts(out)
    alike: dict[str, Run] = {}
    with read_request(settings) as request:
        for config in map(request.config, request.jobs):
            facts = known.of(config)
            assert not isinstance(facts, str), facts
            run = Run(config, facts, alike.get(config.model_name))
            alike.setdefault(config.model_name, run)
            made_up = {"id": run.id, "test_error": rng.uniform(0, 0.3), "archive_copy": True}
            made_up["files"] = {}  # A record that has lost its model would be run again.
            run.folder.mkdir(parents=True)
            (run.folder / RESULT).write_text(
                json.dumps(real.content | run.identity | tables[facts.name] | made_up, indent=1)
            )
            (run.folder / PREDICTIONS).hardlink_to(folder / f"{facts.name}.csv")
    known.save()
    [logged] = (out / "mlflow").glob(".logged-*")
    logged.write_text("\n".join(map(record_key, read_records(out))))
