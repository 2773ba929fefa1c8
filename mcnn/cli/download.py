"""`mcnn download`: fill the dataset cache."""

import sys
from argparse import ArgumentParser, Namespace

from mcnn.errors import UserError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "names",
        nargs="*",
        default=["paper"],
        metavar="NAME",
        help="datasets, or the groups paper (the default), development, all, ucr112, uea and tser",
    )


def run(args: Namespace) -> int:
    from mcnn.data.archive.catalogue import resolve_name
    from mcnn.data.datasets import download
    from mcnn.harness.overrides import dataset_names

    names = [resolve_name(name) for name in dataset_names(",".join(args.names))]
    status = 0
    for name in names:
        try:
            print(f"{name}: {download(name)}", flush=True)
        except UserError as error:
            print(f"error: {error}", file=sys.stderr)
            status = 1
    return status
