"""`mcnn predict`: labels for new series, as CSV."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from mcnn.errors import UserError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model", type=Path, metavar="MODEL", help="a saved model, or a run's folder"
    )
    parser.add_argument("file", type=Path, metavar="FILE", help="series, one a row")
    parser.add_argument(
        "--labels",
        action=BooleanOptionalAction,
        default="auto",
        help="whether FILE has a label column (by default, judged from its header and width)",
    )
    parser.add_argument("--device", default="auto", help="auto (default), cpu, cuda, cuda:1, ...")
    parser.add_argument(
        "--out", type=Path, metavar="CSV", help="write here, not to standard output"
    )


def run(args: Namespace) -> None:
    from mcnn.harness.files import write_text
    from mcnn.harness.labelling import label_file

    if args.out and args.out.resolve() in (args.file.resolve(), args.model.resolve()):
        raise UserError(f"--out {args.out} would overwrite an input")
    table, score = label_file(args.model, args.file, args.labels, args.device)
    if args.out:
        write_text(args.out, table)
    else:
        sys.stdout.write(table)
    if score:
        print(score, file=sys.stderr)
