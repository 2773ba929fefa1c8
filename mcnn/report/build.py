"""Building a report folder from run records or from a table of errors."""

import base64
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import jinja2

from mcnn.data.catalogue import paper_datasets
from mcnn.errors import UserError
from mcnn.report import DEFAULT_ALPHA, lineups, sections
from mcnn.report.columns import MCNN, PAPER_MCNN, Column, pool_records
from mcnn.report.comparison import Comparison
from mcnn.report.folder import write_folder
from mcnn.report.records import read_records
from mcnn.report.sections import Section
from mcnn.report.table_formats import Table, to_csv, to_latex, to_markdown
from mcnn.report.tables import spread_table
from mcnn.report.wording import alphabetical

_TABLE_FORMATS = {"csv": to_csv, "md": to_markdown, "tex": to_latex}


@dataclass(frozen=True)
class Report:
    """Where the page is, and its findings as lines for a terminal."""

    index: Path
    findings: list[str]


def build_report(
    runs: Path,
    out: Path,
    expected: list[str] | None = None,
    *,
    control: str | None = None,
    alpha: float = DEFAULT_ALPHA,
    as_printed: bool = False,
) -> Report:
    """Write the report on the records under `runs` to `out`.

    The report names those of the `expected` datasets, by default the paper's 44, that were not run.
    """
    columns = pool_records(read_records(runs))
    chosen = lineups.choose_control(columns, control)
    paper = lineups.against_paper(columns, chosen, as_printed=as_printed)
    modern = lineups.against_modern(columns, chosen)
    measured = lineups.among_measured(columns, chosen)
    resampled = lineups.over_resamples(columns, chosen)
    main = paper or measured or resampled
    assert main is not None, "the control has a run on the default split or on another"
    run = chosen.runs["dataset"] if main is resampled else chosen.default_split.index
    coverage = _coverage(chosen, set(run), expected if expected is not None or paper else [])
    main.notes.extend(coverage.findings)

    title = "Against the paper's baselines" if paper else "The methods run here"
    parts = [coverage, sections.main_section(title, main, alpha)]
    if paper and len(paper.pair(MCNN, PAPER_MCNN)):
        parts.append(sections.paper_section(paper))
    if modern:
        parts.append(sections.modern_section(modern, alpha))
    if paper and measured and measured.rivals and measured.counted != paper.counted:
        parts.append(sections.side_section("measured", "On every dataset run", measured, alpha))
    if resampled and resampled is not main:
        parts.append(sections.side_section("resampled", "Over resamples", resampled, alpha))
    parts.append(sections.runs_section(columns, main))
    return _write(out, "MCNN benchmark", parts, [spread_table(columns)])


def build_errors_report(
    comparison: Comparison, source: Path, out: Path, alpha: float = DEFAULT_ALPHA
) -> Report:
    """Write the report on a table of errors that was read from `source`."""
    section = sections.main_section("Errors, ranks and tests", comparison, alpha)
    section.findings += comparison.notes
    if source.resolve() in [(out / f"{table.name}.csv").resolve() for table in section.tables]:
        raise UserError(f"The report would overwrite {source}. Choose another --out.")
    return _write(out, f"The methods in {source.name}", [section], [])


def _coverage(control: Column, run: set[str], expected: list[str] | None) -> Section:
    asked_for = expected is not None
    expected = paper_datasets() if expected is None else expected
    not_run = alphabetical(set(expected) - run)
    n_expected = len(set(expected))
    n_run = n_expected - len(not_run)
    numbers = {"n_run": n_run, "n_expected": n_expected, "not_run": not_run}
    section = Section("datasets", "", numbers=numbers)
    if not_run:
        finding = f"{control.name} was run on {n_run} of {n_expected} datasets"
        finding += "." if asked_for else " in the paper."
        # Someone who tried a dataset or two has no use for a list of all the others.
        if asked_for or n_run >= len(not_run):
            finding += f" Not run: {', '.join(not_run)}."
        section.findings.append(finding)
    return section


def _write(out: Path, title: str, parts: list[Section], csv_only: list[Table]) -> Report:
    texts = {f"{table.name}.csv": to_csv(table) for table in csv_only}
    contents: dict[str, bytes] = {}
    for part in parts:
        for table in part.tables:
            texts |= {f"{table.name}.{kind}": to(table) for kind, to in _TABLE_FORMATS.items()}
        for picture in part.pictures:
            contents |= picture.files
    texts["index.html"] = _page(title, parts)
    contents |= {name: text.encode() for name, text in texts.items()}
    write_folder(out, contents, {part.key: part.numbers for part in parts})
    lines = []
    for part in parts:
        if part.title and part.findings:
            lines += [part.title, *(f"  {finding}" for finding in part.findings)]
        else:
            lines += part.findings
    return Report(out / "index.html", lines)


def _page(title: str, parts: list[Section]) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    template = (files("mcnn.report") / "index.html.j2").read_text(encoding="utf-8")
    return environment.from_string(template).render(title=title, sections=parts) + "\n"
