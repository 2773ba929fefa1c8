"""The series that were read, and the line that tells the user so."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mcnn.data.schema import Schema


class Cuts(NamedTuple):
    """Stretches of recordings that lie end to end."""

    recordings: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray


class Reading(NamedTuple):
    X: np.ndarray
    y: np.ndarray | None
    schema: Schema = Schema()
    # Each series' "subject", "session" and "recording", coarsest first, for those that are known.
    units: Mapping[str, np.ndarray] = {}
    sequence: np.ndarray | None = None  # each series' place in time; None is the order they are in
    cuts: Cuts | None = None  # if the series are parts of recordings
    keys: Mapping[str, np.ndarray] = {}  # the columns that say which series is which
    is_labelled: np.ndarray | None = None  # if some series have no label, and `y` means nothing
    notes: Sequence[str] = ()
    left_out: Sequence[str] = ()
    roles: Mapping[str, tuple[str, str]] = {}  # each column's, with the reason

    @property
    def lengths(self) -> np.ndarray:
        X = self.X.reshape(len(self.X), -1, self.X.shape[-1])
        return X.shape[2] - (~np.isnan(X).all(axis=1))[:, ::-1].argmax(axis=1)

    def only(self, kept: np.ndarray, why: str) -> "Reading":
        """Those series. The rest are counted among what is left out."""
        if kept.all():
            return self
        arrays = {name: getattr(self, name) for name in ("X", "y", "sequence", "is_labelled")}
        return self._replace(
            **{name: array[kept] for name, array in arrays.items() if array is not None},
            units={name: column[kept] for name, column in self.units.items()},
            keys={name: column[kept] for name, column in self.keys.items()},
            cuts=self.cuts and Cuts(*(part[kept] for part in self.cuts)),
            left_out=[*self.left_out, f"{counted(np.count_nonzero(~kept), 'series')} {why}"],
        )

    def labelled(self) -> "Reading":
        known = self.is_labelled
        return (
            self if known is None else self.only(known, "with no label")._replace(is_labelled=None)
        )

    def describe(self) -> str:
        return "; ".join([*self.facts(), *(f"left out {part}" for part in self.left_out)])

    def facts(self) -> list[str]:
        """Such as "30 series, 1 channel, 12 points" and "3 classes from column 'outcome'"."""
        lengths, n_channels = self.lengths, self.X[0].size // self.X.shape[-1]
        points = " to ".join(map(str, sorted({lengths.min(), lengths.max()})))
        parts = [f"{len(lengths)} series, {counted(n_channels, 'channel')}, {points} points"]
        if self.y is None:
            parts.append("no labels")
        else:
            y = self.y if self.is_labelled is None else self.y[self.is_labelled]
            kind = "real-valued targets" if y.dtype.kind == "f" else counted(len(set(y)), "class")
            parts.append(kind + self._origin())
        for unit in ("subject", "session"):
            if (column := getattr(self.schema, unit)) and unit in self.units:
                parts.append(f"{counted(len(set(self.units[unit])), unit)} from {column!r}")
        return [*parts, *self.notes]

    def _origin(self) -> str:
        schema, label = self.schema, self.schema.label
        if not label:
            return f" from {schema.labels_file}" if schema.labels_file else ""
        if f"{{{label}}}" in (schema.path_pattern or ""):
            return " from the paths"
        if schema.has_header or label.isdigit():
            return f" from column {label!r}" if schema.has_header else f" from column {label}"
        return {"last": " from the last column", "label": ""}.get(label, f" from {label!r}")


def counted(n: int | np.integer, noun: str) -> str:
    plural = noun if noun.endswith("ies") else noun + ("es" if noun.endswith("s") else "s")
    return f"{n:,} {noun if n == 1 else plural}"


def listed(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names if len(names) <= most else [*names[: most - 3], "...", *names[-2:]])
