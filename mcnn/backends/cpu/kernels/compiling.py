"""Compile kernels, with a cache that is never stale and never required."""

import hashlib
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import numba

from mcnn.backends import statistics

# Numba notices a change only in a kernel's own file, not in the functions that it calls.
_SOURCES = [*sorted(Path(__file__).parent.glob("*.py")), Path(statistics.__file__)]
SOURCE_KEY = hashlib.sha256(b"".join(map(Path.read_bytes, _SOURCES))).hexdigest()[:10]


def compile_kernel(function: Any, **options: Any) -> Any:
    """`numba.njit`, cached on disk where that can be written."""
    # Numba's cache tells functions apart by name.
    twin = FunctionType(function.__code__, function.__globals__)
    twin.__qualname__ = f"{function.__qualname__}_{SOURCE_KEY}"
    kernel = numba.njit(error_model="numpy", **options)(twin)
    if numba.config.DISABLE_JIT:
        return kernel
    with suppress(RuntimeError):  # Neither the package's folder nor the user's cache is writable.
        kernel.enable_caching()
    return kernel
