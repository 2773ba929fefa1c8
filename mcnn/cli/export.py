"""`mcnn export`: write runs in the tsml result format."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runs", type=Path, metavar="RUNS", help="a folder of run records")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="a tsml results folder"
    )


def run(args: Namespace) -> None:
    from mcnn.report.tsml import export_tsml

    export_tsml(args.runs, args.out)
    print(f"The tsml files are in {args.out}")
