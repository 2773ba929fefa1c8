"""The roles that a frame's columns have been given so far, and why."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from mcnn.data.files.column import Column
from mcnn.data.files.frame import Frame
from mcnn.data.infer import names
from mcnn.data.keys import NONE, Keys, Purpose, as_key
from mcnn.data.reading import listed
from mcnn.data.schema import Schema
from mcnn.errors import UserError

LEFT_OUT = "left out"
MIN_ROWS_TO_JUDGE = 10
MIN_RUN = 4  # rows for which a key holds its value, on average
_KEY_OF = {
    "label": "label_column",
    "subject": "group_column",
    "time": "time_column",
    "id": "id_column",
    "sensor": "channel_column",
}
_MIN_GROUPS = 3  # Two values are more often a sex or a side than two people.
_MAX_FRACTIONAL_CLASSES = 3  # So few are classes even with one series each.


class Casting:
    def __init__(self, frame: Frame, keys: Keys, purpose: Purpose) -> None:
        self.frame, self.keys, self.purpose = frame, keys, purpose
        self.roles: dict[str, tuple[str, str]] = {}
        self.settled: set[str] = set()  # roles that are not to be guessed

    def take_given_roles(self, trained: Schema | None) -> None:
        for role, key in _KEY_OF.items():
            asked = getattr(self.keys, key) or self.frame.declared.get(key)
            if asked and not (role == "label" and self._is_an_end(asked)):
                self.settle(role, self.called(asked, key), f"data.{key}")
        for role in ("label", "subject", "session", "sensor"):
            if role in self.frame.fields and role not in self.roles and role not in self.settled:
                self.settle(role, role, "data.path_pattern")
        if trained:
            given = {
                role: getattr(trained, role) for role in ("label", "subject", "session", "time")
            }
            for role, name in (given | {"sensor": trained.channel_column}).items():
                is_free = name in self.frame.columns and name not in self.roles
                is_asked = role == "label" and self.keys.label_column
                if role not in self.settled and is_free and not is_asked:
                    self.settle(role, name, "as in training")

    def give(self, column: Column | str, role: str, reason: str) -> None:
        self.roles[column if isinstance(column, str) else column.name] = role, reason

    def settle(self, role: str, name: str | None, reason: str) -> None:
        self.settled.add(role)
        if name in self.roles:
            raise UserError(
                f"column {name!r} cannot be both the {self.roles[name][0]} and the {role}"
            )
        if name:
            self.give(name, role, reason)

    def choose(self, role: str, found: Sequence[Column], reason: str) -> None:
        """Give the role to the one column that could have it, if it is still open."""
        if role in self.settled or not found:
            return
        if len(found) > 1:
            raise self.ask(role, found)
        self.settle(role, found[0].name, reason)

    def ask(self, role: str, found: Sequence[Column], cause: str = "") -> UserError:
        key, options = _KEY_OF[role], [column.name for column in found[:4]]
        cause = cause or f"{' or '.join(map(repr, options))} could be the {role}"
        options += [NONE] * (role != "label")
        return UserError(f"{cause}; set {' or '.join(as_key(key, name) for name in options)}")

    @property
    def spare(self) -> list[Column]:
        return [c for n, c in self.frame.columns.items() if n not in self.roles and not c.is_empty]

    def named(self, pattern: re.Pattern[str]) -> list[Column]:
        return [column for column in self.spare if is_named(column, pattern)]

    def having(self, *roles: str) -> list[str]:
        return [name for role in roles for name, (own, _) in self.roles.items() if own == role]

    def one(self, role: str) -> str | None:
        return next(iter(self.having(role)), None)

    def column(self, role: str) -> Column | None:
        return next((self.frame[name] for name in self.having(role)), None)

    def called(self, asked: str, key: str, among: Iterable[str] | None = None) -> str | None:
        """The column that the user named, in any case. None if they said that there is none."""
        known = list(self.frame.columns if among is None else among)
        found = [n for n in known if n == asked] or [n for n in known if n.lower() == asked.lower()]
        if len(found) != 1 and (found or asked != NONE):
            count = len(found) or "no"
            raise UserError(
                f"data.{key}: {count} columns are called {asked!r} among {listed(known)}"
            )
        return found[0] if found else None

    def check_names_differ(self) -> None:
        if twice := [name for name, n in Counter(self.frame.header).items() if name and n > 1]:
            raise UserError(f"two columns are called {twice[0]!r}; give each a name of its own")

    def named_labels(self) -> list[Column]:
        found, has_x = self.named(names.LABEL), "x" in map(str.lower, self.frame.columns)
        return [column for column in found if column.name.lower() != "y"] or found * (not has_x)

    def choose_units(self) -> None:
        self.choose("subject", self.named(names.SUBJECT), "its name")
        sessions = [column for column in self.named(names.SESSION) if gathers(column)]
        if sessions and "session" not in self.settled:
            coarsest = min(sessions, key=lambda column: column.n_distinct)
            self.settle("session", coarsest.name, "its name")

    def ask_about_groups(self, spare: Sequence[Column], rows: np.ndarray) -> None:
        """A column that gathers series may be their subject, which only the user knows.

        `rows` has one row of each series, or of each stretch of time.
        """
        label = self.column("label")
        units = (self.frame[name] for name in self.having("subject", "session"))
        is_known = self.keys.group_column or any(unit.n_distinct > 1 for unit in units)
        if is_known or not self.purpose.is_dealt:
            return
        found = [
            column
            for column in spare
            if column.is_discrete
            and _MIN_GROUPS <= column.n_distinct <= len(rows) / 2
            and not (label and renames(column.take(rows), label.take(rows)))
            and not counts_up(column)
        ]
        if found:
            raise self.ask(
                "subject",
                found,
                f"{found[0].name!r} gathers the series into {found[0].n_distinct} groups. If a "
                "model must work on new ones, as with subjects, the folds must keep each whole",
            )

    def schema(self, label: Column | None, n_series: int, **found: Any) -> Schema:
        keys, trained = self.keys, self.purpose.trained or Schema()
        labels_file = keys.labels_file and PurePath(keys.labels_file).name
        return Schema(
            has_header=bool(self.frame.header),
            label=self.one("label") if self.purpose.labels else None,
            are_targets=self.are_targets(label, int(n_series)),
            ignore_labels=tuple(keys.ignore_labels or trained.ignore_labels),
            labels_file=labels_file or trained.labels_file,
            path_pattern=keys.path_pattern or trained.path_pattern,
            subject=self.one("subject"),
            session=self.one("session"),
            time=self.one("time"),
            channel_column=self.one("sensor"),
            window=keys.window or trained.window,
            hop=keys.hop or trained.hop,
            **found,
        )

    def are_targets(self, label: Column | None, n_series: int) -> bool:
        """Fractions that seldom repeat."""
        task = self.keys.task if self.keys.task != "auto" else self.frame.declared.get("task")
        if task or not label or self.purpose.trained:
            return task == "regression" if task else (self.purpose.trained or Schema()).are_targets
        has_fractions = not (label.is_discrete or label.is_empty or label.is_typed_time)
        return has_fractions and label.n_distinct > max(_MAX_FRACTIONAL_CLASSES, n_series / 2)

    def _is_an_end(self, asked: str) -> bool:
        return asked in ("first", "last") and asked not in self.frame.columns


def is_named(column: Column, *patterns: re.Pattern[str]) -> bool:
    return any(pattern.fullmatch(column.name.lower()) for pattern in patterns)


def gathers(column: Column) -> bool:
    """Each value is in two rows on average."""
    return not column.has_fractions and 2 * column.n_distinct <= len(column)


def repeats(column: Column) -> bool:
    return 2 <= column.n_distinct <= len(column) / 2


def counts_up(column: Column) -> bool:
    """By one, with a fresh start at most now and then, as in files that were joined."""
    if column.is_text or not column.is_discrete or len(column) < 3:
        return False
    return bool((np.diff(column.numbers[:10_000]) == 1).mean() >= 0.9)


def run_length(column: Column) -> float:
    """For how many rows it holds a value, on average."""
    places = column.distinct[0]
    return len(places) / (1 + np.count_nonzero(places[1:] != places[:-1]))


def without_codes(columns: Sequence[Column]) -> list[Column]:
    """Without numbers that only stand for the names in another of them."""
    texts = [column for column in columns if column.is_text]
    return [c for c in columns if c.is_text or not any(renames(c, text) for text in texts)]


def renames(one: Column, other: Column) -> bool:
    """Whether each value of one stands for one value of the other."""
    if one.n_distinct != other.n_distinct:
        return False
    pairs = one.distinct[0] * np.int64(len(other.distinct[1])) + other.distinct[0]
    return len(np.unique(pairs)) == len(one.distinct[1])
