"""Run many jobs through a Hydra launcher, going on past any that fail."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from threading import Event

from mcnn.harness.config import Request
from mcnn.harness.messages import describe_error
from mcnn.harness.summary import changes_label, duration, error_beside_paper
from mcnn.harness.sweep.launcher import Launcher
from mcnn.harness.sweep.plan import Job, Plan, make_plan
from mcnn.harness.sweep.progress import Progress
from mcnn.harness.sweep.worker import Noticeboard, Outcome, Worker
from mcnn.harness.tracking.tracker import Tracker
from mcnn.records.format import RESULT
from mcnn.records.reading import read_record

POLL_SECONDS = 0.5


def run_sweep(request: Request, tracker: Tracker) -> Plan:
    """Returns the plan with every pending job moved to `finished` or `failures`."""
    plan = make_plan(request)
    launcher = Launcher(request.first, plan.devices)
    print(
        *plan.notes,
        f"{len(plan.pending)} runs to do, {len(plan.finished)} finished earlier, "
        f"{len(plan.failures)} that cannot run",
        sep="\n",
        flush=True,
    )
    for folder in plan.finished:
        tracker.log_record(folder, unless_listed=True)  # in case the last sweep ended before it had
    if plan.pending:
        # Treated as Ctrl-C, on which joblib stops its workers. Otherwise they would outlive us.
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            Sweep(request, plan, launcher, tracker).run()
        finally:
            signal.signal(signal.SIGTERM, previous)
    return plan


def describe_outcome(plan: Plan) -> str:
    total = len(plan.finished) + len(plan.failures)
    labels: dict[str, list[str]] = {}
    for label, cause in plan.failures:
        labels.setdefault(cause, []).append(label)
    failures = [f"  failed: {'; '.join(labels[cause])}\n    {cause}" for cause in labels]
    return "\n".join([f"{len(plan.finished)} of {total} runs finished", *failures])


class Sweep:
    def __init__(self, request: Request, plan: Plan, launcher: Launcher, tracker: Tracker) -> None:
        self.plan, self.launcher, self.tracker = plan, launcher, tracker
        self.config_dir, self.model_files = request.config_dir, request.model_files
        sweep_dir = Path(launcher.config.hydra.sweep.dir).expanduser().resolve()
        sweep_dir.mkdir(parents=True, exist_ok=True)
        self.board = Noticeboard(Path(mkdtemp(prefix="jobs-", dir=sweep_dir)))
        self.progress = Progress(plan.pending, len(plan.finished) + len(plan.failures))

    def run(self) -> None:
        with closing(self.progress):
            # First whatever no other sweep is working on, then wait for the rest.
            for wait in (False, True):
                self._run_round(wait)
        if any(self.board.folder.glob("*.log")):
            print(f"Tracebacks are in {self.board.folder}")
            return
        rmtree(self.board.folder, ignore_errors=True)
        with suppress(OSError):  # it may hold Slurm's logs
            self.board.folder.parent.rmdir()

    def _run_round(self, wait: bool) -> None:
        while self.plan.pending and (crash := self._launch(list(self.plan.pending), wait)):
            # A joblib worker that dies (out of memory, say) takes the launcher down with it.
            # Running each job that was under way on its own finds the one to blame.
            suspects = self._running()
            if not suspects:
                for job in list(self.plan.pending):
                    self._settle(job, Outcome(error=crash))
            for job in suspects:
                crash = self._launch([job], wait=True)
                if crash and job in self.plan.pending:
                    self._settle(job, Outcome(error=crash))

    def _launch(self, jobs: list[Job], wait: bool) -> str | None:
        """Returns what brought the launcher down, if anything did."""
        worker = Worker(self.board, self.config_dir, self.model_files, self.launcher.slots, wait)
        done = Event()
        crash, outcomes = None, []
        with ThreadPoolExecutor(1) as pool:
            watching = pool.submit(self._watch, done)
            try:
                outcomes = self.launcher.launch(worker, [job.overrides for job in jobs])
            except Exception as error:
                crash = describe_error(error)
            finally:
                done.set()
        watching.result()
        for job, outcome in zip(jobs, outcomes, strict=False):
            if outcome and job in self.plan.pending:
                self._settle(job, outcome)
        return crash

    def _watch(self, done: Event) -> None:
        last_look = False
        while not last_look:
            last_look = done.wait(POLL_SECONDS)
            for job in self._running():
                if outcome := self.board.outcome(job.overrides):
                    self._settle(job, outcome)
            self.progress.running(self._running())

    def _running(self) -> list[Job]:
        return [job for job in self.plan.pending if self.board.has_started(job.overrides)]

    def _settle(self, job: Job, outcome: Outcome) -> None:
        self.plan.pending.remove(job)
        if outcome.folder is None:
            self.plan.failures.append((job.label, str(outcome.error)))
            self.progress.ended(job, f"failed: {outcome.error}", None)
            return
        folder = Path(outcome.folder)
        self.plan.finished.append(folder)
        self.tracker.log_record(folder)
        record = read_record(folder / RESULT)
        seconds = record.fit_seconds + record.predict_seconds
        self.progress.ended(
            job,
            f"{'RMSE' if record.is_regression else 'error'} {error_beside_paper(record)}, "
            f"{duration(seconds)}{changes_label(record)}",
            seconds,
        )
