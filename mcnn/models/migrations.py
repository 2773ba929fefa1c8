"""Bring a saved model of an earlier format up to today's.

What an earlier release did is carried as data, so that its models predict as they did.
"""

from typing import Any

import torch

FORMAT_VERSION = 3

_POOLINGS_2 = ("position", "crossings", "contests", "words", "shapelets", "normalised shapelets")


def migrate(saved: dict[str, Any], tensors: dict[str, torch.Tensor], version: int) -> None:
    """Changes both in place."""
    if version == 1:
        learned = saved["learned"]
        learned |= {"channels_last_": False, "column_names_": None}
        if saved["params"]["z_normalise"]:
            learned["scaling_"] = None
        if saved["estimator"] == "MCNNPlusClassifier":
            # Every series was resized, however long.
            learned |= {"window_": None, "network_reading_": "resized"}
        else:
            # Probabilities were shares of the vote, and a regressor's outputs were not shrunk.
            learned["sharpness_"] = None if "classes_" in learned else 1.0
    if version <= 2 and saved["estimator"].startswith("MCNNPlus"):
        views = saved["learned"]["head_weights_"]
        saved["layout"]["parts"] = [[view, "Bank"] for view in views]
        for index, view in enumerate(views):
            tensors |= {f"part{index}.{name}": t for name, t in _bank_2(tensors, view).items()}


def _bank_2(tensors: dict[str, torch.Tensor], view: str) -> dict[str, torch.Tensor]:
    """Each scale read one signal at every position, and each pooling had its own arrays."""
    steps = [tensors[f"{view}.{name}"] for name in ("dilations", "smoothing", "padding")]
    centre, coefficients = (
        torch.cat([tensors[f"{view}.{pooling}.{name}"] for pooling in _POOLINGS_2], dim=1)
        for name in ("centre", "coefficients")
    )
    return {
        "geometry": torch.stack([*steps, torch.ones_like(steps[0])], dim=1),
        "mixes": tensors[f"{view}.mixes"][:, None],
        **{n: tensors[f"{view}.{n}"] for n in ("taps", "thresholds", "shapelets", "radii")},
        "centre": centre,
        "coefficients": coefficients.flatten(0, 1).T.contiguous(),
    }
