"""The two formats whose header declares their layout: aeon's .ts and Weka's .arff."""

import re

import numpy as np

from mcnn.data.files.source import Line
from mcnn.data.labels import parse_labels
from mcnn.data.reading import Reading, Wanted
from mcnn.data.values import check_not_empty, parse_values
from mcnn.errors import UserError

_TAG = re.compile(r"\s*@[a-z]+(\s|$)", re.IGNORECASE)
_ARFF_NAME = re.compile(r"""^('[^']*'|"[^"]*"|[^\s{]+)\s*""")
_ARFF_LABEL = re.compile(r"""(.*?),\s*(?:'([^']*)'|"([^"]*)")\s*""")


def is_declared(lines: list[Line]) -> bool:
    """By a tag at the start, or by @data, which any text may precede."""
    first = next((line for line in lines if not _is_comment(line)), lines[0])
    return bool(_TAG.match(first.text)) or any(
        len(line.text) < 20 and line.text.strip().lower() == "@data" for line in lines
    )


def read_declared(lines: list[Line], wanted: Wanted) -> Reading:
    tags, cases = _split_header([line for line in lines if not _is_comment(line)])
    step = (wanted.schema or {}).get("step")
    if _is_enabled(tags, "timestamps"):
        from mcnn.data.stamped import read_stamped  # It needs pandas, which is slow to import.

        labelled = _is_enabled(tags, "classlabel") or _is_enabled(tags, "targetlabel")
        X, label_cells, step = read_stamped(cases, labelled, step)
    else:
        X, label_cells = (_read_arff if "attribute" in tags else _read_ts)(tags, cases)
    check_not_empty(X, cases)
    if not label_cells and wanted.labels is True:
        raise UserError(f"{lines[0].source}: its header declares no labels")
    are_targets = _is_enabled(tags, "targetlabel")
    y = parse_labels(label_cells, wanted.labels, are_targets) if label_cells else None
    return Reading(X, y, schema={"step": step})


def _is_comment(line: Line) -> bool:
    return line.text.lstrip().startswith(("#", "%"))


def _split_header(lines: list[Line]) -> tuple[dict[str, list[str]], list[Line]]:
    """What follows each @tag, and the lines after @data."""
    tags: dict[str, list[str]] = {}
    for index, line in enumerate(lines):
        tag, *rest = line.text.strip().split(maxsplit=1)
        if not tag.startswith("@"):
            continue  # aeon passes over any other text in a header.
        if tag.lower() == "@data" and lines[index + 1 :]:
            return tags, lines[index + 1 :]
        tags.setdefault(tag[1:].lower(), []).append("".join(rest))
    raise lines[-1].error("the file ends before any series, which follow @data")


def _is_enabled(tags: dict[str, list[str]], tag: str) -> bool:
    return tags.get(tag, [""])[-1].lower().startswith("true")


def _read_ts(tags: dict[str, list[str]], cases: list[Line]) -> tuple[np.ndarray, list[Line]]:
    enabled = {tag for tag in tags if _is_enabled(tags, tag)}
    labelled = bool(enabled & {"classlabel", "targetlabel"})
    if "classlabel" not in tags and not labelled:
        # aeon then assumes labels. They are there unless the last part is a whole channel.
        labelled = all(
            ":" in case.text and "," not in case.text.rpartition(":")[2] for case in cases
        )
    n_channels = cases[0].text.count(":") + 1 - labelled
    channels, label_cells = [], []
    for case in cases:
        parts = case.text.split(":")
        if labelled:
            if len(parts) == 1:
                raise case.error("no ':label' ends the series; is the line cut short?")
            label_cells.append(case._replace(text=parts.pop()))
        if len(parts) != n_channels:
            raise case.error(f"{len(parts)} channels where the first series has {n_channels}")
        channels += [case._replace(text=part) for part in parts]
    if "equallength" in enabled:
        _check_lengths(channels, channels[0].text.count(",") + 1, "the first series has")
    X = parse_values(channels, ",")
    return (X if n_channels == 1 else X.reshape(len(cases), n_channels, -1)), label_cells


def _read_arff(tags: dict[str, list[str]], cases: list[Line]) -> tuple[np.ndarray, list[Line]]:
    types = [_ARFF_NAME.sub("", attribute).lower() for attribute in tags["attribute"]]
    if "relational" in types or cases[0].text.lstrip().startswith("{"):
        raise cases[0].error("relational and sparse ARFF are not supported; use the .ts file")
    labelled = types[-1].startswith(("{", "string"))
    rows, label_cells = cases, []
    if labelled:
        rows, label_cells = map(list, zip(*map(_split_arff_label, cases), strict=True))
    _check_lengths(rows, len(types) - labelled, "the header declares")
    return parse_values(rows, ","), label_cells


def _split_arff_label(case: Line) -> tuple[Line, Line]:
    values, _, label = case.text.rpartition(",")
    if label.rstrip().endswith(("'", '"')) and (quoted := _ARFF_LABEL.fullmatch(case.text)):
        values, label = quoted[1], quoted[2] or quoted[3] or ""
    return case._replace(text=values), case._replace(text=label)


def _check_lengths(rows: list[Line], length: int, authority: str) -> None:
    for row in rows:
        if (found := row.text.count(",") + 1) != length:
            raise row.error(f"{found} values where {authority} {length}")
