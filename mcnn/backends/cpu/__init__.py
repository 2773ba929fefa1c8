"""The operations as Numba kernels, for float32 on a CPU."""
