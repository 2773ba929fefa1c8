"""What was read from a file, and the line that tells the user so."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mcnn.data.labels import Labels

if TYPE_CHECKING:
    from mcnn.data.windows import Cuts


class Wanted(NamedTuple):
    """What the caller knows of a file; see `read_series`."""

    labels: Labels = True
    n_timepoints: int | None = None
    label_column: str | None = None
    id_column: str | None = None
    time_column: str | None = None
    group_column: str | None = None
    window: int | None = None
    hop: int | None = None
    schema: Mapping[str, Any] | None = None  # that of the training file

    def like(self, schema: Mapping[str, Any] | None) -> "Wanted":
        """For a file that is to be read as training's was."""
        known = schema or {}
        return self._replace(schema=schema, window=known.get("window"), hop=known.get("hop"))


class Reading(NamedTuple):
    X: np.ndarray
    y: np.ndarray | None
    origin: str = ""  # the column that held the labels
    left_out: Sequence[str] = ()
    groups: np.ndarray | None = None  # each series' subject
    group_column: str | None = None
    keys: Mapping[str, np.ndarray] = {}  # the columns that say which series is which
    cuts: "Cuts | None" = None  # if the series are windows
    notes: Sequence[str] = ()
    schema: Mapping[str, Any] = {}  # what it takes to read another file alike, as JSON data
    # Each series' "subject", "session" and "recording", coarsest first, for those that are known.
    units: Mapping[str, np.ndarray] = {}
    sequence: np.ndarray | None = None  # each series' place in time; None is the order they are in

    @property
    def lengths(self) -> np.ndarray:
        X = self.X.reshape(len(self.X), -1, self.X.shape[-1])
        return X.shape[2] - (~np.isnan(X).all(axis=1))[:, ::-1].argmax(axis=1)

    @property
    def kept_together(self) -> np.ndarray | None:
        """Series that share one of these must not be on both sides of a split."""
        if self.groups is not None and len(np.unique(self.groups)) > 1:
            return self.groups
        return self.cuts.recordings if self.cuts else None

    def without_empty_series(self) -> "Reading":
        kept = ~np.isnan(self.X).reshape(len(self.X), -1).all(axis=1)
        if kept.all() or not kept.any():
            return self
        return self._replace(
            X=self.X[kept],
            y=None if self.y is None else self.y[kept],
            groups=None if self.groups is None else self.groups[kept],
            keys={name: column[kept] for name, column in self.keys.items()},
            cuts=self.cuts and type(self.cuts)(*(part[kept] for part in self.cuts)),
            notes=[*self.notes, f"{np.count_nonzero(~kept)} series with no values left out"],
        )

    def describe(self) -> str:
        """Such as "30 series, 1 channel, 12 points; 3 classes from column 'outcome'"."""
        lengths, n_channels = self.lengths, self.X[0].size // self.X.shape[-1]
        points = " to ".join(map(str, sorted({lengths.min(), lengths.max()})))
        parts = [
            f"{len(lengths)} series, {n_channels} channel{'s' * (n_channels > 1)}, {points} points"
        ]
        if self.y is None:
            parts.append("no labels")
        else:
            n_classes = len(np.unique(self.y))
            kind = f"{n_classes} class{'es' * (n_classes > 1)}"
            kind = "real-valued targets" if self.y.dtype.kind == "f" else kind
            parts.append(f"{kind} from {self.origin}" if self.origin else kind)
        if self.groups is not None:
            parts.append(f"{len(np.unique(self.groups))} subjects from {self.group_column!r}")
        parts += self.notes
        if self.left_out:
            parts.append(f"left out column {', '.join(self.left_out)}")
        return "; ".join(parts)
