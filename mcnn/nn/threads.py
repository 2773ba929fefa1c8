"""Run parallel Numba kernels on as many threads as torch uses."""

import threading
from collections.abc import Callable
from typing import Any

import numba
import torch

# About 25 microseconds of multiply-adds. Less is not worth a meeting of threads, which on a busy
# machine can take a whole time slice.
_MIN_WORK_PER_THREAD = 3_000_000
# Numba's fallback thread pool aborts the process if two threads enter it at once.
_POOL_LOCK = threading.Lock()


def start_pool() -> None:
    """Start Numba's threads. It shares torch's OpenMP runtime and resets its thread count."""
    n_threads = torch.get_num_threads()
    numba.get_num_threads()
    if torch.get_num_threads() != n_threads:
        torch.set_num_threads(n_threads)


def run_parallel(kernel: Callable[..., Any], *args: Any, work: float = float("inf")) -> Any:
    """Call `kernel(*args, n_workers)`, leaving every thread setting as it was.

    `work` is the call's rough cost in multiply-adds.
    """
    with _POOL_LOCK:
        available = numba.get_num_threads()
        n_workers = int(
            min(torch.get_num_threads(), available, max(1, work / _MIN_WORK_PER_THREAD))
        )
        if n_workers == available:
            return kernel(*args, n_workers)
        numba.set_num_threads(n_workers)
        try:
            return kernel(*args, n_workers)
        finally:
            numba.set_num_threads(available)
