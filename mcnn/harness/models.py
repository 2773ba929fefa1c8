"""Build any scikit-learn or aeon estimator, or any PyTorch network, from its config."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches
from functools import cache, partial
from inspect import signature
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import get_class, instantiate
from sklearn.utils import get_tags

import mcnn
from mcnn.errors import UserError
from mcnn.harness.calling import comes_from
from mcnn.harness.config import RunConfig
from mcnn.harness.config_dirs import use_config_dir

REGRESSORS = {
    "mcnn.baselines.forest.ForestClassifier": "mcnn.baselines.forest.ForestRegressor",
    "mcnn.MCNNClassifierCV": "mcnn.MCNNRegressor",
    "mcnn.MCNNPlusClassifier": "mcnn.MCNNPlusRegressor",
}
RUN_KEYS = {"random_state": "seed", "device": "device"}


def for_task(config: RunConfig, is_regression: bool) -> RunConfig:
    """On real-valued targets, a model that has a regressor means that.

    What its file sets for the classifier alone is dropped, and what the user sets is refused.
    """
    classifier = config.model["_target_"]
    if not is_regression or classifier not in REGRESSORS:
        return config
    unused = _classifier_only(classifier)
    for key in sorted(unused & config.model.keys()):
        if key not in config.model_file or config.model[key] != config.model_file[key]:
            raise UserError(
                f"model.{key} is for classifying, and {config.dataset} has real-valued targets; "
                "leave it out, or set data.task=classification"
            )
    model, model_file = (
        {key: settings[key] for key in settings if key not in unused}
        | {"_target_": REGRESSORS[classifier]}
        for settings in (config.model, config.model_file)
    )
    return replace(config, model=model, model_file=model_file)


@cache
def _classifier_only(classifier: str) -> set[str]:
    own, shared = (signature(get_class(name)) for name in (classifier, REGRESSORS[classifier]))
    return own.parameters.keys() - shared.parameters.keys()


def check_task(estimator: Any, config: RunConfig, dataset: str, is_regression: bool) -> None:
    # By name, since aeon's classes do not all answer scikit-learn's question.
    bases = " ".join(base.__name__ for base in type(estimator).__mro__)
    is_tagged = hasattr(estimator, "__sklearn_tags__") and not comes_from(estimator, "aeon")
    kind = (get_tags(estimator).estimator_type if is_tagged else None) or bases.lower()
    if is_regression and "classifier" in kind and "regressor" not in kind:
        raise UserError(
            f"{dataset} has real-valued targets, and {config.model_name} only classifies; use "
            "mcnn, mcnn_plus or a regressor, or data.task=classification"
        )
    if not is_regression and "regressor" in kind and "classifier" not in kind:
        raise UserError(
            f"{dataset} has classes, and {config.model_name} is a regressor; if its labels are "
            "numbers to predict, set data.task=regression"
        )


def build_estimator(config: RunConfig) -> Any:
    """The configured estimator, with the run's seed, search and verbosity where it takes them."""
    for argument, key in RUN_KEYS.items():
        if argument in config.model:
            raise UserError(f"model.{argument} is set by the run: use {key}= instead")
    if config.config_dir:
        use_config_dir(config.config_dir)  # a user's class may lie beside its config

    estimator = _instantiate(config)
    if not all(hasattr(estimator, method) for method in ("fit", "predict", "get_params")):
        raise UserError(
            f"{config.model['_target_']} is not an estimator: it needs fit, predict and get_params"
        )
    from_run: dict[str, Any] = {"search": config.search}
    if comes_from(estimator, "mcnn"):  # elsewhere, verbose means a solver's log and not a bar
        from_run["verbose"] = config.verbose
    own = estimator.get_params(deep=False)
    arguments = {key: from_run[key] for key in from_run if key in own and key not in config.model}
    # Nested names too: a pipeline has no seed of its own.
    seeds = [key for key in estimator.get_params() if key.split("__")[-1] == "random_state"]
    estimator.set_params(**arguments, **dict.fromkeys(seeds, config.seed))
    return estimator


def device_for(estimator: Any, requested: str) -> str:
    """What to ask for. `auto` means the CPU to a model that would leave a GPU idle."""
    has_use = requested != "auto" or getattr(estimator, "trains_networks", True)
    return requested if has_use and _takes_device(estimator) else "cpu"


def place_on_device(estimator: Any, device: str) -> str:
    """Give the estimator the device, if it takes one. Returns the device that it will use."""
    if not _takes_device(estimator):
        return "cpu"
    from mcnn.training.devices import resolve_device  # other models need no torch

    resolved = str(resolve_device(device_for(estimator, device)))
    estimator.set_params(device=resolved)
    return resolved


def _takes_device(estimator: Any) -> bool:
    return "device" in estimator.get_params(deep=False)


def _instantiate(config: RunConfig) -> Any:
    try:
        build = instantiate(config.model, _convert_="all", _partial_=True)
    except InstantiationException as error:
        cause = " ".join(str(error.__cause__ or error).splitlines()[:2])
        raise UserError(f"cannot build model {config.model_name!r}: {cause}") from error
    if _is_network(build.func):
        return _network_classifier(config.model_name, build)
    accepted = signature(build.func).parameters
    if not any(argument.kind is argument.VAR_KEYWORD for argument in accepted.values()):
        _check_arguments(config.model_name, build.keywords, list(accepted))
    return build()


def _is_network(target: Any) -> bool:
    torch = sys.modules.get("torch")
    is_module = torch and isinstance(target, type) and issubclass(target, torch.nn.Module)
    return bool(is_module) and not hasattr(target, "get_params")


def _network_classifier(name: str, build: partial[Any]) -> Any:
    """Keys go to the module if it names them, and else to its training."""
    own = signature(build.func).parameters
    training = mcnn.NetworkClassifier().get_params().keys() - {"network", "network_args"}
    settings = dict(build.keywords.pop("training", None) or {}) if "training" not in own else {}
    settings |= {
        key: value for key, value in build.keywords.items() if key in training - own.keys()
    }
    arguments = {
        key: value for key, value in build.keywords.items() if key in own or key not in training
    }
    is_open = any(argument.kind is argument.VAR_KEYWORD for argument in own.values())
    _check_arguments(name, [*settings, *(() if is_open else arguments)], [*own, *sorted(training)])
    network = partial(build.func, *build.args) if build.args else build.func
    return mcnn.NetworkClassifier(network, network_args=arguments or None, **settings)


def _check_arguments(name: str, given: Iterable[str], accepted: list[str]) -> None:
    for key in given:
        if key not in accepted:
            known = get_close_matches(key, accepted) or accepted or ["none"]
            raise UserError(f"model {name!r} has no argument {key!r}; it takes {', '.join(known)}")
