"""Label series with a saved model."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

import mcnn
from mcnn.data.keys import Keys, Labels, Purpose
from mcnn.data.labels import canonical
from mcnn.data.reader import read
from mcnn.data.reading import Reading
from mcnn.data.schema import Schema
from mcnn.errors import UserError
from mcnn.harness.calling import predict
from mcnn.harness.config_dirs import use_config_dir, was_used_here
from mcnn.records.format import RESULT
from mcnn.records.predictions import own_columns, predictions_csv
from mcnn.records.reading import read_record

_MAX_GROWTH = 8  # A recording so many times as long as any in training is several.


def open_model(path: Path, device: str, config_dir: Path | None) -> Any:
    """A saved model or a run's, with the folder of the user's own network made importable."""
    file = _model_file(path)
    if config_dir:
        use_config_dir(str(config_dir.resolve()))
    with suppress(UserError):
        folder = read_record(file.with_name(RESULT)).content.get("config", {}).get("config_dir")
        if folder and was_used_here(folder):
            use_config_dir(folder)
    return mcnn.load_model(file, device=device)


def read_like_training(model: Any, path: Path, labels: Labels, keys: Keys) -> Reading:
    saved = getattr(model, "file_schema_", None)
    trained = None if saved is None else Schema.from_json(saved)
    reading = read(path, keys, Purpose(labels, model.n_timepoints_, trained))
    schema, longest = reading.schema, model.n_features_in_
    if schema.step and not schema.window and np.median(reading.lengths) > _MAX_GROWTH * longest:
        raise UserError(
            f"{path}: its recordings have up to {reading.lengths.max():,} points and training's "
            f"had {longest:,}. Tell them apart as in training, by "
            + (" and ".join(map(repr, trained.ids if trained else ())) or "an id")
            + " or by a labels file"
        )
    # A folder of new files is called anything.
    is_from_path = reading.roles.get(schema.label or "", ("", ""))[1] == "data.path_pattern"
    if labels != "auto" or not is_from_path or reading.y is None or schema.are_targets:
        return reading
    is_known = set(map(_name, reading.y)) & set(map(_name, model.classes_))
    return reading if is_known else reading._replace(y=None, is_labelled=None)


def as_input(model: Any, reading: Reading) -> Any:
    """A wide table of another width is a mistake, but recordings may be of any length."""
    return list(reading.X) if reading.cuts or reading.schema.step else reading.X


def label_series(model: Any, reading: Reading) -> tuple[str, str | None]:
    """The predictions as CSV, and a line with their error if there are true labels."""
    true, classes = reading.y, getattr(model, "classes_", None)
    predicted, probabilities = predict(model, as_input(model, reading), classes is None)
    known = reading.is_labelled
    if true is not None and known is not None:
        true = np.where(known, true.astype(object), "")
    labels = ({} if true is None else {"true": true}) | {"predicted": predicted}
    keys, keys_lead = own_columns(reading.keys), bool(reading.cuts or reading.schema.step)
    before, after = (keys | labels, {}) if keys_lead else (labels, keys)
    table = predictions_csv(before, classes, probabilities, after)
    if true is None or classes is None:
        return table, None
    are_wrong = [_name(t) != _name(p) for t, p in zip(true, predicted, strict=True) if t != ""]
    wrong, total = sum(are_wrong), len(are_wrong)
    return table, f"error {wrong / total:.4f} ({wrong} of {total} series)" if total else None


def _model_file(path: Path) -> Path:
    if not path.is_dir():
        return path
    found = list(path.glob("*.safetensors"))
    if len(found) != 1:
        raise UserError(f"{path} holds {len(found)} saved models. Name one, or one run's folder.")
    return found[0]


def _name(label: object) -> str:
    """A file's "1" is a model's 1, 1.0 or "1", depending on what the model was fitted with."""
    return canonical(str(label))
