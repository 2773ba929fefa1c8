"""Turn command-line arguments into Hydra overrides, and a sweep into its jobs."""

import re
from itertools import product
from os import pathsep
from os.path import exists, expanduser

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString

from mcnn.data import keys
from mcnn.data.archive.catalogue import GROUPS
from mcnn.errors import UserError

TEXT_KEYS = {"dataset", "out", "data.dir", "tracking.store"}
TEXT_KEYS |= {f"data.{name}" for name in (*keys.TEXT_KEYS, *keys.LIST_KEYS)}


def literal(text: str) -> str:
    """Quote text so that Hydra and OmegaConf hand it back unchanged."""
    without_interpolation = re.sub(r"(\\*)\$\{", r"\1\1\\${", text)
    return QuotedString(without_interpolation, Quote.single).with_quotes()


def choices(arguments: list[str]) -> dict[str, list[str]]:
    """Map each key to its overrides: one for a plain value, several for a swept one."""
    overrides = {}
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if not equals and not key.startswith("~"):
            raise UserError(f"{argument!r} is not of the form key=value, as in dataset=Adiac")
        overrides[key.lstrip("+~")] = _expand(argument, key, value)
    return overrides


def combinations(overrides: dict[str, list[str]]) -> list[list[str]]:
    """The overrides of every job in a sweep."""
    return [list(job) for job in product(*overrides.values())]


def _expand(argument: str, key: str, value: str) -> list[str]:
    # Hydra's grammar rejects or reinterprets brackets, accents and numbers, all common in paths.
    if key in TEXT_KEYS and value not in ("", "null") and not value.startswith(("'", '"', "${")):
        if key == "data.dir" and not exists(expanduser(value)):  # several folders
            folders = value.removeprefix("[").removesuffix("]").split(",")
            value = pathsep.join(folder.strip(" '\"") for folder in folders)
        values = dataset_names(value) if key == "dataset" else [value]
        return [f"{key}={literal(text)}" for text in values]

    # A model's file lists no defaults, so its arguments are added rather than overridden.
    if key.startswith("model."):
        argument = f"++{argument}"
    override = OverridesParser.create().parse_override(argument)
    if not override.is_sweep_override():
        return [argument]
    return [f"{override.get_key_element()}={text}" for text in override.sweep_string_iterator()]


def dataset_names(value: str) -> list[str]:
    """The datasets in a comma-separated list, with groups spelled out."""
    if value not in GROUPS and exists(value):
        return [value]
    names: list[str] = []
    for name in filter(None, map(str.strip, value.split(","))):
        names += GROUPS[name]() if name in GROUPS else [name]
    return names
