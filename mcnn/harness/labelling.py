"""Label series with a saved model."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import mcnn
from mcnn.data.labels import Labels
from mcnn.data.readers import read_path
from mcnn.data.reading import Reading, Wanted
from mcnn.errors import UserError
from mcnn.harness.calling import predict
from mcnn.harness.config_dirs import use_config_dir, was_used_here
from mcnn.records.format import RESULT
from mcnn.records.predictions import own_columns, predictions_csv
from mcnn.records.reading import read_record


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


def read_like_training(model: Any, path: Path, labels: Labels, label_column: str | None) -> Reading:
    wanted = Wanted(labels, model.n_timepoints_, label_column)
    return read_path(path, wanted.like(getattr(model, "file_schema_", None)))


def as_input(model: Any, reading: Reading) -> Any:
    """A wide table of another width is a mistake, but recordings may be of any length."""
    return list(reading.X) if reading.cuts or reading.schema.get("step") else reading.X


def label_series(model: Any, reading: Reading) -> tuple[str, str | None]:
    """The predictions as CSV, and a line with their error if there are true labels."""
    true, classes = reading.y, getattr(model, "classes_", None)
    predicted, probabilities = predict(model, as_input(model, reading), classes is None)
    labels = ({} if true is None else {"true": true}) | {"predicted": predicted}
    keys, keys_lead = own_columns(reading.keys), bool(reading.cuts or "channels" in reading.schema)
    before, after = (keys | labels, {}) if keys_lead else (labels, keys)
    table = predictions_csv(before, classes, probabilities, after)
    if true is None or classes is None:
        return table, None
    wrong = sum(map(_differ, true.tolist(), predicted.tolist()))
    return table, f"error {wrong / len(true):.4f} ({wrong} of {len(true)} series)"


def _model_file(path: Path) -> Path:
    if not path.is_dir():
        return path
    found = list(path.glob("*.safetensors"))
    if len(found) != 1:
        raise UserError(f"{path} holds {len(found)} saved models. Name one, or one run's folder.")
    return found[0]


def _differ(true: object, predicted: object) -> bool:
    # A file's "1" is a model's 1, 1.0 or "1", depending on what the model was fitted with.
    return true != predicted and str(true) != str(predicted)
