"""Choose the subcommand, and turn a failure into one line and an exit status."""

import atexit
import gc
import os
import signal
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from importlib import import_module

from mcnn import __version__
from mcnn.harness.messages import describe_error

# Only the chosen module is imported, which keeps --help quick.
COMMANDS = {
    "run": ("mcnn.cli.run", "train and score a model on a dataset, or sweep over many"),
    "inspect": ("mcnn.cli.inspect", "show how data would be read and dealt, and train nothing"),
    "reproduce": ("mcnn.cli.reproduce", "run the paper's benchmark and write its report"),
    "report": ("mcnn.cli.report", "tables, tests and figures from runs or a table of errors"),
    "predict": ("mcnn.cli.predict", "label new series with a saved model"),
    "explain": ("mcnn.cli.explain", "draw why a series got its label, or what the filters found"),
    "download": ("mcnn.cli.download", "fill the dataset cache"),
    "log": ("mcnn.cli.log", "send finished run records to MLflow"),
    "ui": ("mcnn.cli.ui", "serve the MLflow UI on this machine"),
    "export": ("mcnn.cli.export", "write runs in the tsml result format"),
    "archive": ("mcnn.cli.archive", "copy run records in a compact form, fit to publish"),
}
# Searching the libraries' objects for cycles would take a third of one of these.
_SHORT_COMMANDS = ("inspect", "predict", "explain", "report")
INTERRUPTED = 128 + signal.SIGINT


def main(argv: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if argv is None else argv
    name = _choose_command(arguments[:1])
    if argv is None and name in _SHORT_COMMANDS:
        gc.set_threshold(*gc.get_threshold()[:2], 1000)
        atexit.register(gc.freeze)
    try:
        return _run_command(name, arguments[1:])
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        # The reader (`| head`) has all it wants. Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if os.environ.get("HYDRA_FULL_ERROR") == "1":
            raise
        print(f"error: {describe_error(error)}", file=sys.stderr)
        return 1


def _choose_command(arguments: list[str]) -> str:
    parser = ArgumentParser(
        prog="mcnn",
        description="Multi-scale convolutional networks for time series, and a UCR benchmark.",
        epilog="`mcnn COMMAND --help` describes a command.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (_, summary) in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser.parse_args(arguments).command


def _run_command(name: str, arguments: list[str]) -> int:
    module, summary = COMMANDS[name]
    command = import_module(module)
    parser = ArgumentParser(
        prog=f"mcnn {name}",
        description=f"{summary[0].upper()}{summary[1:]}.",
        formatter_class=RawDescriptionHelpFormatter,
    )
    command.add_arguments(parser)
    return command.run(parser.parse_intermixed_args(arguments)) or 0
