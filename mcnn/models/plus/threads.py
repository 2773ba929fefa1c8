"""Run independent jobs side by side. Each takes one thread, so that no two pools fight."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Lock
from typing import TypeVar

import scipy.linalg  # noqa: F401  The controller finds only the libraries that are loaded.
import torch
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")

_BLAS, _LIMIT_LOCK = ThreadpoolController().select(user_api="blas"), Lock()


def in_threads(jobs: Sequence[Callable[[], Result]], are_small: bool = False) -> list[Result]:
    """Each job's result. Jobs that `are_small` are not worth starting threads for."""
    n_threads = 1 if are_small else min(torch.get_num_threads(), len(jobs))
    # The lock keeps two callers from restoring each other's limit.
    with _LIMIT_LOCK, _BLAS.limit(limits=1):
        if n_threads < 2:
            return [job() for job in jobs]
        with ThreadPoolExecutor(n_threads) as pool:
            return list(pool.map(lambda job: job(), jobs))
