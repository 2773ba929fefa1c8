"""Building a report folder from run records or from a table of errors."""

from collections.abc import Sequence
from pathlib import Path

from mcnn.data.archive.catalogue import find_entry, paper_datasets
from mcnn.errors import UserError
from mcnn.records.format import RESULT, Record
from mcnn.records.metrics import ERROR, METRICS, RMSE, Metric
from mcnn.records.reading import all_records
from mcnn.records.tsml import read_tsml
from mcnn.report import DEFAULT_ALPHA, lineups, sections, verdict
from mcnn.report.columns import MCNN, PAPER_MCNN, PAPER_MODELS, Column, pool_records
from mcnn.report.comparison import PUBLISHED, Comparison
from mcnn.report.dataset.sections import dataset_sections
from mcnn.report.names import plain_name, published_names
from mcnn.report.page import Report, Section, write_page
from mcnn.report.tables import spread_table
from mcnn.report.wording import alphabetical

_COMMAND = "mcnn report"
# Each comparison's heading, and what its datasets are called.
_TITLES = {
    "paper": ("Against the paper's baselines", "UCR"),
    "modern": ("Against today's classifiers", "UCR"),
    "uea": ("Against multivariate classifiers", "UEA"),
    "tser": ("Against published regressors", "regression"),
    "measured": ("The methods run here", ""),
    "resampled": ("The methods run here, over resamples", "resampled"),
}
_ARCHIVES = {"modern": "ucr", "uea": "uea", "tser": "tser"}


def build_report(
    runs: Path,
    out: Path,
    expected: list[str] | None = None,
    *,
    control: str | None = None,
    alpha: float = DEFAULT_ALPHA,
    as_printed: bool = False,
    metric: str | None = None,
    rivals: Sequence[str] = (),
    dataset: str | None = None,
) -> Report:
    """Write the report on the records under `runs` to `out`.

    The report names those of the `expected` datasets, by default the paper's 44, that were not run.
    """
    everything = _read(runs, dataset)
    measure = (
        METRICS[metric] if metric else RMSE if all(r.is_regression for r in everything) else ERROR
    )
    records = [record for record in everything if record.is_regression == measure.is_for_regression]
    columns = _columns(records, measure)
    chosen = lineups.choose_control(columns, control)
    found = _comparisons(columns, chosen, control, rivals, as_printed)
    main_key = _main(found, measure, rivals)
    main = found[main_key]
    run = chosen.runs["dataset"] if main_key != "paper" else chosen.default_split.index
    coverage = _coverage(
        chosen, set(run), expected if expected is not None or main_key == "paper" else []
    )
    if n_without := len(records) - sum(len(column.records) for column in columns):
        coverage.findings.append(
            f"Left out for want of a {measure.label}: {n_without} of {len(records)} runs."
        )
    main.notes.extend(coverage.findings)

    parts = {main_key: sections.main_section(_TITLES[main_key][0], main, alpha, bool(rivals))}
    if "paper" in found and len(found["paper"].pair(MCNN, PAPER_MCNN)):
        parts["mcnn"] = sections.paper_section(found["paper"], columns)
    if (
        len(others := [record for record in everything if record.is_regression])
        and not metric
        and measure is ERROR
    ):
        found |= _regression_beside(others, control, rivals)
    for key, comparison in found.items():
        repeats = key == "measured" and (
            not comparison.rivals or comparison.counted == main.counted
        )
        if key not in parts and key != "paper" and not repeats:
            parts[key] = sections.side_section(
                key, _TITLES[key][0], comparison, alpha, bool(rivals)
            )

    is_about_paper = chosen.model in PAPER_MODELS and not rivals
    published = [key for key in _ARCHIVES if key in found]
    answered = [main_key] if rivals else published or [main_key]
    answer = verdict.on_the_paper(found["paper"], columns, alpha) if "paper" in found else []
    best = [line for k in answered for line in verdict.on_the_best(found[k], _TITLES[k][1], alpha)]
    best = verdict.explaining_once(best)
    opening = Section("verdict", "Verdict", answer + best if is_about_paper else best + answer)
    order = sorted(parts, key=lambda key: not is_about_paper and key not in answered)
    page = [opening, *(parts[key] for key in order), sections.runs_section(columns, main)]
    title = "MCNN benchmark" if is_about_paper else f"{chosen.name} benchmark"
    if len(main.errors) == 1 and len({record.dataset for record in records}) == 1:
        own = dataset_sections(columns, chosen, alpha)
        title = main.counted[0] if own else title
        # Without published figures, ranks on one dataset add nothing for a reader.
        page = [*own, *(part if published or not own else part.as_files() for part in page)]
        opening.title = "Beside published results" if own else opening.title
    return write_page(out, _COMMAND, title, [coverage, *page], [spread_table(columns)])


