"""The names that mark a column's role, where its contents cannot: a subject looks like a label."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from mcnn.errors import UserError

_NUMBERED = r"([ _.-]?(id|no|nr|num|number|name|code|index|key))?"
SUBJECT_NAME = re.compile(
    rf"(subj(ect)?|person|participant|patient|user|volunteer|animal|athlete|speaker|group){_NUMBERED}|[sp]id"
)
RECORDING_NAME = re.compile(
    rf"(rec(ord(ing)?)?|series|seq(uence)?|trial|session|run|segment|instance|case|take){_NUMBERED}"
    r"|((sample|unique|ts)[ _.-]?)?id"
)
NO_COLUMN = "none"
_MIN_UNNAMED_GROUPS = 3  # Two values are more often a sex or a side than two people.


def column_called(asked: str, names: Iterable[str], role: str) -> str | None:
    """The column that the user named, in any case. None if they said that there is none."""
    names = list(names)
    found = [n for n in names if n == asked] or [n for n in names if n.lower() == asked.lower()]
    if not found and asked == NO_COLUMN:
        return None
    if len(found) != 1:
        listed = ", ".join(names if len(names) < 13 else [*names[:6], "...", *names[-4:]])
        raise UserError(
            f"data.{role}_column: {len(found) or 'no'} columns are called {asked!r} among {listed}"
        )
    return found[0]


def matching(pattern: re.Pattern[str], names: Iterable[str]) -> list[str]:
    return [name for name in names if pattern.fullmatch(name.lower())]


def subject_columns(names: Iterable[str]) -> list[str]:
    found = matching(SUBJECT_NAME, names)
    # Beside a subject, "group" is a treatment. Alone, it may also be the label.
    return [name for name in found if name.lower() != "group"]


def only(found: list[str], role: str) -> str | None:
    if len(found) > 1:
        raise UserError(
            f"{' or '.join(map(repr, found[:4]))} could be the {role}; set data.{role}_column (in "
            f"Python, {role}_column) to its name" + f", or to {NO_COLUMN}" * (role != "label")
        )
    return found[0] if found else None


def possible_groups(spare: Mapping[str, np.ndarray], y: np.ndarray | None) -> list[str]:
    """Of columns with a code for each series, those that gather series and are not the labels."""
    labels = None if y is None else np.unique(y, return_inverse=True)[1]
    found = {}
    for name, codes in spare.items():
        gathers = _MIN_UNNAMED_GROUPS <= len(np.unique(codes)) <= len(codes) / 2
        if gathers and (labels is None or not renames(codes, labels)):
            found[name] = codes
    # Keeping the coarsest whole keeps the others whole too.
    coarsest = [n for n in found if all(_nests(codes, found[n]) for codes in found.values())]
    return coarsest[:1] or list(found)


def renames(codes: np.ndarray, labels: np.ndarray) -> bool:
    """Whether each code stands for one label, and each label has one code."""
    return _nests(codes, labels) and _nests(labels, codes)


def _nests(inner: np.ndarray, outer: np.ndarray) -> bool:
    return np.unique(np.stack([inner, outer]), axis=1).shape[1] == len(np.unique(inner))
