"""`mcnn run` for one dataset and one model."""

from mcnn.harness.config import RunConfig
from mcnn.harness.loading import load_data
from mcnn.harness.run import Run
from mcnn.harness.summary import summarise
from mcnn.harness.tracking.tracker import Tracker
from mcnn.records.format import REPORT, RESULT
from mcnn.records.reading import read_record


def run_single(config: RunConfig) -> None:
    trial, facts = load_data(config)
    print(f"{facts.name}: {facts.description}", flush=True)
    with Tracker(config.tracking) as tracker:
        run = Run(config, facts)
        trained = run.complete(trial, config.device)
        tracker.log_record(run.folder)
        record = read_record(run.folder / RESULT)
        print(summarise(record, reused=not trained), flush=True)
        if (
            trial.folds is not None
        ):  # Someone's own recordings, of which one figure says too little.
            from mcnn.report.build import build_dataset_report

            print(
                f"  {'report':<11} {build_dataset_report([record], run.folder / REPORT).index}",
                flush=True,
            )
