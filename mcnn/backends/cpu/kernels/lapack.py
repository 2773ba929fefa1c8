"""LAPACK's triangular inverse, which SciPy's own wrapper runs without letting other threads in."""

from ctypes import CFUNCTYPE, byref, c_int, c_void_p

import numpy as np
from numba.extending import get_cython_function_address

_ADDRESS = get_cython_function_address("scipy.linalg.cython_lapack", "strtri")
_STRTRI = CFUNCTYPE(None, *[c_void_p] * 6)(_ADDRESS)


def invert_lower(factor: np.ndarray) -> np.ndarray:
    """The inverse of a lower triangular matrix; in place if that is float32 in Fortran's order."""
    factor = np.asfortranarray(factor, np.float32)
    size = byref(c_int(len(factor)))
    _STRTRI(b"L", b"N", size, factor.ctypes.data, size, byref(c_int()))
    return factor
