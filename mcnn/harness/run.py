"""One run: fit, score on the test split or out of fold, and write the record."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock

from mcnn.data.splits.trials import Trial
from mcnn.files import remove_partial_files
from mcnn.harness import models
from mcnn.harness.config import RunConfig
from mcnn.harness.loading import DatasetFacts
from mcnn.harness.provenance import current_commit, describe_environment, installed_versions
from mcnn.harness.scoring import fit_and_predict
from mcnn.harness.search_cache import SearchCache
from mcnn.harness.settings import changed_settings, describe_settings
from mcnn.records.format import MISTAKES, PREDICTIONS, SEARCH_CACHE, Record, checksum, folder_name
from mcnn.records.metrics import ERROR, RMSE, compute_metrics
from mcnn.records.mistakes import worst_mistakes
from mcnn.records.predictions import parse_predictions
from mcnn.records.reading import finished_record
from mcnn.records.values import plain
from mcnn.records.writing import write_record

ID_LENGTH = 12


class Run:
    """A run's identity and folder, known before any training.

    A sweep's plan passes a run that is `alike` but for its data and seed, whose model then stands
    in. Such a run can be looked for, but not trained.
    """

    def __init__(self, config: RunConfig, facts: DatasetFacts, alike: "Run | None" = None) -> None:
        self.config = config = models.for_task(config, facts.is_regression)
        self.facts = facts
        self.estimator: Any = alike.estimator if alike else models.build_estimator(config)
        self.settings: dict[str, Any] = (
            alike.settings if alike else describe_settings(self.estimator, config.model["_target_"])
        )
        self.identity = {
            "dataset": facts.name,
            "model": config.model_name,
            "seed": config.seed,
            "resample": config.resample,
            "settings": self.settings,
            "data_fingerprint": facts.fingerprint,
            **({"schema": facts.schema} if facts.schema else {}),
        }
        self.id = checksum(json.dumps(self.identity, sort_keys=True).encode())[:ID_LENGTH]
        self.folder = Path(config.out) / folder_name(self.identity | {"id": self.id})

    def check_task(self) -> None:
        models.check_task(self.estimator, self.config, self.facts.name, self.facts.is_regression)

    def reusable_record(self) -> Record | None:
        """A damaged record is made again. One of a newer format raises, even under `rerun`."""
        record = finished_record(self.folder, hasattr(self.estimator, "save"))
        return None if self.config.rerun else record

    def complete(self, trial: Trial, device: str, wait: bool = True) -> bool:
        """See that the record exists. Returns whether it was made now.

        If another process is making it, waits, or raises `filelock.Timeout` if told not to.
        """
        self.check_task()
        device = models.place_on_device(self.estimator, device)
        if self.reusable_record():
            return False
        self.folder.mkdir(parents=True, exist_ok=True)
        # The kernel releases this lock when its holder dies, however it dies.
        with FileLock(self.folder / ".lock", timeout=-1 if wait else 0):
            if self.reusable_record():
                return False
            remove_partial_files(self.folder)
            self._train_and_score(trial, device)
        return True

    def _train_and_score(self, trial: Trial, device: str) -> None:
        commit = current_commit()  # of the code that is loaded, which training may outlast
        if self.config.rerun:
            (self.folder / SEARCH_CACHE).unlink(missing_ok=True)
        cache = SearchCache(self.folder / SEARCH_CACHE, installed_versions())
        predictions, predict_seconds = fit_and_predict(
            self.estimator, trial, cache, self.config.verbose
        )
        fit_seconds = cache.seconds - predict_seconds
        if hasattr(self.estimator, "export_weights"):
            self.estimator.file_schema_ = trial.schema.to_json()  # to read new files alike

        # From the text, so that anyone who reads the file gets the same figures.
        is_regression = self.facts.is_regression
        found = parse_predictions(predictions, is_regression)
        folds = trial.folds
        result = {
            "id": self.id,
            **self.identity,
            "changes": changed_settings(self.config, self.settings),
            "data_read": self.facts.description,
            "archive_copy": self.facts.archive_copy,
            "task": "regression" if is_regression else "classification",
            "cv": None if folds is None else int(folds.max()) + 1,
            "split_by": trial.split_by,
            # A class that training never saw cannot be predicted, so its series count as errors.
            "test_error": plain((RMSE if is_regression else ERROR).compute(found)),
            "metrics": compute_metrics(found),
            "n_train": len(trial.data.y_train),
            "n_test": len(trial.data.y_test),
            "classes": None if is_regression else plain(self.estimator.classes_),
            "best_params": plain(getattr(self.estimator, "best_params_", {})),
            "fit_seconds": round(fit_seconds, 6),
            "predict_seconds": round(predict_seconds, 6),
            "config": self._resolved_config(),
            **describe_environment(self.estimator, device),
            "commit": commit,
            "finished": datetime.now(UTC).isoformat(timespec="milliseconds"),
        }
        files = {
            PREDICTIONS: predictions.encode(),
            MISTAKES: worst_mistakes(found, trial.data.X_test),
        }
        write_record(self.folder, result, self.estimator, files)
        cache.path.unlink(missing_ok=True)

    def _resolved_config(self) -> dict[str, Any]:
        config = self.config
        params = plain(self.estimator.get_params(deep=False))
        return {
            "dataset": config.dataset,
            "model": {"_target_": config.model["_target_"], **params},
            "search": config.search,
            "seed": config.seed,
            "resample": config.resample,
            "cv": config.cv,
            "device": config.device,
            "out": config.out,
            "data": vars(config.data),
            "config_dir": config.config_dir,
        }
