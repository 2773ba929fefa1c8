"""An explicit float32 vector for Numba kernels.

LLVM does not keep a tile of accumulators in registers when it vectorises plain loops, and that
costs a factor of three or more. These intrinsics emit portable vector IR, which LLVM lowers to
AVX-512, AVX2 or NEON. Offsets count elements from an array's first one and are not checked.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

from mcnn.kernels.compiling import compile_kernel

# Eight accumulators should fill half of the register file: two of AVX-512's 32 registers each,
# or one of AVX2's 16.
LANES = 32 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 8

_VECTOR_IR = ir.VectorType(ir.FloatType(), LANES)
_CACHE_LINE_FLOATS = 16

kernel = partial(compile_kernel, nogil=True)
inline = njit(inline="always", error_model="numpy")


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float32x{LANES}")


_vector = _Vector()


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR_IR)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.gep(array.data, [context.cast(builder, args[1], signature.args[1], types.intp)])


def _as_vector(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _vector:
        return value
    scalar = context.cast(builder, value, numba_type, types.float32)
    undefined = ir.Constant(_VECTOR_IR, ir.Undefined)
    first = builder.insert_element(undefined, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, undefined, ir.VectorType(ir.IntType(32), LANES)(None))


def _elementwise(emit: Callable[..., Any], context: Any, builder: Any, sig: Any, args: Any) -> Any:
    pairs = zip(args, sig.args, strict=True)
    return emit(builder, *(_as_vector(context, builder, *pair) for pair in pairs))


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The LANES floats from `offset` on."""

    def emit(context: Any, builder: Any, *call: Any) -> Any:
        address = builder.bitcast(_address(context, builder, *call), _VECTOR_IR.as_pointer())
        return builder.load(address, align=4)

    return _vector(array, offset), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write a vector from `offset` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args)
        builder.store(args[2], builder.bitcast(address, _VECTOR_IR.as_pointer()), align=4)

    return types.void(array, offset, value), emit


@intrinsic
def peek(_: Any, array: Any, offset: Any) -> Any:
    """One element, without the test for a negative index that stops loops from vectorising."""
    return array.dtype(array, offset), lambda c, b, *call: b.load(_address(c, b, *call))


@intrinsic
def poke(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write one element; the counterpart of `peek`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args))

    return types.void(array, offset, array.dtype), emit


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """A scalar in every lane."""
    return _vector(value), lambda *call: _elementwise(lambda _, lanes: lanes, *call)


@intrinsic
def where_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if left > right else otherwise`."""

    def emit(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", left, right), then, otherwise)

    return _vector(left, right, then, otherwise), lambda *call: _elementwise(emit, *call)


@intrinsic
def any_nonzero(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = ir.IntType(LANES)
        mask = builder.bitcast(builder.fcmp_unordered("!=", args[0], _VECTOR_IR(None)), bits)
        return builder.icmp_unsigned("!=", mask, bits(0))

    return types.boolean(value), emit


@intrinsic
def interleave(_: Any, left: Any, right: Any) -> Any:
    """Lanes taken from `left` and `right` in turn, as two vectors."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        order = [lane // 2 + lane % 2 * LANES for lane in range(2 * LANES)]
        masks = map(ir.VectorType(ir.IntType(32), LANES), (order[:LANES], order[LANES:]))
        halves = [builder.shuffle_vector(*args, mask) for mask in masks]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(_vector, 2)(left, right), emit


def _define_operator(python_operator: Callable[..., Any], instruction: str) -> None:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        # "contract" lets a product and a sum fuse; nothing is reordered.
        return getattr(builder, instruction)(left, right, flags=("contract",))

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return _vector(left, right), lambda *call: _elementwise(emit, *call)

    @overload(python_operator)
    def _(left, right):  # type: ignore[no-untyped-def]  # Numba compares the two signatures.
        return (lambda left, right: apply(left, right)) if _vector in (left, right) else None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")


@inline
def maximum(left: Any, right: Any) -> Any:
    return where_greater(left, right, left, right)


@inline
def minimum(left: Any, right: Any) -> Any:
    return where_greater(left, right, right, left)


@inline
def ceil_div(count: int, size: int) -> int:
    return (count + size - 1) // size


@kernel
def scratch(n_vectors: int) -> np.ndarray:
    """Uninitialised room for `n_vectors`, aligned so that no vector straddles a cache line."""
    room = np.empty(n_vectors * LANES + _CACHE_LINE_FLOATS, np.float32)
    return room[_CACHE_LINE_FLOATS - np.intp(room.ctypes.data) // 4 % _CACHE_LINE_FLOATS :]
