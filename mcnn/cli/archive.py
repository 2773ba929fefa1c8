"""`mcnn archive`: copy run records in a compact form."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runs", type=Path, metavar="RUNS", help="a folder of run records")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="where the copies go"
    )
    parser.add_argument("--pack", action="store_true", help="one compressed file for each model")


def run(args: Namespace) -> None:
    from mcnn.records.archive import archive_records

    print(f"Records copied to {args.out}: {archive_records(args.runs, args.out, args.pack)}")
