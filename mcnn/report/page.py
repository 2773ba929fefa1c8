"""Sections of findings, tables and pictures, written as files and as one HTML page."""

import base64
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from mcnn.report.drawing import Picture
from mcnn.report.folder import write_folder
from mcnn.report.table_formats import Table, to_csv, to_latex, to_markdown

_TABLE_FORMATS = {"csv": to_csv, "md": to_markdown, "tex": to_latex}


@dataclass
class Section:
    """`numbers` goes into summary.json under `key`. With no `title`, findings head the page."""

    key: str
    title: str
    findings: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    numbers: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Report:
    """Where the page is, and its findings as lines for a terminal."""

    index: Path
    findings: list[str]


def write_page(
    out: Path, command: str, title: str, sections: list[Section], csv_only: list[Table]
) -> Report:
    """Write index.html, a file for each table and picture in each format, and summary.json."""
    texts = {f"{table.name}.csv": to_csv(table) for table in csv_only}
    texts["index.html"] = _html(title, sections)
    contents: dict[str, bytes] = {}
    lines = []
    for section in sections:
        for table in section.tables:
            texts |= {f"{table.name}.{kind}": to(table) for kind, to in _TABLE_FORMATS.items()}
        for picture in section.pictures:
            contents |= picture.files
        if section.title and section.findings:
            lines += [section.title, *(f"  {finding}" for finding in section.findings)]
        else:
            lines += section.findings
    contents |= {name: text.encode() for name, text in texts.items()}
    write_folder(out, command, contents, {section.key: section.numbers for section in sections})
    return Report(out / "index.html", lines)


def _html(title: str, sections: list[Section]) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    template = (files("mcnn.report") / "index.html.j2").read_text(encoding="utf-8")
    return environment.from_string(template).render(title=title, sections=sections) + "\n"
