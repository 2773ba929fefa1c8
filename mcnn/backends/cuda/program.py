"""Launches on buffers that stay in place, and the tile sizes that they use."""

from collections.abc import Callable
from functools import partial
from typing import Any

from mcnn.backends.cuda.kernels import dense, descent, local, normalise

TILES: dict[Any, dict[str, int]] = {
    local.fold: {"FILTERS": 8, "TAPS": 32},
    local.unfold: {"FILTERS": 8, "TAPS": 32},
    local.convolve_pool: {"FILTERS": 64, "CASES": 8, "POSITIONS": 8, "TAPS": 16},
    local.filter_gradient: {"FILTERS": 8, "ROWS": 16, "TAPS": 32},
    local.convolve: {"FILTERS": 64, "POSITIONS": 64, "TAPS": 16},
    local.pool: {"FILTERS": 64, "SLICES": 16},
    normalise.normalise_rectify: {"ROWS": 64, "FEATURES": 16},
    normalise.normalise_rectify_gradient: {"ROWS": 64, "FEATURES": 16},
    dense.products: {"OUT": 64, "ROWS": 32, "DEPTH": 32},
    dense.keep_best: {"VALUES": 256},
    dense.gradients: {"IN": 64, "COLUMNS": 32, "DEPTH": 32},
    descent.cross_entropy: {"CASES": 16, "OUTPUTS": 32},
    descent.huber: {"CASES": 128},
    descent.sum_squares: {"VALUES": 1024},
    descent.descend: {"VALUES": 1024},
}


def n_tiles(kernel: Any, name: str, size: int) -> int:
    return -(-size // TILES[kernel][name])


class Program:
    def __init__(self) -> None:
        self.calls: list[partial[Any]] = []

    def add(self, function: Callable[..., Any], *args: Any, **options: Any) -> None:
        self.calls.append(partial(function, *args, **options))

    def launch(self, kernel: Any, grid: tuple[int, ...], *args: Any) -> None:
        self.add(kernel.run, *args, grid=grid, warmup=False, **TILES[kernel])

    def run(self) -> None:
        for call in self.calls:
            call()
