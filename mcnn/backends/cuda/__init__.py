"""The operations as Triton kernels, for float32 on an NVIDIA GPU."""
