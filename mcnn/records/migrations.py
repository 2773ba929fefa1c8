"""Bring the `result.json` of an earlier format up to today's, in memory."""

from typing import Any

from mcnn.data.archive.catalogue import find_entry
from mcnn.data.archive.copies import known_fingerprint

_TRAINING_1 = {
    "z_normalise": True,
    "max_steps": None,
    "momentum": 0.9,
    "weight_decay": 0.001,
    "early_stopping": False,
    "validation_fraction": 0.2,
    "patience": 4,
}
_SEARCHED_1 = _TRAINING_1 | {
    "batch_size": None,
    "slice_ratio": 0.9,
    "learning_rate": 0.1,
    "filter_ratio": None,
    "pool_factor": None,
    "n_filters": 256,
    "downsampling_rates": [2, 3, 4],
    "window_ratios": [0.1, 0.2, 0.4],
    "batch_norm": True,
    "label_smoothing": 0.1,
    "n_folds": 3,
}
_SHAPELETS_1 = _TRAINING_1 | {
    "batch_size": 32,
    "slice_ratio": 1.0,
    "learning_rate": 0.05,
    "label_smoothing": 0.0,
    "n_shapelets": 64,
    "shapelet_ratios": [0.1, 0.2, 0.3],
}
_PLUS_1 = {"z_normalise": True, "n_networks": 3, "network_weight": 0.4, "max_steps": None}
# Format 1 did not say which settings were the model's own. These were, while it was written.
_DEFAULTS_1: dict[str, dict[str, Any]] = {
    "mcnn": {"target": "mcnn.MCNNClassifierCV", "params": _SEARCHED_1},
    "cnn": {"target": "mcnn.CNNClassifierCV", "params": _SEARCHED_1},
    "lts": {"target": "mcnn.LTSClassifier", "params": _SHAPELETS_1},
    "mcnn_plus": {"target": "mcnn.MCNNPlusClassifier", "params": _PLUS_1},
    **{name: {"params": {"normalize": True}} for name in ("ed", "dtw", "dtwcv")},
}


def migrate(result: dict[str, Any]) -> dict[str, Any]:
    if result["format_version"] == 1:
        added = {"changes": _changes(result), "archive_copy": _archive_copy(result)}
        result = result | added | {"format_version": 2}
    if result["format_version"] == 2:
        # `metrics_of` works out the metrics when they are needed, since that reads another file.
        result = result | {"task": "classification", "cv": None, "format_version": 3}
    return result


def _changes(result: dict[str, Any]) -> dict[str, Any] | None:
    settings, defaults = result["settings"], _DEFAULTS_1.get(result["model"], {})
    usual = {"search": "halving", "target": defaults.get("target"), **defaults.get("params", {})}
    given = {key: settings[key] for key in ("search", "target") if settings.get(key) and usual[key]}
    given |= settings.get("params", {})
    changes = {key: given[key] for key in sorted(given) if given[key] != usual.get(key, given[key])}
    return changes or ({} if defaults else None)


def _archive_copy(result: dict[str, Any]) -> bool | None:
    entry = find_entry(result["dataset"])
    if not entry or (entry.name, entry.n_test) != (result["dataset"], result["n_test"]):
        return False
    # Another fingerprint may be a resample, a copy with fewer digits, or changed data.
    return known_fingerprint(entry.name) == result["data_fingerprint"] or None
