"""`mcnn inspect`: how data would be read and dealt. It loads neither torch nor Hydra."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from mcnn.errors import UserError

_RUN_KEYS: dict[str, Any] = {"cv": 5, "resample": 0, "independent": False, "dir": None}
_NUMBERS = {"cv": int, "resample": int, "window": int, "hop": int, "rate": float}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a file, folder, zip, glob or archive name")
    parser.add_argument(
        "keys", nargs="*", metavar="KEY=VALUE", help="the data keys of `mcnn run`, cv and resample"
    )
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="draw the first recordings, as .png or .pdf"
    )


def run(args: Namespace) -> None:
    from mcnn.data.datasets import locate
    from mcnn.data.keys import Keys
    from mcnn.harness.dealing import read_undealt
    from mcnn.harness.inspection import describe_folds, describe_reading

    values = _RUN_KEYS | _parse(args.keys)
    cv, resample, independent, data_dir = map(values.pop, _RUN_KEYS)
    keys, location = Keys(**values), locate(args.path, data_dir, None)
    if args.plot and args.plot.suffix not in (".png", ".pdf"):
        raise UserError(f"--plot {args.plot} must end in .png or .pdf")
    undealt = read_undealt(args.path, location, keys, resample > 0)
    reading = undealt.reading
    print(describe_reading(reading, keys), flush=True)
    if args.plot:
        from mcnn.files import write_files
        from mcnn.records.overwriting import check_output
        from mcnn.report.preview import preview

        check_output(args.plot, [])
        write_files({args.plot: preview(reading).files[f"preview{args.plot.suffix}"]})
    print(describe_folds(undealt.deal(cv, resample, independent), reading))


def _parse(arguments: list[str]) -> dict[str, Any]:
    from mcnn.data.keys import KEY_NAMES

    values: dict[str, Any] = {}
    for argument in arguments:
        key, equals, text = argument.partition("=")
        name = key.removeprefix("data.")
        if not equals or name not in (*KEY_NAMES, *_RUN_KEYS):
            raise UserError(f"{argument!r} is no data key with a value, as in data.window=128")
        text = text[1:-1] if text[:1] == text[-1:] in ("'", '"') else text
        try:
            if text not in ("", "null"):
                is_switch = name == "independent"
                values[name] = (
                    text.lower() == "true" if is_switch else _NUMBERS.get(name, str)(text)
                )
        except ValueError:
            raise UserError(f"{key} must be a number, not {text!r}") from None
    if not 2 <= values.get("cv", 2) <= 1000 or values.get("resample", 0) < 0:
        raise UserError("cv must be from 2 to 1000, and resample 0 or more")
    return values
