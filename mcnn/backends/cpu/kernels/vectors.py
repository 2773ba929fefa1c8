"""Explicit float32 vectors for Numba kernels.

LLVM does not keep a tile of accumulators in registers when it vectorises plain loops, and that
costs a factor of three or more. These intrinsics emit portable vector IR, which LLVM lowers to
AVX-512, AVX2 or NEON; a wide vector becomes several registers. Offsets count elements from an
array's first one and are not checked.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

from mcnn.backends.cpu.kernels.compiling import compile_kernel

_HAS_AVX512 = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
REGISTER = 16 if _HAS_AVX512 else 8
# The width of `load` and `splat`. Eight such accumulators should fill half of the register file:
# two of AVX-512's 32 registers each, or one of AVX2's 16.
LANES = 32 if _HAS_AVX512 else 8

CACHE_LINE = 16  # floats
_INT = ir.IntType(32)

kernel = partial(compile_kernel, nogil=True)
# For inner loops that allocate nothing. Counting references to arrays can cost more than they do.
uncounted = partial(kernel, _nrt=False)
step = partial(uncounted, forceinline=True)
inline = njit(inline="always", error_model="numpy")


class _Vector(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(name=f"float32x{width}")


def _floats(width: int) -> Any:
    return ir.VectorType(ir.FloatType(), width)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _floats(numba_type.width))


def address(context: Any, builder: Any, signature: Any, args: Any, index: int = 0) -> Any:
    """A pointer into the array that is argument `index`, at the offset that follows it."""
    array = context.make_array(signature.args[index])(context, builder, args[index])
    offset = context.cast(builder, args[index + 1], signature.args[index + 1], types.intp)
    return builder.gep(array.data, [offset])


def vector_at(builder: Any, pointer: Any, width: int) -> Any:
    return builder.bitcast(pointer, _floats(width).as_pointer())


def broadcast(builder: Any, scalar: Any, width: int) -> Any:
    undefined = ir.VectorType(scalar.type, width)(ir.Undefined)
    first = builder.insert_element(undefined, scalar, _INT(0))
    return builder.shuffle_vector(first, undefined, ir.VectorType(_INT, width)(None))


def _elementwise(emit: Callable[..., Any], context: Any, builder: Any, sig: Any, args: Any) -> Any:
    width = sig.return_type.width
    return emit(
        builder,
        *(
            value
            if isinstance(kind, _Vector)
            else broadcast(builder, context.cast(builder, value, kind, types.float32), width)
            for value, kind in zip(args, sig.args, strict=True)
        ),
    )


def _vector_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _Vector)), None)


def _masked(builder: Any, name: str, result: Any, args: list[Any], count: Any, width: int) -> Any:
    """LLVM's masked load or store of the first `count` lanes."""
    lanes = ir.VectorType(_INT, width)(list(range(width)))
    mask = builder.icmp_signed("<", lanes, broadcast(builder, builder.trunc(count, _INT), width))
    args = [*args, _INT(4), mask, *[_floats(width)(None)] * (name == "load")]
    kind = ir.FunctionType(result, [arg.type for arg in args])
    name = f"llvm.masked.{name}.v{width}f32.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def vectors_of(width: int) -> tuple[Any, Any, Any]:
    """`load`, `load_part` and `splat` for one width. Other operations take any width."""
    vector = _Vector(width)

    def emit_load(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load(vector_at(builder, address(context, builder, *call), width), align=4)

    def emit_part(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = vector_at(builder, address(context, builder, signature, args), width)
        result, count = cgutils.alloca_once(builder, _floats(width)), args[2]
        # Masks are slow on some processors, so only an edge pays for one.
        with builder.if_else(builder.icmp_signed("<", count, count.type(width))) as (edge, whole):
            with edge:
                part = _masked(builder, "load", _floats(width), [pointer], count, width)
                builder.store(part, result)
            with whole:
                builder.store(builder.load(pointer, align=4), result)
        return builder.load(result)

    @intrinsic
    def load(_: Any, array: Any, offset: Any) -> Any:
        """The floats from `offset` on."""
        return vector(array, offset), emit_load

    @intrinsic
    def load_part(_: Any, array: Any, offset: Any, count: Any) -> Any:
        """Up to `count` floats, and zeros after them."""
        return vector(array, offset, types.intp), emit_part

    @intrinsic
    def splat(_: Any, value: Any) -> Any:
        """A scalar in every lane."""
        return vector(value), lambda *call: _elementwise(lambda _, lanes: lanes, *call)

    return load, load_part, splat


load, _, splat = vectors_of(LANES)


@intrinsic
def load_like(_: Any, example: Any, array: Any, offset: Any) -> Any:
    """`load`, for the width of `example`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = vector_at(builder, address(context, builder, signature, args, 1), example.width)
        return builder.load(pointer, align=4)

    return example(example, array, offset), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write a vector from `offset` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = address(context, builder, signature, args)
        builder.store(args[2], vector_at(builder, pointer, value.width), align=4)

    return types.void(array, offset, value), emit


@intrinsic
def store_part(_: Any, array: Any, offset: Any, value: Any, count: Any) -> Any:
    """Write up to `count` lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        lanes, count, width = args[2], args[3], value.width
        pointer = vector_at(builder, address(context, builder, signature, args), width)
        with builder.if_else(builder.icmp_signed("<", count, count.type(width))) as (edge, whole):
            with edge:
                _masked(builder, "store", ir.VoidType(), [lanes, pointer], count, width)
            with whole:
                builder.store(lanes, pointer, align=4)

    return types.void(array, offset, value, types.intp), emit


@intrinsic
def store_whole(_: Any, array: Any, offset: Any, value: Any, plus: Any) -> Any:
    """Write a vector of whole numbers as int32, with `plus` added to each."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.VectorType(_INT, value.width)
        added = broadcast(builder, builder.trunc(args[3], _INT), value.width)
        pointer = builder.bitcast(address(context, builder, signature, args), kind.as_pointer())
        builder.store(builder.add(builder.fptosi(args[2], kind), added), pointer, align=4)

    return types.void(array, offset, value, types.intp), emit


@intrinsic
def peek(_: Any, array: Any, offset: Any) -> Any:
    """One element, without the test for a negative index that stops loops from vectorising."""
    return array.dtype(array, offset), lambda c, b, *call: b.load(address(c, b, *call))


@intrinsic
def poke(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write one element; the counterpart of `peek`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address(context, builder, signature, args))

    return types.void(array, offset, array.dtype), emit


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Ask for a cache line ahead of its use. The offset may lie outside the array."""

    def emit(context: Any, builder: Any, *call: Any) -> None:
        args = [address(context, builder, *call), _INT(0), _INT(3), _INT(1)]
        kind = ir.FunctionType(ir.VoidType(), [arg.type for arg in args])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), args)

    return types.void(array, offset), emit


