"""Numba kernels that run on as many threads as torch uses, and programs of calls to them."""

import os
import threading
from functools import cached_property
from types import FunctionType
from typing import Any

import numba
import torch

from mcnn.kernels.compiling import compile_kernel
from mcnn.kernels.vectors import inline

# About 25 microseconds of multiply-adds. Less is not worth a meeting of threads, which on a busy
# machine can take a whole time slice.
_MIN_WORK_PER_THREAD = 3_000_000
# Numba's fallback thread pool aborts the process if two threads enter it at once.
_POOL_LOCK = threading.Lock()
# Its OpenMP pool aborts a forked child, so those stay on one thread.
_POOL_OWNER = os.getpid()
_THIS_THREAD = threading.local()


def stay_on_one_thread() -> None:
    """Keep the calling thread's kernels to itself, since other threads fill the other cores."""
    _THIS_THREAD.is_alone = True


class Program:
    """Calls on arrays that stay in place, so that running them again costs Python little."""

    def __init__(self) -> None:
        self._calls: list[tuple[Any, tuple[Any, ...], int]] = []

    def add(self, function: Any, *args: Any, work: float = 0) -> None:
        """`work` is a `ThreadedKernel`'s cost in multiply-adds."""
        self._calls.append((function, args, int(work // _MIN_WORK_PER_THREAD)))

    def run(self) -> None:
        """Make every call, leaving each thread setting as it was."""
        is_alone = os.getpid() != _POOL_OWNER or hasattr(_THIS_THREAD, "is_alone")
        n_threads = 1 if is_alone else torch.get_num_threads()
        for function, args, n_shares in self._calls:
            if not isinstance(function, ThreadedKernel):
                function(*args)
            elif n_threads < 2 or n_shares < 2:
                function.share(*args, 0, 1)
            else:
                function.in_parallel(args, min(n_threads, n_shares))

    def flush(self) -> None:
        self.run()
        self._calls.clear()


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
        # Numba shares torch's OpenMP runtime, and resets its thread count when the pool starts.
        n_threads = torch.get_num_threads()
        numba.get_num_threads()
        if torch.get_num_threads() != n_threads:
            torch.set_num_threads(n_threads)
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
