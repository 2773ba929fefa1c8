"""Saved models: one safetensors file, with everything else as JSON in its header."""

import hashlib
import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import torch

import mcnn
from mcnn.errors import UserError
from mcnn.files import replacing
from mcnn.models.migrations import FORMAT_VERSION, migrate
from mcnn.training.devices import resolve_device


def save_model(model: Any, path: str | PathLike[str]) -> None:
    tensors, layout = model.export_weights()
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    plain = (np.ndarray, np.generic, int, float, str, list, tuple, dict, type(None))
    learned = {
        name: value
        for name, value in vars(model).items()
        if name.endswith("_") and isinstance(value, plain)
    }
    # A user's subclass is saved as the estimator that it extends.
    name = next(kind.__name__ for kind in type(model).__mro__ if kind.__name__ in mcnn.__all__)
    params = {key: getattr(model, key) for key in getattr(mcnn, name)().get_params()}
    if isinstance(params.get("class_weight"), Mapping):  # JSON's keys are text.
        params["class_weight"] = {str(key): value for key, value in params["class_weight"].items()}
    params["random_state"] = model.seed_
    for key in ("device", "verbose", "network", "network_args"):  # `layout` names a network.
        params.pop(key, None)
    description = json.dumps(
        {"estimator": name, "params": params, "learned": learned, "layout": layout}, default=_encode
    )
    metadata = {
        "mcnn_format_version": str(FORMAT_VERSION),
        "mcnn_version": mcnn.__version__,
        "model": description,
        "sha256": _digest(description, tensors),
    }
    with replacing(Path(path)) as partial:
        partial.write_bytes(safetensors.torch.save(tensors, metadata))


def load_model(path: str | PathLike[str], device: str = "auto", network: Any = None) -> Any:
    """Read any saved mcnn estimator, to predict on `device`.

    `network` builds the module of a `NetworkClassifier`, where its class cannot be imported.
    """
    resolve_device(device)
    if not Path(path).is_file():
        raise UserError(f"there is no model file at {path}")
    try:
        with safetensors.safe_open(path, framework="pt") as file:
            metadata = file.metadata() or {}
            version = _read_version(path, metadata.get("mcnn_format_version"))
            # Copied, so that the model does not depend on a mapping of the file.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except safetensors.SafetensorError as error:
        raise UserError(f"{path} is damaged or is not a safetensors file: {error}") from error
    if metadata.get("sha256") != _digest(metadata.get("model", ""), tensors):
        raise UserError(f"{path} is damaged: its contents do not match its checksum")
    saved = json.loads(metadata["model"], object_hook=_decode)
    migrate(saved, tensors, version)
    if saved["estimator"] not in mcnn.__all__ or not saved["estimator"][0].isupper():
        raise UserError(f"{path} holds a {saved['estimator']}, which needs a newer mcnn")
    # JSON has no tuples.
    params = {key: tuple(v) if isinstance(v, list) else v for key, v in saved["params"].items()}
    model = getattr(mcnn, saved["estimator"])(**params, device=device)
    vars(model).update(saved["learned"])
    if network is not None:
        model.set_params(network=network)
    try:
        model.import_weights(tensors, saved["layout"])
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    except (KeyError, RuntimeError, TypeError, ValueError) as error:
        raise UserError(f"{path} is damaged: its weights do not fit its model ({error})") from error
    return model


def _read_version(path: str | PathLike[str], version: str | None) -> int:
    if version is None:
        raise UserError(f"{path} is a safetensors file, but not an mcnn model")
    if version not in map(str, range(1, FORMAT_VERSION + 1)):
        raise UserError(f"{path} has model format {version}, which needs a newer mcnn")
    return int(version)


def _digest(description: str, tensors: dict[str, torch.Tensor]) -> str:
    digest = hashlib.sha256(description.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name}{list(tensor.shape)}".encode())
        digest.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


def _encode(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"__array__": value.tolist(), "dtype": value.dtype.str}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, bytes):
        return {"__bytes__": value.hex()}
    return list(value) if isinstance(value, range) else str(value)


def _decode(entry: dict[str, Any]) -> Any:
    if "__bytes__" in entry:
        return bytes.fromhex(entry["__bytes__"])
    return np.array(entry["__array__"], entry["dtype"]) if "__array__" in entry else entry
