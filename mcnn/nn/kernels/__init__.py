"""Numba kernels: the CPU side of the layers in `mcnn.nn`."""
