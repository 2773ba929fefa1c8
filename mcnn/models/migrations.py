"""Bring a saved model of an earlier format up to today's.

What an earlier release did is carried as data, so that its models predict as they did.
"""

from typing import Any

import torch

FORMAT_VERSION = 4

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
    if version <= 3 and "file_schema_" in saved["learned"]:
        saved["learned"]["file_schema_"] = _schema_3(saved["learned"])


def _schema_3(learned: dict[str, Any]) -> dict[str, Any]:
    """A wide table's columns were known by their places."""
    from mcnn.data.files.frame import LAST, column_names

    old = learned["file_schema_"]
    new = {key: old.get(key) for key in ("window", "hop", "step", "packing", "time", "label")}
    new |= {"subject": old.get("group"), "are_targets": "classes_" not in learned}
    if "channels" in old:
        has_header = not all(map(str.isdigit, old["channels"]))
        new |= {
            "layout": "long",
            "has_header": has_header,
            "ids": old["ids"],
            "channels": old["channels"],
        }
    elif layout := old.get("layout"):
        header, label = layout["header"], layout["label"]
        names = column_names(header, layout["width"])
        names[-1] = LAST if not header and label == len(names) - 1 else names[-1]
        taken = [label, *layout["left_out"]]
        places = layout["channels"] or [[c for c in range(len(names)) if c not in taken]]
        new |= {
            "has_header": bool(header),
            "label": None if label is None else names[label],
            "left_out": [names[c] for c in layout["left_out"]],
            "points": [[names[c] for c in own] for own in places] if header else [],
            "channels": [str(n + 1) for n in range(len(places))] if len(places) > 1 else [],
        }
    return {key: value for key, value in new.items() if value}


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
