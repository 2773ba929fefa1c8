"""The `mcnn report` command."""

import argparse
import re
from pathlib import Path

from mcnn.errors import UserError
from mcnn.report import DEFAULT_ALPHA

_METRICS = "error, accuracy, balanced_accuracy, f1_macro, auroc, log_loss; rmse, mae, r2"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs",
        nargs="?",
        type=Path,
        metavar="RUNS",
        help="a folder of run records, or of tsml results",
    )
    parser.add_argument(
        "--errors",
        type=Path,
        metavar="FILE.csv",
        help="a table of errors instead: a row per dataset, a column per method",
    )
    parser.add_argument(
        "--out", type=Path, default=Path("report"), metavar="DIR", help="default: %(default)s"
    )
    parser.add_argument(
        "--control", metavar="NAME", help="the method that the others are tested against"
    )
    parser.add_argument(
        "--alpha",
        type=float,
        default=DEFAULT_ALPHA,
        help="significance level of the diagrams (default: %(default)s; the paper's is 0.1)",
    )
    parser.add_argument(
        "--rivals",
        type=lambda text: [
            name.strip() for name in re.split(r",(?![^\[]*\])", text) if name.strip()
        ],
        default=[],
        metavar="A,B",
        help="the methods to compare with, published or run here",
    )
    runs = parser.add_argument_group("with RUNS")
    runs.add_argument("--metric", metavar="NAME", help=f"what to rank and test by: {_METRICS}")
    runs.add_argument("--dataset", metavar="NAME", help="report on this one dataset, in detail")
    runs.add_argument(
        "--as-printed", action="store_true", help="keep the misprints in the paper's Table 1"
    )
    errors = parser.add_argument_group("with --errors")
    errors.add_argument(
        "--accuracies",
        action=argparse.BooleanOptionalAction,
        help="whether the values are accuracies, not errors",
    )
    errors.add_argument(
        "--decimals",
        type=int,
        choices=range(10),
        metavar="N",
        help="errors that agree to N places are tied (default: those of the coarsest column)",
    )
    errors.add_argument(
        "--drop-incomplete",
        action="store_true",
        help="rank only on the datasets that every method has",
    )


def run(args: argparse.Namespace) -> None:
    if bool(args.runs) == bool(args.errors):
        raise UserError("Give either a folder of runs or --errors FILE.csv.")
    if not 0.0001 <= args.alpha <= 0.5:
        raise UserError(f"--alpha is {args.alpha:g}, and must be from 0.0001 to 0.5.")
    if args.errors and (args.as_printed or args.metric or args.dataset):
        raise UserError(
            "--as-printed, --metric and --dataset go with a folder of runs, not with --errors."
        )
    if args.runs and (
        args.accuracies is not None or args.drop_incomplete or args.decimals is not None
    ):
        raise UserError("--accuracies, --decimals and --drop-incomplete go with --errors.")

    # Imported late, to keep `mcnn --help` quick.
    from mcnn.records.metrics import METRICS
    from mcnn.report.build import build_errors_report, build_report
    from mcnn.report.errors_file import read_errors

    if args.metric and args.metric not in METRICS:
        raise UserError(f"--metric {args.metric} is not among {_METRICS}.")
    if args.errors:
        comparison = read_errors(
            args.errors,
            args.control,
            decimals=args.decimals,
            accuracies=args.accuracies,
            drop_incomplete=args.drop_incomplete,
        )
        report = build_errors_report(comparison, args.errors, args.out, args.alpha, args.rivals)
    else:
        report = build_report(
            args.runs,
            args.out,
            control=args.control,
            alpha=args.alpha,
            as_printed=args.as_printed,
            metric=args.metric,
            rivals=args.rivals,
            dataset=args.dataset,
        )
    print(*report.findings, f"Report: {report.index}", sep="\n")
