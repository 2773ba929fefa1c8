"""The `mcnn explain` command."""

import argparse
from pathlib import Path

import mcnn
from mcnn.errors import UserError

MAX_FILTERS = 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", type=Path, metavar="MODEL", help="a saved model, or a run's folder"
    )
    parser.add_argument(
        "file", metavar="FILE", help="a file of series, or a dataset's name for its training set"
    )
    parser.add_argument(
        "--out", type=Path, default=Path("explained"), metavar="DIR", help="default: %(default)s"
    )
    parser.add_argument(
        "--series", type=int, metavar="N", help="show why this series, from 0, got its label"
    )
    parser.add_argument(
        "--config-dir", "-cd", type=Path, metavar="DIR", help="where your network's module is"
    )
    parser.add_argument(
        "--filters",
        type=int,
        default=3,
        metavar="N",
        help=f"how many filters to draw, up to {MAX_FILTERS} (default: %(default)s)",
    )
    parser.add_argument(
        "--labels",
        action=argparse.BooleanOptionalAction,
        default="auto",
        help="whether FILE has a label column; without one, the model's predictions stand in",
    )


def run(args: argparse.Namespace) -> None:
    if not 1 <= args.filters <= MAX_FILTERS:
        raise UserError(f"--filters is {args.filters}, and must be from 1 to {MAX_FILTERS}.")

    # Imported late, to keep `mcnn --help` quick.
    from mcnn.data.archive.catalogue import find_entry
    from mcnn.data.keys import Keys
    from mcnn.data.reading import Reading
    from mcnn.explain.build import explain
    from mcnn.explain.why import explain_label
    from mcnn.harness.labelling import open_model, read_like_training

    model = open_model(args.model, "cpu", args.config_dir)
    if not Path(args.file).exists() and find_entry(args.file):
        reading = Reading(*mcnn.load_dataset(args.file)[:2])
    else:
        reading = read_like_training(model, Path(args.file), args.labels, Keys())
    X, y, n, known = reading.X, reading.y, args.series, reading.is_labelled
    if known is not None and (n is None or not (0 <= n < len(X) and known[n])):
        y = None
    if n is None:
        report = explain(model, X, y, args.out, n_filters=args.filters)
    elif 0 <= n < len(X):
        keys = ", ".join(f"{name} {column[n]}" for name, column in reading.keys.items())
        title, true = f"Series {n}" + f" ({keys})" * bool(keys), None if y is None else y[n].item()
        report = explain_label(
            model, X[n], args.out, title, list(reading.schema.channels) or None, true
        )
    else:
        raise UserError(f"--series is {n}, and {args.file} has series 0 to {len(X) - 1}.")
    print(*report.findings, f"Figures: {report.index}", sep="\n")
