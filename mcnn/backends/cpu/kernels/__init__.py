"""All Numba code. The kernels check no bounds; their callers check shapes."""
