"""The names of published methods: their spellings, and what they stand for."""

import re
from functools import cache

from mcnn.baselines.published import ALIASES, LEADERS, descriptions, paper_errors, resampled_errors

PAPER = (
    "Cui, Chen and Chen, Multi-Scale Convolutional Neural Networks for Time Series "
    "Classification (2016)"
)


def plain_name(name: str) -> str:
    """The same for every spelling."""
    aliases = {_squeezed(alias): _squeezed(usual) for alias, usual in ALIASES.items()}
    return aliases.get(_squeezed(name), _squeezed(name))


@cache
def published_names() -> dict[str, str]:
    """By their plain names."""
    names = [*paper_errors(), *(name for archive in LEADERS for name in resampled_errors(archive))]
    return {plain_name(name): name for name in names} | {"saxvsm": "SV"}


def meaning(name: str) -> str | None:
    return descriptions().get(name.partition(" [")[0].removesuffix(" (here)"))


def explained(name: str) -> str:
    return f"{name} ({text})" if (text := meaning(name)) else name


def _squeezed(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.casefold())
