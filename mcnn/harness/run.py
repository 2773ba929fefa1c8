"""One run: fit on the training split, score on the test split, write the record."""

import hashlib
import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from filelock import FileLock

from mcnn.data.datasets import Dataset, dataset_name, fingerprint, load_dataset
from mcnn.errors import UserError
from mcnn.harness import models, record
from mcnn.harness.config import RunConfig
from mcnn.harness.files import remove_partial_files
from mcnn.harness.provenance import current_commit, describe_environment
from mcnn.harness.search_cache import SearchCache
from mcnn.report.records import FORMAT_VERSION, RECORD_NAME, read_record

ID_LENGTH = 12


@dataclass(frozen=True)
class DatasetFacts:
    """What a run's identity and cost need to know of its data."""

    name: str
    fingerprint: str
    n_train: int
    n_values: int  # of one series


def load_data(config: RunConfig) -> tuple[Dataset, DatasetFacts]:
    dataset = load_dataset(
        config.dataset,
        data_dir=config.data.dir,
        offline=config.data.offline,
        resample=config.resample,
    )
    name = dataset_name(config.dataset)
    facts = DatasetFacts(name, fingerprint(dataset), len(dataset.X_train), dataset.X_train[0].size)
    return dataset, facts


class Run:
    """A run's identity and folder, known before any training."""

    def __init__(self, config: RunConfig, estimator: Any, facts: DatasetFacts) -> None:
        self.config = config
        self.estimator = estimator
        self.identity = {
            "dataset": facts.name,
            "model": config.model_name,
            "seed": config.seed,
            "resample": config.resample,
            "settings": models.describe_settings(estimator, config.model["_target_"]),
            "data_fingerprint": facts.fingerprint,
        }
        digest = hashlib.sha256(json.dumps(self.identity, sort_keys=True).encode())
        self.id = digest.hexdigest()[:ID_LENGTH]
        self.folder = Path(config.out) / folder_name(self.identity | {"id": self.id})

    def is_finished(self) -> bool:
        """Whether a record can be reused. A damaged one is made again."""
        if self.config.rerun:
            return False
        try:
            read_record(self.folder / RECORD_NAME)
        except UserError:
            return False
        return True

    def complete(self, dataset: Dataset, device: str, wait: bool = True) -> bool:
        """See that the record exists. Returns whether it was made now.

        If another process is making it, waits, or raises `filelock.Timeout` if told not to.
        """
        device = models.place_on_device(self.estimator, device)
        if self.is_finished():
            return False
        self.folder.mkdir(parents=True, exist_ok=True)
        # The kernel releases this lock when its holder dies, however it dies.
        with FileLock(self.folder / ".lock", timeout=-1 if wait else 0):
            if self.is_finished():
                return False
            remove_partial_files(self.folder)
            self._train_and_score(dataset, device)
        return True

    def _train_and_score(self, dataset: Dataset, device: str) -> None:
        commit = current_commit()  # of the code that is loaded, which training may outlast
        cache = SearchCache(self.folder / record.SEARCH_CACHE)
        models.fit(self.estimator, dataset.X_train, dataset.y_train, cache)
        fit_seconds = cache.seconds

        start = perf_counter()
        predicted, probabilities = models.predict(self.estimator, dataset.X_test)
        predict_seconds = perf_counter() - start

        result = {
            "format_version": FORMAT_VERSION,
            "id": self.id,
            **self.identity,
            # A class that training never saw cannot be predicted, so its series count as errors.
            "test_error": float(np.mean(predicted != dataset.y_test)),
            "n_train": len(dataset.y_train),
            "n_test": len(dataset.y_test),
            "classes": models.plain(self.estimator.classes_),
            "best_params": models.plain(getattr(self.estimator, "best_params_", {})),
            "fit_seconds": round(fit_seconds, 6),
            "predict_seconds": round(predict_seconds, 6),
            "config": self._resolved_config(),
            **describe_environment(device),
            "commit": commit,
            "finished": datetime.now(UTC).isoformat(timespec="milliseconds"),
        }
        record.write_record(
            self.folder, result, self.estimator, dataset.y_test, predicted, probabilities
        )
        cache.path.unlink(missing_ok=True)

    def _resolved_config(self) -> dict[str, Any]:
        config = self.config
        params = models.plain(self.estimator.get_params(deep=False))
        return {
            "dataset": config.dataset,
            "model": {"_target_": config.model["_target_"], **params},
            "search": config.search,
            "seed": config.seed,
            "resample": config.resample,
            "device": config.device,
            "out": config.out,
            "data": vars(config.data),
        }


def folder_name(result: dict[str, Any]) -> Path:
    """Where a record belongs, relative to `out`."""
    parts = (
        result["model"],
        result["dataset"],
        "seed{seed}-resample{resample}-{id}".format(**result),
    )
    return Path(*(re.sub(r"^\.|[^\w.+-]", "_", part) for part in parts))
