"""Compose a run's config with Hydra, and check it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.resources import files
from os.path import expanduser
from pathlib import Path
from typing import Any, cast

from hydra import compose, initialize
from hydra.core.config_store import ConfigStore
from hydra.errors import ConfigCompositionException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException

from mcnn.data.keys import Keys
from mcnn.errors import UserError
from mcnn.harness.overrides import choices, combinations, literal

SEARCHES = ("halving", "full", "none")
_PRIMARY, _OUR_CONFIGS = "mcnn_run", "pkg://mcnn.configs"
MAX_FOLDS = 1000
SEED_LIMIT = 2**32  # numpy's


@dataclass(kw_only=True)
class DataConfig(Keys):
    dir: Any  # a folder, or several
    offline: bool | None
    independent: bool


@dataclass
class TrackingConfig:
    enabled: bool
    store: str
    experiment: str


@dataclass
class RunConfig:
    """The keys of configs/config.yaml, resolved and typed."""

    dataset: str
    model: dict[str, Any]
    search: str
    seed: int
    resample: int
    cv: int
    device: str
    out: str
    rerun: bool
    verbose: bool
    data: DataConfig
    tracking: TrackingConfig
    model_name: str
    model_file: dict[str, Any]  # `model` as its file has it, with nothing overridden
    config_dir: str | None

    def __post_init__(self) -> None:
        if self.search not in SEARCHES:
            raise UserError(f"search must be one of {', '.join(SEARCHES)}, not {self.search!r}")
        if not 2 <= self.cv <= MAX_FOLDS:
            raise UserError(f"cv must be from 2 to {MAX_FOLDS}")
        for key in ("seed", "resample"):
            if not 0 <= getattr(self, key) < SEED_LIMIT:
                raise UserError(f"{key} must be from 0 to {SEED_LIMIT - 1}")
        for key in ("dataset", "out"):
            if not getattr(self, key):
                raise UserError(f"{key} must not be empty")
        # Shells leave the "~" of key=~/folder alone.
        self.out = expanduser(self.out)
        self.tracking.store = expanduser(self.tracking.store)
        if "_target_" not in self.model:
            raise UserError(f"model/{self.model_name}.yaml needs a _target_: the class to build")


class Request:
    """What one command line asks for: a single run, or the jobs of a sweep."""

    def __init__(self, arguments: list[str], config_dir: Path | None) -> None:
        self.config_dir = str(config_dir.resolve()) if config_dir else None
        given = choices(arguments)
        if config_dir and not config_dir.is_dir():
            raise UserError(f"--config-dir {config_dir} is not a folder")
        if config_dir or "hydra.searchpath" in given:
            # Ours come last, so that a model that we add never takes the place of a user's own.
            theirs = given.get("hydra.searchpath", ["=[]"])[0].partition("=")[2].strip("[]")
            theirs = literal(f"file://{self.config_dir}") if config_dir else theirs
            given["hydra.searchpath"] = [f"hydra.searchpath=[{theirs},{literal(_OUR_CONFIGS)}]"]

        self._search_path = given.get("hydra.searchpath", [])
        self.model_files: dict[str, dict[str, Any]] = {}
        self._composed: dict[tuple[Any, ...], RunConfig] = {}
        self.hydra_overrides = [values[0] for key, values in given.items() if _is_hydra(key)]
        for key, values in given.items():
            if not values:
                raise UserError(f"{key} has no value")
            if len(values) > 1 and (_is_hydra(key) or key.startswith(("out", "tracking"))):
                raise UserError(f"{key} takes one value for the whole sweep")
        self.first = _compose([values[0] for values in given.values()])

        # An experiment file's sweep comes first, so that the command line can replace its keys.
        preset = self.first.hydra.sweeper.params or {}
        swept = choices([f"{key}={value}" for key, value in preset.items()]) | given
        self.jobs = combinations({key: swept[key] for key in swept if not _is_hydra(key)})

    @property
    def is_sweep(self) -> bool:
        return len(self.jobs) > 1 or self.first.hydra.mode == RunMode.MULTIRUN

    def as_yaml(self, part: str) -> str:
        """The first job's config: its own keys ("job"), Hydra's ("hydra") or both ("all")."""
        keys = [key for key in self.first if part == "all" or (key == "hydra") == (part == "hydra")]
        return OmegaConf.to_yaml(OmegaConf.masked_copy(self.first, list(map(str, keys))))

    def config(self, job: list[str]) -> RunConfig:
        """Composing is slow, so jobs that differ only in their data and seed share the result."""
        varied = dict(pair for override in job if (pair := _plain_value(override)))
        rest = tuple(override for override in job if not _plain_value(override))
        if shared := self._composed.get((rest, *varied)):
            return replace(shared, **varied)
        composed = _compose(self.hydra_overrides + job)
        name = composed.hydra.runtime.choices.model
        if name not in self.model_files:
            plain = _compose([*self._search_path, f"model={literal(name)}"])
            self.model_files[name] = cast(dict[str, Any], OmegaConf.to_container(plain.model))
        config = run_config(composed, name, self.model_files[name], self.config_dir)
        own = OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"])
        if "${" not in OmegaConf.to_yaml(own).replace("${out}", ""):  # Nothing follows those keys.
            self._composed[rest, *varied] = config
        return config


@contextmanager
def read_request(arguments: list[str], config_dir: Path | None = None) -> Iterator[Request]:
    """Hydra stays initialised inside the block, as its launchers need."""
    # Under a name of its own, since the user's folder may have a config.yaml too.
    primary = OmegaConf.create((files("mcnn.configs") / "config.yaml").read_text())
    primary.hydra.searchpath = [_OUR_CONFIGS]
    ConfigStore.instance().store(_PRIMARY, primary)
    with initialize(config_path=None, version_base="1.3"):
        yield Request(arguments, config_dir)


def _plain_value(override: str) -> tuple[str, Any] | None:
    """Of a dataset, a seed or a resample that needs no parsing."""
    if number := re.fullmatch(r"(seed|resample)=(\d+)", override, re.ASCII):
        return number[1], int(number[2])
    name = re.fullmatch(r"dataset='([^'$\\?]+)'", override)
    return ("dataset", name[1]) if name else None


def _is_hydra(key: str) -> bool:
    return key.startswith(("hydra.", "hydra/"))


def run_config(
    composed: DictConfig, model_name: str, model_file: dict[str, Any], config_dir: str | None
) -> RunConfig:
    values = cast(dict[str, Any], OmegaConf.to_container(composed))
    values.pop("hydra", None)
    values |= {"model_name": model_name, "model_file": {}, "config_dir": config_dir}
    try:
        config = cast(RunConfig, OmegaConf.to_object(OmegaConf.merge(RunConfig, values)))
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key}: {str(error).splitlines()[0]}") from error
    config.model_file = model_file  # Unresolved, since it may leave values to the command line.
    return config


def _compose(overrides: list[str]) -> DictConfig:
    try:
        return compose(_PRIMARY, overrides, return_hydra_config=True)
    except MissingConfigException as error:
        missing = str(error.missing_cfg_file)
        if "submitit" in missing and not any("submitit" in name for name in error.options or ()):
            raise UserError(
                "this launcher needs the slurm extra: pip install hydra-submitit-launcher"
            ) from error
        if not error.options:
            raise
        group, _, name = missing.rpartition("/")
        raise UserError(
            f"unknown {group} {name!r}; choose from {', '.join(error.options)}"
        ) from error
    except ConfigCompositionException as error:
        # Hydra's advice to add the key with "+" would only hide a misspelling.
        if isinstance(error.__cause__, ConfigAttributeError | ConfigKeyError):
            raise UserError(
                f"unknown key {error.__cause__.full_key!r}; --help lists the keys"
            ) from error
        raise
