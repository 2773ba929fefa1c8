"""One register tile of a matrix product."""

from functools import partial

import numpy as np

from mcnn.backends.cpu.kernels.vectors import LANES, kernel, load, peek, splat, store

TILE_ROWS = 8


@partial(kernel, forceinline=True)
def multiply_tile(
    left: np.ndarray,
    left_at: int,
    row_stride: int,
    offsets: np.ndarray,
    panel: np.ndarray,
    panel_at: int,
    depth: int,
    out: np.ndarray,
    out_at: int,
    out_stride: int,
    accumulate: bool,
) -> None:
    """TILE_ROWS rows of `left` times `depth` vectors of `panel`, summed in registers.

    `offsets` says where in a row each vector's factor is.
    """
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat(0.0)
    for step in range(depth):
        lanes = load(panel, panel_at + step * LANES)
        at = left_at + peek(offsets, step)
        s0 = s0 + lanes * peek(left, at)
        s1 = s1 + lanes * peek(left, at + row_stride)
        s2 = s2 + lanes * peek(left, at + 2 * row_stride)
        s3 = s3 + lanes * peek(left, at + 3 * row_stride)
        s4 = s4 + lanes * peek(left, at + 4 * row_stride)
        s5 = s5 + lanes * peek(left, at + 5 * row_stride)
        s6 = s6 + lanes * peek(left, at + 6 * row_stride)
        s7 = s7 + lanes * peek(left, at + 7 * row_stride)
    for total in (s0, s1, s2, s3, s4, s5, s6, s7):
        store(out, out_at, total + load(out, out_at) if accumulate else total)
        out_at += out_stride
