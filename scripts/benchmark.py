"""Speed and memory beside the baselines, as Markdown tables. Run it on an idle machine."""

import argparse
import platform

import numba
import torch

from mcnn.errors import UserError
from mcnn.training.devices import resolve_device
from scripts.benchmark_busy import busy
from scripts.benchmark_network import MODELS, network
from scripts.benchmark_paths import commands, library
from scripts.benchmark_plus import hivecote, many, plus, single
from scripts.benchmark_scale import recordings, sweep
from scripts.benchmark_search import inception, search

PARTS = {
    part.__name__: part
    for part in (
        network,
        search,
        busy,
        library,
        commands,
        plus,
        single,
        recordings,
        sweep,
        many,
        inception,
        hivecote,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.benchmark", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS)[:-3])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--lengths", nargs="+", type=int, default=[24, 90, 230, 610, 1300])
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument(
        "--compile",
        choices=["none", "sample", "all"],
        default="sample",
        help="where to add torch.compile, which needs a C++ compiler; sample is MCNN at ratio 0.1",
    )
    options = parser.parse_args()
    try:
        device = resolve_device(options.device)
    except UserError as error:
        parser.exit(1, f"{error}\n")
    options.device = str(device)
    hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else platform.machine()
    versions = f"torch {torch.__version__}, Numba {numba.__version__}"
    print(f"# {hardware}, {torch.get_num_threads()} threads, {versions}")
    for name in options.parts:
        PARTS[name](options)


if __name__ == "__main__":
    main()
