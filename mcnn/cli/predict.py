"""`mcnn predict`: labels for new series, as CSV."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from mcnn.errors import UserError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model", type=Path, metavar="MODEL", help="a saved model, or a run's folder"
    )
    parser.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="a file, folder, zip or glob, laid out as in training",
    )
    parser.add_argument(
        "--labels",
        action=BooleanOptionalAction,
        default="auto",
        help="whether FILE has a label column (by default, judged from its header and width)",
    )
    parser.add_argument(
        "--label-column", metavar="NAME", help="that column's name, or first or last"
    )
    parser.add_argument(
        "--labels-file", metavar="FILE", help="true labels, as for data.labels_file"
    )
    parser.add_argument("--path-pattern", metavar="PATTERN", help="if it is not that of training")
    parser.add_argument(
        "--config-dir", "-cd", type=Path, metavar="DIR", help="where your network's module is"
    )
    parser.add_argument("--device", default="auto", help="auto (default), cpu, cuda, cuda:1, ...")
    parser.add_argument(
        "--out", type=Path, metavar="CSV", help="write here, not to standard output"
    )


def run(args: Namespace) -> None:
    from mcnn.data.keys import Keys
    from mcnn.files import write_text
    from mcnn.harness.labelling import label_series, open_model, read_like_training
    from mcnn.records.overwriting import RECORD_FILES, check_output

    if args.out:
        is_folder = args.model.is_dir()
        models = args.model.glob("*.safetensors") if is_folder else [args.model]
        # These may be links to files of other names.
        record = ((args.model if is_folder else args.model.parent) / name for name in RECORD_FILES)
        code = args.config_dir.rglob("*.py") if args.config_dir else []
        inputs = [args.file, *map(Path, filter(None, [args.labels_file]))]
        check_output(args.out, [*inputs, *models, *filter(Path.is_symlink, record), *code])
    keys = Keys(
        label_column=args.label_column, labels_file=args.labels_file, path_pattern=args.path_pattern
    )
    model = open_model(args.model, args.device, args.config_dir)
    reading = read_like_training(model, args.file, args.labels, keys)
    try:
        table, score = label_series(model, reading)
    except UserError as error:
        raise UserError(f"{args.file} ({reading.describe()}): {error}") from error
    if args.out:
        write_text(args.out, table)
    else:
        sys.stdout.write(table)
    print(*filter(None, [score, f"{args.file}: {reading.describe()}"]), sep="\n", file=sys.stderr)
