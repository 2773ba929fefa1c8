"""How a dataset is read and dealt, as text."""

from collections.abc import Iterable, Sequence
from itertools import groupby

import numpy as np

from mcnn.data.keys import KEY_NAMES, NONE, Keys, as_key
from mcnn.data.reader import LAYOUT
from mcnn.data.reading import Reading, counted, listed
from mcnn.data.splits.trials import Trial

_MOST_ROWS = 20


def describe_reading(reading: Reading, keys: Keys) -> str:
    roles = dict(reading.roles)
    layout, reason = roles.pop(LAYOUT)
    row = "a time point" if layout == "long" else "a series"
    columns = [
        (*role, listed([name for name, _ in same]))
        for role, same in groupby(roles.items(), key=lambda item: item[1])
    ]
    sections = {
        "Series": reading.facts(),
        "Layout": [f"{layout}: each row is {row} ({reason})"],
        "Columns": _table([("role", "why", "columns"), *columns]) if columns else [],
        "Classes": _classes(reading),
        "Left out": reading.left_out or ["nothing"],
        "Keys that fix this reading": [" ".join(fixing_keys(reading, keys)) or "none are needed"],
    }
    return "\n".join(_section(title, lines) for title, lines in sections.items() if lines)


def describe_folds(trial: Trial, reading: Reading) -> str:
    """What the trial's description adds to the reading's, and a row for each fold."""
    lines = trial.description.removeprefix(reading.describe()).strip("; ").split("; ")
    if trial.folds is not None:
        rows = [("fold", "training", "test", "test classes", f"test {trial.split_by or ''}")]
        y, groups = trial.data.y_train, trial.test_groups
        for fold, (train, test) in enumerate(trial.fold_rows()):
            own = [] if groups is None else np.unique(groups[test]).astype(str).tolist()
            is_named = trial.split_by in ("subject", "session")
            held_out = listed(own, 6) if is_named else str(len(own) or "")
            n_classes = "" if y.dtype.kind == "f" else str(len(np.unique(y[test])))
            rows.append((str(fold), f"{len(train):,}", f"{len(test):,}", n_classes, held_out))
        lines += _table([row[: 5 - (groups is None)] for row in rows])
    return _section("Folds" if trial.folds is not None else "Split", lines)


def fixing_keys(reading: Reading, keys: Keys) -> list[str]:
    """The user's keys, and those that would leave nothing to be guessed."""
    schema, found = reading.schema, {}
    own = {name for name, (_, why) in reading.roles.items() if why != "data.path_pattern"} - {
        "file"
    }
    ids = [
        name for name in schema.ids if name not in (schema.subject, schema.session, schema.label)
    ]
    if schema.layout == "long" or schema.has_header or schema.label != "label":
        found = {"layout": schema.layout, "label_column": schema.label}
        found |= {"group_column": schema.subject, "channel_column": schema.channel_column}
    if schema.layout == "long":
        found |= {
            "time_column": schema.time or NONE,
            "id_column": ids[0] if len(ids) == 1 else None,
        }
    found = {k: v for k, v in found.items() if v and (k == "layout" or v in own | {NONE})}
    if schema.layout == "long":
        found["channels"] = schema.channels  # type: ignore[assignment]
    given = {
        name: value for name in KEY_NAMES if (value := getattr(keys, name)) not in (None, "auto")
    }
    return [as_key(name, (found | given)[name]) for name in KEY_NAMES if name in found | given]


def _classes(reading: Reading) -> list[str]:
    y = reading.y
    if y is None or y.dtype.kind == "f":
        return [] if y is None else [f"none; the targets run from {y.min():.4g} to {y.max():.4g}"]
    classes, counts = np.unique(y, return_counts=True)
    unit = next(iter(reading.units), None)
    rows = [
        (
            str(name),
            counted(n, "series"),
            f"in {counted(len(set(reading.units[unit][y == name])), unit)}" if unit else "",
        )
        for name, n in zip(classes[:_MOST_ROWS], counts, strict=False)
    ]
    return _table(rows) + [f"and {len(classes) - _MOST_ROWS} more"] * (len(classes) > _MOST_ROWS)


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _section(title: str, lines: Iterable[str]) -> str:
    return "\n  ".join([title, *lines])