def build_dataset_report(records: list[Record], out: Path) -> Report:
    """Only the part on one dataset, with its first model as the control."""
    columns = _columns(records, RMSE if records[0].is_regression else ERROR)
    page = dataset_sections(columns, columns[0], DEFAULT_ALPHA)
    return write_page(out, _COMMAND, records[0].dataset, page, [])


def build_errors_report(
    comparison: Comparison,
    source: Path,
    out: Path,
    alpha: float = DEFAULT_ALPHA,
    rivals: Sequence[str] = (),
) -> Report:
    """Write the report on a table of errors that was read from `source`."""
    if rivals:
        _check_rivals(rivals, list(comparison.errors))
        comparison = lineups.with_rivals(comparison, rivals, [])
    section = sections.main_section("Errors, ranks and tests", comparison, alpha, bool(rivals))
    section.findings += comparison.notes
    if source.resolve() in [(out / f"{table.name}.csv").resolve() for table in section.tables]:
        raise UserError(f"The report would overwrite {source}. Choose another --out.")
    opening = Section("verdict", "Verdict", verdict.on_the_best(comparison, "", alpha))
    return write_page(out, _COMMAND, f"The methods in {source.name}", [opening, section], [])


def _read(runs: Path, dataset: str | None) -> list[Record]:
    if not runs.is_dir():
        raise UserError(f"{runs} is not a folder of runs.")
    records = all_records(runs)
    records += read_tsml(runs, records)
    if not records:
        raise UserError(
            f"There is no {RESULT}, nor a tsml result, under {runs}. `mcnn run` writes one a run."
        )
    if dataset is None:
        return records
    names, entry = alphabetical({record.dataset for record in records}), find_entry(dataset)
    name = entry.name if entry and dataset not in names else dataset
    if name not in names:
        raise UserError(
            f"--dataset {dataset} is not among those in these runs: {', '.join(names[:20])}."
        )
    return [record for record in records if record.dataset == name]


def _columns(records: list[Record], metric: Metric) -> list[Column]:
    if not (columns := pool_records(records, metric)):
        task = "regression" if metric.is_for_regression else "classification"
        cause = "their predictions or probabilities are gone" if records else f"none is of {task}"
        raise UserError(f"These runs have no {metric.label}: {cause}.")
    return columns


def _comparisons(
    columns: list[Column],
    control: Column,
    asked: str | None,
    rivals: Sequence[str],
    as_printed: bool,
) -> dict[str, Comparison]:
    challenger = control if asked else lineups.challenger(columns, control)
    found = {
        "paper": lineups.against_paper(columns, control, as_printed=as_printed),
        **{
            key: lineups.against_modern(columns, challenger, archive, rivals)
            for key, archive in _ARCHIVES.items()
        },
        "measured": lineups.among_measured(columns, control),
        "resampled": lineups.over_resamples(columns, control),
    }
    present = {key: comparison for key, comparison in found.items() if comparison}
    if not rivals:
        return present
    own = [name for column in columns for name in (column.name, column.model)]
    _check_rivals(rivals, [*own, *published_names().values(), PAPER_MCNN])
    narrowed = {key: lineups.with_rivals(c, rivals, columns) for key, c in present.items()}
    for key, comparison in list(narrowed.items()):
        origins = {comparison.origins[name] for name in comparison.rivals}
        if not origins or (key in ("paper", *_ARCHIVES) and PUBLISHED not in origins):
            del narrowed[key]
    if not narrowed:
        raise UserError(
            f"--rivals: none of them has a {control.metric.label} on {control.name}'s datasets. "
            "Published results give only errors, accuracies and RMSEs."
        )
    return narrowed


def _check_rivals(rivals: Sequence[str], known: list[str]) -> None:
    for name in rivals:
        if plain_name(name) not in map(plain_name, known):
            raise UserError(f"--rivals {name} is not among {', '.join(alphabetical(set(known)))}.")


def _main(found: dict[str, Comparison], metric: Metric, rivals: Sequence[str]) -> str:
    """The comparison whose files have the plain names, such as ranks.csv."""
    order = ["paper", *["measured", "resampled"][:: 1 if metric is ERROR else -1]]
    if rivals:
        order = [*_ARCHIVES, "paper", "resampled", "measured"]
        return max((key for key in order if key in found), key=lambda key: len(found[key].rivals))
    return next(key for key in order if key in found)


def _regression_beside(
    records: list[Record], asked: str | None, rivals: Sequence[str]
) -> dict[str, Comparison]:
    """For a folder that has classification runs too."""
    columns = _columns(records, RMSE)
    named = asked if any(asked in (column.name, column.model) for column in columns) else None
    control = lineups.choose_control(columns, named)
    control = control if named else lineups.challenger(columns, control)
    found = lineups.against_modern(columns, control, "tser", rivals)
    found = (
        found
        or lineups.over_resamples(columns, control)
        or lineups.among_measured(columns, control)
    )
    return {"tser": found} if found else {}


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
