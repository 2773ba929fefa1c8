"""`mcnn reproduce`: the paper's sweep, its report, and the difference from the reference."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mcnn.cli.run import add_config_arguments
from mcnn.errors import UserError


def add_arguments(parser: ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("results/reproduced"),
        metavar="DIR",
        help="the report's folder; records go to DIR/runs (default: %(default)s)",
    )
    parser.add_argument("--control", metavar="NAME", help="the method that the report is about")
    parser.add_argument(
        "--reference", type=Path, metavar="RUNS", help="run records to compare the results with"
    )


def run(args: Namespace) -> int:
    from filelock import FileLock

    from mcnn.harness.config import read_request
    from mcnn.harness.sweep.runner import describe_outcome, run_sweep
    from mcnn.harness.tracking.tracker import Tracker
    from mcnn.report.build import build_report
    from mcnn.report.compare import difference_from_reference

    if args.reference and not args.reference.is_dir():
        raise UserError(f"--reference {args.reference} is not a folder")
    overrides = ["experiment=paper", f"out={args.out / 'runs'}", *args.overrides]
    with read_request(overrides, args.config_dir) as request:
        config = request.config(request.jobs[0])
        runs = Path(config.out)
        with Tracker(config.tracking) as tracker:
            plan = run_sweep(request, tracker)
            print(describe_outcome(plan), flush=True)
            if plan.finished:
                with FileLock(runs / ".report.lock"):  # two sweeps may end together
                    report = build_report(runs, args.out, plan.datasets, control=args.control)
                tracker.log_report(args.out)
                print(*report.findings, f"Report: {report.index}", sep="\n", flush=True)
                if args.reference:
                    print(difference_from_reference(runs, args.reference), flush=True)
    return 1 if plan.failures else 0
