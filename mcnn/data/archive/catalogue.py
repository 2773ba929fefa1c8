"""The datasets of the UCR, UEA and regression archives, and their spellings.

UCR shapes are from its 2018 summary (Dau et al.); Zenodo records are as aeon 1.6 lists them.
"""

import csv
import re
from collections.abc import Callable
from difflib import get_close_matches
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from mcnn.errors import UserError


class Entry(NamedTuple):
    name: str
    archive: str  # "ucr", "uea" or "tser"
    is_standard: bool  # one of UCR's 112 with equal lengths and no missing values
    role: str  # "paper", "development" or empty
    aliases: tuple[str, ...]  # 2015 and Table 1 spellings that differ by more than case or "_"
    zenodo_record: int
    n_train: int | None  # Shapes are known for UCR only.
    n_test: int | None
    n_classes: int | None
    length: int | None  # None also where lengths vary


def archive_datasets(archive: str) -> list[str]:
    return [item.name for item in _entries() if item.archive == archive]


def all_datasets() -> list[str]:
    """UCR's 128."""
    return archive_datasets("ucr")


def paper_datasets() -> list[str]:
    """The 44 datasets of the paper's Table 1."""
    return [item.name for item in _entries() if item.role == "paper"]


def development_datasets(archive: str = "ucr") -> list[str]:
    """Those on which defaults are chosen. UCR's 30 are not in the paper."""
    return [
        item.name for item in _entries() if (item.archive, item.role) == (archive, "development")
    ]


def standard_datasets() -> list[str]:
    return [item.name for item in _entries() if item.is_standard]


GROUPS: dict[str, Callable[[], list[str]]] = {
    "paper": paper_datasets,
    "development": development_datasets,
    "all": all_datasets,
    "ucr112": standard_datasets,
    "uea": partial(archive_datasets, "uea"),
    "tser": partial(archive_datasets, "tser"),
}


def find_entry(name: str) -> Entry | None:
    """The entry for a 2018, 2015 or Table 1 spelling in any letter case, if there is one."""
    return _by_spelling().get(_spelling(name))


def resolve_entry(name: str) -> Entry:
    """As `find_entry`, but an unknown name is an error that offers the nearest ones."""
    if found := find_entry(name):
        return found
    typed, known = _spelling(name), _by_spelling()
    close = get_close_matches(typed, known, n=4) + [key for key in known if typed and typed in key]
    nearest = list(dict.fromkeys(known[key].name for key in close))[:4]
    advice = f"did you mean {', '.join(nearest)}?" if nearest else "no archive name is close to it"
    raise UserError(f"Unknown dataset {name!r}: {advice}")


def resolve_name(name: str) -> str:
    """The archive's 2018 name for any spelling of a dataset."""
    return resolve_entry(name).name


def _spelling(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


@cache
def _by_spelling() -> dict[str, Entry]:
    return {_spelling(name): item for item in _entries() for name in (item.name, *item.aliases)}


@cache
def _entries() -> list[Entry]:
    lines = Path(__file__).with_suffix(".csv").read_text(encoding="utf-8").splitlines()
    return [
        Entry(
            name=row["name"],
            archive=row["archive"].removesuffix("112"),
            is_standard=row["archive"] == "ucr112",
            role=row["role"],
            aliases=tuple(row["aliases"].split()),
            zenodo_record=int(row["zenodo_record"]),
            **{key: int(row[key]) if row[key] else None for key in Entry._fields[-4:]},
        )
        for row in csv.DictReader(lines)
    ]
