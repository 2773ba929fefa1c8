"""Sections of findings, tables and pictures, written as files and as one HTML page."""

import base64
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2

from mcnn.report.drawing import Picture
from mcnn.report.folder import write_folder
from mcnn.report.table_formats import Table, to_csv, to_latex, to_markdown

_TABLE_FORMATS = {"csv": to_csv, "md": to_markdown, "tex": to_latex}
_MEDIA_TYPES = {".png": "image/png", ".pdf": "application/pdf", ".csv": "text/csv"}


@dataclass
class Section:
    """`numbers` goes into summary.json under `key`. With no `title`, only findings are shown."""

    key: str
    title: str
    findings: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    numbers: dict[str, Any] = field(default_factory=dict)
    glossary: dict[str, str] = field(default_factory=dict)

    def as_files(self) -> "Section":
        """Its tables and numbers, with no place on the page."""
        return Section(self.key, "", tables=self.tables, numbers=self.numbers)


@dataclass(frozen=True)
class Report:
    """Where the page is, and its findings as lines for a terminal."""

    index: Path
    findings: list[str]


def write_page(
    out: Path, command: str, title: str, sections: list[Section], csv_only: list[Table]
) -> Report:
    """Write index.html, a file for each table and picture in each format, and summary.json."""
    contents = {f"{table.name}.csv": to_csv(table).encode() for table in csv_only}
    lines = []
    for section in sections:
        for table in section.tables:
            formats = _TABLE_FORMATS if len(table.head[0]) > 1 else {"csv": to_csv}
            contents |= {f"{table.name}.{kind}": to(table).encode() for kind, to in formats.items()}
        for picture in section.pictures:
            contents |= picture.files
        if section.title and section.findings:
            lines += [section.title, *(f"  {finding}" for finding in section.findings)]
        else:
            lines += section.findings
    unplaced = [*(table for part in sections if not part.title for table in part.tables), *csv_only]
    contents["index.html"] = _html(title, sections, unplaced, contents).encode()
    write_folder(out, command, contents, {section.key: section.numbers for section in sections})
    return Report(out / "index.html", lines)


def _html(
    title: str, sections: list[Section], unplaced: list[Table], contents: dict[str, bytes]
) -> str:
    """The page holds every file, so that it can be sent alone."""

    def as_url(name: str) -> str:
        kind = _MEDIA_TYPES.get(Path(name).suffix, "text/plain")
        return f"data:{kind};base64,{base64.b64encode(contents[name]).decode()}"

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mcnn.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["as_url"] = as_url
    return environment.get_template("index.html.j2").render(
        title=title,
        sections=[section for section in sections if section.title],
        notices=[line for section in sections if not section.title for line in section.findings],
        further_files=[f"{table.name}.csv" for table in unplaced],
    )
