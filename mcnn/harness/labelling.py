"""Label a file of series with a saved model."""

from pathlib import Path

import mcnn
from mcnn.data.labels import Labels
from mcnn.data.readers import read_series
from mcnn.errors import UserError
from mcnn.harness.models import predict
from mcnn.harness.record import MODEL, as_csv, predictions_csv


def label_file(model_path: Path, file: Path, labels: Labels, device: str) -> tuple[str, str | None]:
    """The predictions as CSV, and a line with their error if the file has labels."""
    model = mcnn.load_model(
        model_path / MODEL if model_path.is_dir() else model_path, device=device
    )
    X, true = read_series(file, labels=labels, n_timepoints=model.n_timepoints_)
    given = {} if true is None else {"true": true}
    try:
        if not hasattr(model, "classes_"):  # a regressor
            columns = given | {"predicted": model.predict(X)}
            rows = zip(*(column.tolist() for column in columns.values()), strict=True)
            return as_csv([list(columns), *rows]), None
        predicted, probabilities = predict(model, X)
    except ValueError as error:
        raise UserError(f"{file}: {error}") from error
    table = predictions_csv(given | {"predicted": predicted}, model.classes_, probabilities)
    if true is None:
        return table, None
    wrong = sum(map(_differ, true.tolist(), predicted.tolist()))
    return table, f"error {wrong / len(true):.4f} ({wrong} of {len(true)} series)"


def _differ(true: object, predicted: object) -> bool:
    # A file's "1" is a model's 1, 1.0 or "1", depending on what the model was fitted with.
    return true != predicted and str(true) != str(predicted)
