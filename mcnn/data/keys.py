"""What the user says of their data, and what it is read for."""

import math
import re
from dataclasses import dataclass, fields
from numbers import Integral, Real
from os import PathLike, fspath
from shlex import quote
from typing import Any, Literal, NamedTuple

from mcnn.data.schema import Schema
from mcnn.errors import UserError

NONE = "none"
Labels = bool | Literal["auto"]

_CHOICES = {"layout": (None, "wide", "long"), "task": ("auto", "classification", "regression")}
_LIST_ITEM = re.compile(r"""\s*(?:'([^']*)'|"([^"]*)"|([^,\s][^,]*))""")


@dataclass(kw_only=True)
class Keys:
    """The `data.*` keys that bear on reading. docs/data.md describes them."""

    layout: str | None = None
    label_column: str | None = None
    id_column: str | None = None
    time_column: str | None = None
    group_column: str | None = None
    channel_column: str | None = None
    channels: Any = None
    path_pattern: str | None = None
    labels_file: Any = None
    ignore_labels: Any = None
    rate: float | None = None
    window: int | None = None
    hop: int | None = None
    task: str = "auto"

    def __post_init__(self) -> None:
        if isinstance(self.labels_file, PathLike):
            self.labels_file = fspath(self.labels_file)
        for name in TEXT_KEYS:
            if not isinstance(value := getattr(self, name), str | None):
                raise UserError(f"data.{name} must be a name, not {value!r}")
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                listed = ", ".join(filter(None, choices))
                raise UserError(f"data.{name} must be one of {listed}, not {value!r}")
        for name, least in ("window", 2), ("hop", 1):
            if (value := getattr(self, name)) is not None:
                if not isinstance(value, Integral) or int(value) < least:
                    raise UserError(
                        f"data.{name} must be a whole number from {least}, not {value!r}"
                    )
                setattr(self, name, int(value))
        if self.hop and not self.window:
            raise UserError("data.hop needs data.window")
        if self.rate is not None and not (isinstance(self.rate, Real) and 0 < self.rate < math.inf):
            raise UserError(f"data.rate must be a number above 0, not {self.rate!r}")
        self.channels, self.ignore_labels = _listed(self.channels), _listed(self.ignore_labels)


KEY_NAMES = [each.name for each in fields(Keys)]
LIST_KEYS = ("channels", "ignore_labels")
TEXT_KEYS = (*(n for n in KEY_NAMES if n.endswith("_column")), "path_pattern", "labels_file")


class Purpose(NamedTuple):
    labels: Labels = True
    n_timepoints: int | None = None  # of the series that are expected
    trained: Schema | None = None  # that of the training file, which this one is to match
    is_dealt: bool = False  # into folds, so it matters which series belong together
    is_split: bool = False  # named like an archive's file, whose labels come first


def as_key(name: str, value: Any) -> str:
    """As it is typed in a shell."""
    value = f"{value:g}" if isinstance(value, float) and float(f"{value:g}") == value else value
    if not isinstance(value, str) and hasattr(value, "__iter__"):
        value = "[" + ",".join(f'"{item}"' if "," in item else item for item in value) + "]"
    return f"data.{name}={quote(str(value))}"


def _listed(value: Any) -> list[str] | None:
    """From a list, one item, or text such as `[a, "b,c"]`, where 007 stays 007."""
    if isinstance(value, str):
        is_bracketed = value.startswith("[") and value.endswith("]")
        items = _LIST_ITEM.findall(value[1:-1] if is_bracketed else value)
        return ["".join(item).strip() for item in items] or None
    items = value if hasattr(value, "__iter__") else [] if value is None else [value]
    return list(map(str, items)) or None
