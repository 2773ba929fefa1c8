"""A saved model as an MLflow model: the files that describe it, and the loader that they name."""

import json
import platform
import shutil
import zipfile
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

import mcnn
from mcnn.records.format import MODEL

FOLDER = "model"
# What loading and predicting import.
_LIBRARIES = (
    "numba",
    "numpy",
    "pandas",
    "safetensors",
    "scikit-learn",
    "scipy",
    "threadpoolctl",
    "torch",
    "tqdm",
)


def _load_pyfunc(path: str) -> "Served":
    """MLflow calls this by its name."""
    return Served(mcnn.load_model(path))


class Served:
    def __init__(self, model: Any) -> None:
        self.model = model

    def predict(self, model_input: np.ndarray, params: Any = None) -> np.ndarray:
        return self.model.predict(model_input)


def write_model(saved: Path, folder: Path, run_id: str) -> bool:
    """Fill `folder` with the MLflow model of the file `saved`, if that is one of ours."""
    from mlflow import __version__ as mlflow_version
    from mlflow.models import Model
    from mlflow.pyfunc import add_to_model

    try:
        with safetensors.safe_open(saved, framework="numpy") as file:
            learned = json.loads(file.metadata()["model"])["learned"]
    except (safetensors.SafetensorError, KeyError, TypeError):
        return False
    model = Model(artifact_path=FOLDER, run_id=run_id, signature=_signature(learned))
    add_to_model(model, __name__, data=MODEL, conda_env="conda.yaml", python_env="python_env.yaml")
    model.save(folder / "MLmodel")
    shutil.copyfile(saved, folder / MODEL)
    # mcnn travels with the model. Its name alone would fetch whatever an index holds under it.
    wheel = f"mcnn-{mcnn.__version__}-py3-none-any.whl"
    (folder / wheel).write_bytes(_wheel())
    needs = [f"mlflow=={mlflow_version}", *_pinned(), f"./{wheel}"]
    python = platform.python_version()
    texts = {  # JSON is YAML too.
        "requirements.txt": "\n".join(needs),
        "python_env.yaml": json.dumps(
            {
                "python": python,
                "build_dependencies": ["pip"],
                "dependencies": ["-r requirements.txt"],
            }
        ),
        "conda.yaml": json.dumps(
            {
                "name": "mcnn",
                "channels": ["conda-forge"],
                "dependencies": [f"python={python}", "pip", {"pip": needs}],
            }
        ),
    }
    for name, text in texts.items():
        (folder / name).write_text(f"{text}\n", encoding="utf-8")
    return True


def _signature(learned: dict[str, Any]) -> Any:
    from mlflow.models import ModelSignature
    from mlflow.types import Schema, TensorSpec

    channels = [learned["n_channels_"]] if learned["n_channels_"] > 1 else []
    series = TensorSpec(np.dtype(float), (-1, *channels, learned["n_timepoints_"] or -1))
    kind = np.dtype(learned["classes_"]["dtype"] if "classes_" in learned else float)
    labels = TensorSpec(np.dtype(str) if kind.kind in "UO" else kind, (-1,))
    return ModelSignature(Schema([series]), Schema([labels]))


@cache
def _pinned() -> list[str]:
    return [f"{name}=={version(name).partition('+')[0]}" for name in _LIBRARIES]


@cache
def _wheel() -> bytes:
    """This package's code, without its data and with no requirements of its own."""
    content, info = BytesIO(), f"mcnn-{mcnn.__version__}.dist-info"
    roots = {
        "mcnn": Path(mcnn.__file__).parent,
        "mcnn/baselines": Path(str(files("mcnn.baselines"))),
    }
    entries = {
        f"{name}/{path.relative_to(root).as_posix()}": path.read_bytes()
        for name, root in roots.items()
        for path in sorted(root.rglob("*.py"))
    }
    entries[f"{info}/METADATA"] = (
        f"Metadata-Version: 2.1\nName: mcnn\nVersion: {mcnn.__version__}\n".encode()
    )
    entries[f"{info}/WHEEL"] = b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    entries[f"{info}/RECORD"] = "".join(
        f"{name},,\n" for name in [*entries, f"{info}/RECORD"]
    ).encode()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in entries.items():
            archive.writestr(name, text)
    return content.getvalue()
