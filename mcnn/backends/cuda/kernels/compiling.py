"""How the kernels are compiled, and the one product that they share."""

from typing import Any

import triton
import triton.language as tl


def kernel(function: Any) -> Any:
    """`triton.jit`, blind to the values of `int`s, so that one compilation serves every dataset."""
    sizes = [name for name, kind in function.__annotations__.items() if kind is int]
    return triton.jit(function, do_not_specialize=sizes)


@triton.jit
def add_product(total: tl.tensor, left: tl.tensor, right: tl.tensor) -> tl.tensor:
    """Three products in the tensor cores' short format have the accuracy of one in float32."""
    return tl.dot(left, right, total, input_precision="tf32x3")
