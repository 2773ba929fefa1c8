"""Build any scikit-learn or aeon classifier from its config, and call it in one way."""

import re
import sys
from difflib import get_close_matches
from inspect import signature
from typing import Any

import numpy as np
from hydra.errors import InstantiationException
from hydra.utils import instantiate

from mcnn.errors import UserError
from mcnn.harness.config import RunConfig

# These say how or where a method runs, not what it is, so they stay out of its identity.
NOT_SETTINGS = {"random_state", "device", "verbose", "n_jobs", "cuda_graphs"}
RUN_KEYS = {"random_state": "seed", "device": "device"}


def build_estimator(config: RunConfig) -> Any:
    """The configured estimator, with the run's seed, search and verbosity where it takes them."""
    for argument, key in RUN_KEYS.items():
        if argument in config.model:
            raise UserError(f"model.{argument} is set by the run: use {key}= instead")
    if config.config_dir and config.config_dir not in sys.path:
        sys.path.append(config.config_dir)  # a user's class may lie beside its config

    estimator = _instantiate(config)
    if not all(hasattr(estimator, method) for method in ("fit", "predict", "get_params")):
        raise UserError(
            f"{config.model['_target_']} is not an estimator: it needs fit, predict and get_params"
        )
    from_run: dict[str, Any] = {"search": config.search}
    if _comes_from(estimator, "mcnn"):  # elsewhere, verbose means a solver's log and not a bar
        from_run["verbose"] = config.verbose
    own = estimator.get_params(deep=False)
    arguments = {key: from_run[key] for key in from_run if key in own and key not in config.model}
    # Nested names too: a pipeline has no seed of its own.
    seeds = [key for key in estimator.get_params() if key.split("__")[-1] == "random_state"]
    estimator.set_params(**arguments, **dict.fromkeys(seeds, config.seed))
    return estimator


def takes_device(estimator: Any) -> bool:
    return "device" in estimator.get_params(deep=False)


def place_on_device(estimator: Any, device: str) -> str:
    """Give the estimator the device, if it takes one. Returns the device that it will use."""
    if not takes_device(estimator):
        return "cpu"
    from mcnn.training.devices import resolve_device  # other models need no torch

    resolved = str(resolve_device(device))
    estimator.set_params(device=resolved)
    return resolved


def describe_settings(estimator: Any, target: str) -> dict[str, Any]:
    """Everything that defines the method. Runs with equal settings share a report column."""
    params = _params(estimator)
    return {
        "target": target,
        "search": params.pop("search", None),
        "params": params,
        "recipe_version": getattr(estimator, "recipe_version", None),
    }


def fit(estimator: Any, X: np.ndarray, y: np.ndarray, search_cache: Any) -> None:
    resumable = "search_cache" in signature(estimator.fit).parameters
    estimator.fit(_shaped(estimator, X), y, **({"search_cache": search_cache} if resumable else {}))


def predict(estimator: Any, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels, and a probability for each of `classes_` (0 or 1 if the model gives none)."""
    X = _shaped(estimator, X)
    classes = np.asarray(estimator.classes_)
    if not hasattr(estimator, "predict_proba"):
        labels = np.asarray(estimator.predict(X))
        return labels, (labels[:, None] == classes).astype(float)
    probabilities = np.asarray(estimator.predict_proba(X))
    # One pass is enough where labels follow from probabilities. Elsewhere (SVC) they may not.
    if _comes_from(estimator, "mcnn") or _comes_from(estimator, "aeon"):
        return classes[probabilities.argmax(axis=1)], probabilities
    return np.asarray(estimator.predict(X)), probabilities


def plain(value: Any) -> Any:
    """The value as JSON data that is the same in every process."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)  # JSON has no such numbers
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=str)
    if hasattr(value, "__qualname__"):
        return f"{value.__module__}.{value.__qualname__}"
    if hasattr(value, "get_params"):
        return {"_target_": plain(type(value)), **_params(value)}
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))


def _params(estimator: Any) -> dict[str, Any]:
    params = estimator.get_params(deep=False)
    return {key: plain(params[key]) for key in params if key not in NOT_SETTINGS}


def _instantiate(config: RunConfig) -> Any:
    try:
        build = instantiate(config.model, _convert_="all", _partial_=True)
    except InstantiationException as error:
        cause = " ".join(str(error.__cause__ or error).splitlines()[:2])
        raise UserError(f"cannot build model {config.model_name!r}: {cause}") from error
    accepted = signature(build.func).parameters
    if not any(argument.kind is argument.VAR_KEYWORD for argument in accepted.values()):
        for key in build.keywords:
            if key not in accepted:
                known = get_close_matches(key, accepted) or list(accepted) or ["none"]
                raise UserError(
                    f"model {config.model_name!r} has no argument {key!r}; "
                    f"it takes {', '.join(known)}"
                )
    return build()


def _comes_from(estimator: Any, package: str) -> bool:
    return any(base.__module__.split(".")[0] == package for base in type(estimator).__mro__)


def _shaped(estimator: Any, X: np.ndarray) -> np.ndarray:
    return X[:, None, :] if X.ndim == 2 and _comes_from(estimator, "aeon") else X
