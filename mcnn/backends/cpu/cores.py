"""How many cores to use, and jobs that take one each."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import chain, islice
from typing import TypeVar

import numba
import torch
from threadpoolctl import ThreadpoolController

# Numba's OpenMP pool aborts a forked child, so those stay on one thread.
_POOL_OWNER = os.getpid()
# The threads that are doing a job of `on_cores`, each with the thread count of its caller.
_BUSY: dict[int, int] = {}

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count() -> int:
    if os.getpid() != _POOL_OWNER or len(_BUSY) > 1:
        return 1
    return _BUSY.get(threading.get_ident()) or torch.get_num_threads()


@cache
def start_pool() -> None:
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
    n_threads = 1 if threading.get_ident() in _BUSY else thread_count()
    if len(first := list(islice(items, n_threads))) < 2:
        yield from map(function, chain(first, items))
        return

    def job(item: Item) -> Result:
        _BUSY[threading.get_ident()] = n_threads
        try:
            return function(item)
        finally:
            del _BUSY[threading.get_ident()]

    start_pool()  # From here, since a job's thread has another count to restore.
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
