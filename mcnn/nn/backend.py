"""Which implementation a layer uses for a tensor."""

import torch


def has_kernels(tensor: torch.Tensor) -> bool:
    """Float32 on a CPU takes the Numba kernels. All else, CUDA included, takes plain torch."""
    return tensor.is_cpu and tensor.dtype == torch.float32
