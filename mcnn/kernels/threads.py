"""Numba kernels that run on as many threads as torch uses, and programs of calls to them."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, cached_property
from itertools import chain, islice
from types import FunctionType
from typing import Any, TypeVar

import numba
import torch
from threadpoolctl import ThreadpoolController

from mcnn.kernels.compiling import compile_kernel
from mcnn.kernels.vectors import inline

# About 25 microseconds of multiply-adds. Less is not worth a meeting of threads, which on a busy
# machine can take a whole time slice.
_MIN_WORK_PER_THREAD = 3_000_000
# Numba's fallback thread pool aborts the process if two threads enter it at once.
_POOL_LOCK = threading.Lock()
# Its OpenMP pool aborts a forked child, so those stay on one thread.
_POOL_OWNER = os.getpid()
# The threads that are doing a job of `on_cores`, each with the thread count of its caller.
_BUSY: dict[int, int] = {}

Item = TypeVar("Item")
Result = TypeVar("Result")


def _n_threads() -> int:
    if os.getpid() != _POOL_OWNER or len(_BUSY) > 1:
        return 1
    return _BUSY.get(threading.get_ident()) or torch.get_num_threads()


@cache
def _start_pool() -> None:
    """Numba shares torch's OpenMP runtime, and resets its thread count when the pool starts."""
    n_threads = torch.get_num_threads()
    numba.get_num_threads()
    if torch.get_num_threads() != n_threads:
        torch.set_num_threads(n_threads)


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


def _keep_torch_to_this_thread() -> None:
    """Its idle workers would spin on the other jobs' cores. OpenMP's limit is one thread's own."""
    torch.get_num_threads()  # torch sets the limit on its first call from a thread.
    _openmp().limit(limits=1)


def on_cores(function: Callable[[Item], Result], items: Iterator[Item]) -> Iterator[Result]:
    """`map`, with a core for each item. The last one left has all cores for its kernels.

    Jobs side by side never wait for each other, as the threads within a kernel do.
    """
    n_threads = 1 if threading.get_ident() in _BUSY else _n_threads()
    if len(first := list(islice(items, n_threads))) < 2:
        yield from map(function, chain(first, items))
        return

    def job(item: Item) -> Result:
        _BUSY[threading.get_ident()] = n_threads
        try:
            return function(item)
        finally:
            del _BUSY[threading.get_ident()]

    _start_pool()  # From here, since a job's thread has another count to restore.
    pool = ThreadPoolExecutor(len(first), initializer=_keep_torch_to_this_thread)
    started = deque[Future[Result]]()
    try:
        for item in chain(first, items):
            started.append(pool.submit(job, item))
            if len(started) > 2 * len(first):
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class Program:
    """Calls on arrays that stay in place, so that running them again costs Python little."""

    def __init__(self) -> None:
        self._calls: list[tuple[Any, tuple[Any, ...], int]] = []

    def add(self, function: Any, *args: Any, work: float = 0) -> None:
        """`work` is a `ThreadedKernel`'s cost in multiply-adds."""
        self._calls.append((function, args, int(work // _MIN_WORK_PER_THREAD)))

    def run(self) -> None:
        """Make every call, leaving each thread setting as it was."""
        n_threads = _n_threads()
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
        _start_pool()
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
