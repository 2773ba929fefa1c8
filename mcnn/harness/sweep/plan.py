"""Work out a sweep before it starts: what is finished, what cannot run, what is left."""

from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from mcnn.data.archive.catalogue import find_entry
from mcnn.errors import UserError
from mcnn.harness.config import Request, RunConfig
from mcnn.harness.loading import DatasetFacts
from mcnn.harness.models import device_for
from mcnn.harness.provenance import other_versions
from mcnn.harness.run import Run
from mcnn.harness.summary import run_label
from mcnn.harness.sweep.facts import KnownFacts


@dataclass(frozen=True)
class Job:
    overrides: tuple[str, ...]
    label: str
    cost: float


@dataclass
class Plan:
    pending: list[Job] = field(default_factory=list)
    finished: list[Path] = field(default_factory=list)
    failures: list[tuple[str, str]] = field(default_factory=list)  # a run's label and the cause
    datasets: list[str] = field(default_factory=list)
    devices: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)  # what was read, and what is reused


def make_plan(request: Request) -> Plan:
    """A mistake in the config raises at once; a dataset that will not load only fails its runs.

    Loading here also does all the downloads, on the one machine that is sure to have a network.
    """
    plan, known = Plan(), KnownFacts(Path(request.config(request.jobs[0]).out))
    alike: dict[str, Run] = {}
    folders, reused = set(), []
    for overrides in tqdm(request.jobs, desc="planning", unit="run", leave=False, disable=None):
        config = request.config(overrides)
        facts = known.of(config)
        name = _name(config, facts)
        if name not in plan.datasets:
            plan.datasets.append(name)
            if isinstance(facts, DatasetFacts):
                plan.notes.append(f"{name}: {facts.description}")
        label = run_label(config.model_name, name, config.seed, config.resample)
        if isinstance(facts, str):
            plan.failures.append((label, facts))
            continue
        method = repr((config.model_name, config.model, config.search, facts.is_regression))
        run = Run(config, facts, alike.get(method))
        alike.setdefault(method, run)
        if run.folder in folders:  # say, two searches for a model that has none
            continue
        folders.add(run.folder)
        try:
            if not (record := run.reusable_record()):
                run.check_task()
        except UserError as error:
            plan.failures.append((label, str(error)))
            continue
        if record:
            plan.finished.append(run.folder)
            reused.append(record)
        else:
            plan.pending.append(Job(tuple(overrides), label, relative_cost(facts)))
            plan.devices.add(device_for(run.estimator, config.device))
    known.save()
    if versions := other_versions(reused):
        plan.notes.append(f"Some finished runs were made with {versions}; rerun=true trains again")
    # Longest first, so that the sweep does not end with one worker busy and the rest idle.
    plan.pending.sort(key=lambda job: -job.cost)
    return plan


def relative_cost(facts: DatasetFacts) -> float:
    """A rough model: a step costs an overhead plus the length, and larger sets get more steps."""
    return (150 + facts.n_values) * facts.n_train**0.5


def _name(config: RunConfig, facts: DatasetFacts | str) -> str:
    if isinstance(facts, DatasetFacts):
        return facts.name
    entry = find_entry(config.dataset)
    return entry.name if entry else config.dataset