@intrinsic
def where_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if left > right else otherwise`."""

    def emit(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", left, right), then, otherwise)

    kinds = left, right, then, otherwise
    return _vector_among(*kinds)(*kinds), lambda *call: _elementwise(emit, *call)


@intrinsic
def nonzero_lanes(_: Any, value: Any) -> Any:
    """A bit for each of up to 64 lanes, set if it is not zero."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mask = builder.fcmp_unordered("!=", args[0], _floats(value.width)(None))
        return builder.zext(builder.bitcast(mask, ir.IntType(value.width)), ir.IntType(64))

    return types.int64(value), emit


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    return bits(bits), lambda _, builder, signature, args: builder.cttz(args[0], ir.IntType(1)(1))


def _define_operator(python_operator: Callable[..., Any], instruction: str) -> None:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        # "contract" lets a product and a sum fuse; nothing is reordered.
        return getattr(builder, instruction)(left, right, flags=("contract",))

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return _vector_among(left, right)(left, right), lambda *call: _elementwise(emit, *call)

    @overload(python_operator)
    def _(left, right):  # type: ignore[no-untyped-def]  # Numba compares the two signatures.
        return (lambda left, right: apply(left, right)) if _vector_among(left, right) else None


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
def scratch(n_floats: int) -> np.ndarray:
    """Uninitialised room, aligned so that no vector straddles a cache line."""
    room = np.empty(n_floats + CACHE_LINE, np.float32)
    return room[CACHE_LINE - np.intp(room.ctypes.data) // 4 % CACHE_LINE :]
