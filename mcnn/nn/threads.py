"""Run parallel Numba kernels on as many threads as torch uses."""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import torch

# Numba's fallback thread pool aborts the process if two threads enter it at once.
_POOL_LOCK = threading.Lock()


@cache
def _start_pool() -> None:
    # Numba and torch share one OpenMP runtime, and Numba resets its thread count on starting.
    n_threads = torch.get_num_threads()
    numba.get_num_threads()
    if torch.get_num_threads() != n_threads:
        torch.set_num_threads(n_threads)


def run_parallel(kernel: Callable[..., Any], *args: Any) -> Any:
    """Call `kernel(*args, n_workers)`, leaving every thread setting as it was."""
    with _POOL_LOCK:
        _start_pool()
        available = numba.get_num_threads()
        n_workers = min(torch.get_num_threads(), available)
        if n_workers == available:
            return kernel(*args, n_workers)
        numba.set_num_threads(n_workers)
        try:
            return kernel(*args, n_workers)
        finally:
            numba.set_num_threads(available)
