"""Triton kernels. None uses atomics, so every sum has one order and a run repeats exactly."""
