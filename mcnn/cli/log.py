"""`mcnn log`: send finished run records to MLflow."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from mcnn.errors import UserError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runs", type=Path, metavar="RUNS", help="a folder of run records")
    parser.add_argument("--report", type=Path, metavar="DIR", help="a report to log as well")
    parser.add_argument(
        "--store",
        type=Path,
        metavar="DIR",
        help="the local store, used unless MLFLOW_TRACKING_URI is set (default: RUNS/mlflow)",
    )
    parser.add_argument("--experiment", default="mcnn", metavar="NAME", help="default: %(default)s")


def run(args: Namespace) -> None:
    from mcnn.harness.config import TrackingConfig
    from mcnn.harness.tracking.tracker import Tracker
    from mcnn.records.archive import write_folders
    from mcnn.records.format import folder_name
    from mcnn.records.reading import read_records

    records = read_records(args.runs)
    config = TrackingConfig(True, str(args.store or args.runs / "mlflow"), args.experiment)
    with TemporaryDirectory() as unpacked, Tracker(config, warn=False) as tracker:
        write_folders(
            {folder_name(r.content): r.packed for r in records if r.packed}, Path(unpacked)
        )
        for record in records:
            copy = unpacked / folder_name(record.content)
            tracker.log_record(copy if record.packed else record.path.parent)
        if args.report:
            tracker.log_report(args.report)
    if tracker.problem:
        raise UserError(f"MLflow logging failed ({tracker.problem})")
    print(f"Runs in MLflow: {len(records)}")
