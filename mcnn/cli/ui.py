"""`mcnn ui`: the MLflow UI on loopback."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from mcnn.harness.tracking.server import serve_ui


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--store", type=Path, default="outputs/mlflow", metavar="DIR", help="default: %(default)s"
    )
    parser.add_argument("--port", type=int, default=5000, help="default: %(default)s")


def run(args: Namespace) -> int:
    return serve_ui(args.store, args.port)
