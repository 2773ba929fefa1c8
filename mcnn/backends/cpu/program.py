"""Programs of calls to the kernels."""

from typing import Any

from mcnn.backends.cpu.cores import thread_count
from mcnn.backends.cpu.kernels.threads import ThreadedKernel

# About ten microseconds of multiply-adds. Less is not worth a meeting of threads.
_MIN_WORK_PER_THREAD = 1_000_000


class Program:
    """Calls on arrays that stay in place, so that running them again costs Python little."""

    def __init__(self) -> None:
        self._calls: list[tuple[Any, tuple[Any, ...], int]] = []

    def add(self, function: Any, *args: Any, work: float = 0) -> None:
        """`work` is a `ThreadedKernel`'s cost in multiply-adds."""
        self._calls.append((function, args, int(work // _MIN_WORK_PER_THREAD)))

    def run(self, n_threads: int | None = None) -> None:
        """Make every call, leaving each thread setting as it was."""
        n_threads = n_threads or thread_count()
        for function, args, n_shares in self._calls:
            if not isinstance(function, ThreadedKernel):
                function(*args)
            elif n_threads < 2 or n_shares < 2:
                function.share(*args, 0, 1)
            else:
                function.in_parallel(args, min(n_threads, n_shares))
