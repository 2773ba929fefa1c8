"""Which column is what, and how series are cut. A model keeps it, to read new data alike."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, Self


@dataclass(frozen=True)
class Schema:
    """Without a header, columns are called "1", "2", ... and each row's last cell is "last"."""

    layout: Literal["wide", "long"] = "wide"  # a row is a series, or a time point
    has_header: bool = False
    label: str | None = None
    are_targets: bool = False  # whether the labels are numbers to predict
    ignore_labels: tuple[str, ...] = ()
    labels_file: str | None = None
    path_pattern: str | None = None
    subject: str | None = None
    session: str | None = None
    ids: tuple[str, ...] = ()  # Together they tell recordings apart. The coarsest comes first.
    time: str | None = None
    day: str | None = None  # where `time` has only the time of day
    packing: str | None = None  # the format of times such as 20260131
    rate: float | None = None
    step: float | None = None  # between points, in the clock's unit
    channel_column: str | None = None  # where each row holds one channel
    channels: tuple[str, ...] = ()
    points: tuple[tuple[str, ...], ...] = ()  # each channel's columns, in a wide table's header
    left_out: tuple[str, ...] = ()  # With no header, every other column is a point.
    window: int | None = None
    hop: int | None = None

    def to_json(self) -> dict[str, Any]:
        """Without what is unset, so that a new field changes no run's identity."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: _nested(value, list) for name, value in values.items() if value}

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        return cls(**{name: _nested(value, tuple) for name, value in values.items()})


def _nested(value: Any, kind: type) -> Any:
    return kind(_nested(v, kind) for v in value) if isinstance(value, list | tuple) else value
