"""Numba kernels that run on as many threads as torch uses."""

import threading
from functools import cached_property
from types import FunctionType
from typing import Any

import numba

from mcnn.backends.cpu.cores import start_pool
from mcnn.backends.cpu.kernels.compiling import compile_kernel
from mcnn.backends.cpu.kernels.vectors import inline

# Numba's fallback thread pool aborts the process if two threads enter it at once.
_POOL_LOCK = threading.Lock()


class ThreadedKernel:
    """A kernel that does one worker's share. Its last arguments are `worker` and `n_workers`."""

    def __init__(self, function: Any) -> None:
        self.share = compile_kernel(function, nogil=True)

    def in_parallel(self, args: tuple[Any, ...], n_workers: int) -> None:
        with _POOL_LOCK:
            kernel, available = self._parallel, numba.get_num_threads()
            if n_workers >= available:
                kernel(args, available)
                return
            numba.set_num_threads(n_workers)
            try:
                kernel(args, n_workers)
            finally:
                numba.set_num_threads(available)

    @cached_property
    def _parallel(self) -> Any:
        start_pool()
        function = FunctionType(_all_shares.__code__, globals() | {"_share": self.share})
        function.__qualname__ = self.share.__qualname__ + "_parallel"
        return compile_kernel(function, nogil=True, parallel=True)


_share: Any  # Each kernel gets a copy of `_all_shares` with its own.


def _all_shares(args: tuple[Any, ...], n_workers: int) -> None:
    for worker in numba.prange(n_workers):
        _share(*args, numba.intp(worker), n_workers)  # noqa: F821


@inline
def my_jobs(n_jobs: int, worker: int, n_workers: int) -> range:
    return range(n_jobs * worker // n_workers, n_jobs * (worker + 1) // n_workers)
