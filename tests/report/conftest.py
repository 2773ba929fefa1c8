import json
from itertools import count

import pytest

from mcnn.data.archive.catalogue import find_entry


@pytest.fixture
def runs(tmp_path):
    return tmp_path / "runs"


@pytest.fixture
def add_run(runs):
    """Write one run record, as the harness would, and return its path."""
    numbers = count()

    def add(dataset, model, error, *, folder=runs, **fields):
        entry = find_entry(dataset)
        record = {
            "format_version": 1,
            "dataset": dataset,
            "model": model,
            "seed": 0,
            "resample": 0,
            "test_error": error,
            "n_test": (entry and entry.n_test) or 50,
            "fit_seconds": 9.0,
            "predict_seconds": 1.0,
            "settings": {"search": "halving", "params": {}},
            "data_fingerprint": "0123456789abcdef",
            "device": "cpu",
        }
        path = folder / f"run{next(numbers)}" / "result.json"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(record | fields))
        return path

    return add
