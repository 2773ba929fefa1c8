"""The two formats whose header declares their layout: aeon's .ts and Weka's .arff."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from mcnn.data import limits
from mcnn.data.files.cells import MISSING
from mcnn.data.files.frame import Frame, frame_of
from mcnn.data.files.source import File, Line

# A tag at the start, or @data, which any text may precede.
_START = re.compile(r"\A(\s*[#%].*\n)*\s*@[a-z]+\s|^[ \t]*@data[ \t]*$", re.IGNORECASE | re.M)
_ARFF_NAME = re.compile(r"""^('[^']*'|"[^"]*"|[^\s{]+)\s*""")
_ARFF_LABEL = re.compile(r"""(.*?),\s*(?:'([^']*)'|"([^"]*)")\s*""")
_PAIR = re.compile(r"\(([^()]*),([^(),]*)\)")
_BETWEEN_CHANNELS = re.compile(r":(?![^()]*\))")  # Times have colons too.

Tags = dict[str, list[str]]


def is_declared(file: File) -> bool:
    _, text = next(file.blocks(), (1, ""))
    return "@" in text and bool(_START.search(text))


def read_declared(file: File) -> Frame:
    limits.check_lines(file.source, file.count_lines())
    lines = [
        Line(file.source, number, text)
        for first, block in file.blocks()
        for number, text in enumerate(block.split("\n"), first)
        if text.lstrip()[:1] not in ("", "#", "%")
    ]
    tags, cases = _split_header(lines)
    if _is_enabled(tags, "timestamps"):
        frame = _read_stamped(cases, _is_labelled(tags))
    else:
        X, labels = (_read_arff if "attribute" in tags else _read_ts)(tags, cases)
        frame = _frame(pd.DataFrame({"label": labels} if labels else {}, range(len(X))), cases)
        frame.series = X
    if _is_enabled(tags, "targetlabel"):
        frame.declared["task"] = "regression"
    return frame


def _frame(table: pd.DataFrame, rows: list[Line]) -> Frame:
    frame = frame_of(table, rows[0].source, lines=np.array([row.number for row in rows]))
    frame.header, frame.places = None, frame.places._replace(unit="line")
    for column in frame.columns.values():
        column.places = frame.places
    return frame


def _split_header(lines: list[Line]) -> tuple[Tags, list[Line]]:
    """What follows each @tag, and the lines after @data."""
    tags: Tags = {}
    for index, line in enumerate(lines):
        tag, *rest = line.text.strip().split(maxsplit=1)
        if not tag.startswith("@"):
            continue  # aeon passes over any other text in a header.
        if tag.lower() == "@data" and lines[index + 1 :]:
            return tags, lines[index + 1 :]
        tags.setdefault(tag[1:].lower(), []).append("".join(rest))
    raise lines[-1].error("the file ends before any series, which follow @data")


def _is_enabled(tags: Tags, tag: str) -> bool:
    return tags.get(tag, [""])[-1].lower().startswith("true")


def _is_labelled(tags: Tags) -> bool:
    return _is_enabled(tags, "classlabel") or _is_enabled(tags, "targetlabel")


def _read_ts(tags: Tags, cases: list[Line]) -> tuple[np.ndarray, list[str]]:
    labelled = _is_labelled(tags)
    if "classlabel" not in tags and not labelled:
        # aeon then assumes labels. They are there unless the last part is a whole channel.
        labelled = all(
            ":" in case.text and "," not in case.text.rpartition(":")[2] for case in cases
        )
    n_channels = cases[0].text.count(":") + 1 - labelled
    channels, labels = [], []
    for case in cases:
        parts = case.text.split(":")
        if labelled:
            if len(parts) == 1:
                raise case.error("no ':label' ends the series; is the line cut short?")
            labels.append(parts.pop())
        if len(parts) != n_channels:
            raise case.error(f"{len(parts)} channels where the first series has {n_channels}")
        channels += [case._replace(text=part) for part in parts]
    if _is_enabled(tags, "equallength"):
        _check_lengths(channels, channels[0].text.count(",") + 1, "the first series has")
    return _values(channels).reshape(len(cases), n_channels, -1), labels


def _read_stamped(cases: list[Line], labelled: bool) -> Frame:
    """As a long table with a row for each (time, value) pair."""
    n_channels = len(_BETWEEN_CHANNELS.split(cases[0].text)) - labelled
    rows, lines = [], []
    for number, case in enumerate(cases):
        parts = _BETWEEN_CHANNELS.split(case.text)
        if len(parts) != n_channels + labelled or not n_channels:
            found = len(parts) - labelled
            raise case.error(f"{found} channels where {n_channels or 1} are expected")
        for channel, part in enumerate(parts[:n_channels], 1):
            pairs = _PAIR.findall(part)
            if not pairs or _PAIR.sub("", part).strip(", \t"):
                raise case.error("a channel is not a list of (time,value) pairs")
            rows += [(number, channel, *pair, *parts[n_channels:]) for pair in pairs]
            lines += [case] * len(pairs)
    names = ["series", "channel", "time", "value", *["label"] * labelled]
    frame = _frame(pd.DataFrame(rows, columns=names), lines)
    frame.declared |= {"layout": "long", "id_column": "series", "channel_column": "channel"}
    return frame


def _read_arff(tags: Tags, cases: list[Line]) -> tuple[np.ndarray, list[str]]:
    types = [_ARFF_NAME.sub("", attribute).lower() for attribute in tags["attribute"]]
    if "relational" in types or cases[0].text.lstrip().startswith("{"):
        raise cases[0].error("relational and sparse ARFF are not supported; use the .ts file")
    labelled = types[-1].startswith(("{", "string"))
    rows, labels = cases, []
    if labelled:
        rows, labels = map(list, zip(*map(_split_arff_label, cases), strict=True))
    _check_lengths(rows, len(types) - labelled, "the header declares")
    return _values(rows)[:, None], labels


def _split_arff_label(case: Line) -> tuple[Line, str]:
    values, _, label = case.text.rpartition(",")
    if label.rstrip().endswith(("'", '"')) and (quoted := _ARFF_LABEL.fullmatch(case.text)):
        values, label = quoted[1], quoted[2] or quoted[3] or ""
    return case._replace(text=values), label


def _check_lengths(rows: list[Line], length: int, authority: str) -> None:
    for row in rows:
        if (found := row.text.count(",") + 1) != length:
            raise row.error(f"{found} values where {authority} {length}")


def _values(rows: list[Line]) -> np.ndarray:
    """NaN for missing values, and after the end of short rows."""
    lengths = [row.text.count(",") + 1 for row in rows]
    limits.check_values(rows[0].source, len(rows), max(lengths))
    values = np.full((len(rows), max(lengths)), np.nan)
    for series, row, length in zip(values, rows, lengths, strict=True):
        with suppress(ValueError):
            series[:length] = np.loadtxt([row.text or "nan"], delimiter=",", comments=None)
            continue
        for place, cell in enumerate(map(str.strip, row.text.split(","))):
            try:
                series[place] = np.nan if cell.lower() in MISSING else float(cell)
            except ValueError:
                raise row.error(f"value {place + 1}, {cell[:40]!r}, is not a number") from None
    return values
