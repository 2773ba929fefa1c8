"""How the network's kernels hold features, and how data gets into vector lanes and out again.

Features are (member, block, row, BLOCK): a row is one position of one slice, and a lane is one
feature. Block `b` holds features `starts[b]` to `starts[b + 1]`, then zeros.
"""

import itertools
import math
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from mcnn.backends.cpu.kernels.vectors import (
    REGISTER,
    address,
    peek,
    poke,
    scratch,
    uncounted,
    vector_at,
    vectors_of,
)

BLOCK = 4 * REGISTER

load_register, _, splat_register = vectors_of(REGISTER)
load_block, load_block_part, splat_block = vectors_of(BLOCK)


@cache
def block_starts(widths: tuple[int, ...]) -> np.ndarray:
    """`starts` for runs of features of these widths, each of which begins a block."""
    ends = np.cumsum([0, *widths])
    runs = (np.arange(start, end, BLOCK) for start, end in itertools.pairwise(ends))
    return np.concatenate([*runs, ends[-1:]])


def aligned(shape: tuple[int, ...], fill: float | None = None) -> np.ndarray:
    """An array in which no vector straddles a cache line."""
    array = np.ndarray(shape, np.float32, scratch(math.prod(shape)))
    if fill is not None:
        array.fill(fill)
    return array


@intrinsic
def _transpose_square(
    _: Any, source: Any, at: Any, stride: Any, target: Any, to: Any, to_stride: Any
) -> Any:
    """Each perfect shuffle rotates the bits of an element's index, until row and column swap."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def rows(index: int) -> list[Any]:
            first, gap = address(context, builder, signature, args, index), args[index + 2]
            pointers = (
                builder.gep(first, [builder.mul(gap, gap.type(n))]) for n in range(REGISTER)
            )
            return [vector_at(builder, pointer, REGISTER) for pointer in pointers]

        order = [lane // 2 + lane % 2 * REGISTER for lane in range(2 * REGISTER)]
        masks = list(
            map(ir.VectorType(ir.IntType(32), REGISTER), (order[:REGISTER], order[REGISTER:]))
        )
        values = [builder.load(row, align=4) for row in rows(0)]
        for _ in range(REGISTER.bit_length() - 1):
            pairs = zip(values, values[REGISTER // 2 :], strict=False)
            values = [builder.shuffle_vector(*pair, mask) for pair in pairs for mask in masks]
        for value, row in zip(values, rows(3), strict=True):
            builder.store(value, row, align=4)

    return types.void(source, at, types.intp, target, to, types.intp), emit


@uncounted
def transpose(
    source: np.ndarray,
    at: int,
    stride: int,
    n_rows: int,
    n_columns: int,
    target: np.ndarray,
    to: int,
    to_stride: int,
) -> None:
    """Copy a block of `source` to `target`, with each row as a column."""
    if min(n_rows, n_columns) < REGISTER:
        for row in range(n_rows):
            for column in range(n_columns):
                poke(
                    target, to + column * to_stride + row, peek(source, at + row * stride + column)
                )
        return
    for next_row in range(0, n_rows, REGISTER):
        for next_column in range(0, n_columns, REGISTER):
            # The last square overlaps the one before, which spares a loop for the edge.
            row, column = min(next_row, n_rows - REGISTER), min(next_column, n_columns - REGISTER)
            _transpose_square(
                source, at + row * stride + column, stride,
                target, to + column * to_stride + row, to_stride,
            )  # fmt: skip
