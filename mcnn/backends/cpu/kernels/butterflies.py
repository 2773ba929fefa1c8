"""Small Fourier transforms, written out as straight vector code that stays in registers.

A point is two vectors, one real and one imaginary, with a different signal in each lane.
"""

import cmath
from dataclasses import dataclass, replace
from functools import reduce
from operator import add, mul
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mcnn.backends.cpu.kernels.vectors import REGISTER, address, broadcast, vector_at


@dataclass(frozen=True)
class _Real:
    """A vector in the code being written. Arithmetic on it appends instructions."""

    builder: Any
    value: Any

    def _apply(self, instruction: str, other: Any) -> "_Real":
        right = other.value if isinstance(other, _Real) else self.value.type([other] * REGISTER)
        emit = getattr(self.builder, instruction)
        return _Real(self.builder, emit(self.value, right, flags=("contract", "nsz")))

    def __add__(self, other: Any) -> "_Real":
        return self._apply("fadd", other)

    def __sub__(self, other: Any) -> "_Real":
        return self._apply("fsub", other)

    def __mul__(self, other: Any) -> "_Real":
        return self._apply("fmul", other)


@dataclass(frozen=True)
class _Complex:
    real: _Real
    imag: _Real

    def __add__(self, other: "_Complex") -> "_Complex":
        return _Complex(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: "_Complex") -> "_Complex":
        return _Complex(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: Any) -> "_Complex":
        if isinstance(other, float):
            return _Complex(self.real * other, self.imag * other)
        real = self.real * other.real - self.imag * other.imag
        return _Complex(real, self.real * other.imag + self.imag * other.real)

    def plus_and_minus(self, other: "_Complex", turn: float) -> tuple["_Complex", "_Complex"]:
        """`self ± other * exp(2j * pi * turn)`, in as few operations as the angle allows."""
        cos, sin = _root(turn)
        real, imag = other.real, other.imag
        if not cos:
            return (
                _Complex(self.real - imag, self.imag + real),
                _Complex(self.real + imag, self.imag - real),
            )
        if sin:
            real, imag = real - imag * (sin / cos), imag + real * (sin / cos)
        return self + _Complex(real, imag) * cos, self + _Complex(real, imag) * -cos


def _root(turn: float) -> tuple[float, float]:
    root = cmath.rect(1, 2 * cmath.pi * turn)
    return round(root.real, 12), round(root.imag, 12)


def _transform(points: list[_Complex]) -> list[_Complex]:
    """By halves while the size is even. LLVM drops the factors of 1."""
    size, half = len(points), len(points) // 2
    if size % 2 == 0:
        evens, odds = _transform(points[::2]), _transform(points[1::2])
        pairs = [evens[t].plus_and_minus(odds[t], t / size) for t in range(half)]
        return [pair[side] for side in (0, 1) for pair in pairs]
    # Opposite frequencies have the same cosines and opposite sines.
    sums = [points[k] + points[-k] for k in range(1, half + 1)]
    differences = [points[k] - points[-k] for k in range(1, half + 1)]
    results = [reduce(add, sums, points[0])] * size
    for t in range(1, half + 1):
        cosines, sines = zip(*(_root(k * t / size) for k in range(1, half + 1)), strict=True)
        even = reduce(add, map(mul, sums, cosines), points[0])
        odd = reduce(add, map(mul, differences, sines))
        results[t], results[-t] = even.plus_and_minus(odd, 1 / 4)
    return results


@dataclass(frozen=True)
class _Memory:
    """Floats from one address on. An imaginary vector lies `plane` floats after its real one."""

    builder: Any
    pointer: Any
    plane: Any

    def after(self, step: Any, n_steps: Any = 1) -> "_Memory":
        numbers = (cgutils.intp_t(n) if isinstance(n, int) else n for n in (step, n_steps))
        return replace(self, pointer=self.builder.gep(self.pointer, [self.builder.mul(*numbers)]))

    def point(self) -> _Complex:
        values = (self.builder.load(part, align=4) for part in self._parts())
        return _Complex(*(_Real(self.builder, value) for value in values))

    def factor(self, index: int) -> _Complex:
        """One of a run of complex scalars, in every lane."""
        values = (self.builder.load(self.after(2 * index + part).pointer) for part in (0, 1))
        return _Complex(
            *(_Real(self.builder, broadcast(self.builder, v, REGISTER)) for v in values)
        )

    def write(self, point: _Complex) -> None:
        for value, part in zip((point.real, point.imag), self._parts(), strict=True):
            self.builder.store(value.value, part, align=4)

    def _parts(self) -> list[Any]:
        return [vector_at(self.builder, self.after(at).pointer, REGISTER) for at in (0, self.plane)]


def _memories(context: Any, builder: Any, signature: Any, args: Any) -> list[_Memory]:
    """Each array among the arguments, from the offset that follows it. The last is the size."""
    arrays = [index for index, kind in enumerate(signature.args) if isinstance(kind, types.Array)]
    plane = builder.mul(args[-1], cgutils.intp_t(REGISTER))
    return [
        _Memory(builder, address(context, builder, signature, args, at), plane) for at in arrays
    ]


def later_pass(radix: int, twists: bool = False) -> Any:
    """Join transforms of `span` points in place, `radix` at a time.

    One that `twists` multiplies its results by the factors that follow each butterfly's twiddles.
    """

    @intrinsic
    def apply(_: Any, points: Any, at: Any, twiddles: Any, first: Any, span: Any, size: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            (start, table), (span, size) = _memories(context, builder, signature, args), args[-2:]
            gap, joined = (builder.mul(span, cgutils.intp_t(n)) for n in (REGISTER, radix))
            with (
                cgutils.for_range_slice(builder, cgutils.intp_t(0), size, joined) as (offset, _),
                cgutils.for_range(builder, span) as loop,
            ):
                here = start.after(builder.add(offset, loop.index), REGISTER)
                places = [here.after(gap, n) for n in range(radix)]
                factors = table.after(loop.index, 2 * (radix - 1 + radix * twists))
                turned = [place.point() * factors.factor(n) for n, place in enumerate(places[1:])]
                for n, point in enumerate(_transform([here.point(), *turned])):
                    places[n].write(point * factors.factor(radix - 1 + n) if twists else point)

        return types.void(points, at, twiddles, first, types.intp, types.intp), emit

    return apply


def first_pass(radix: int) -> Any:
    """Transform each `radix` points of `spectra` times scalars, summed over channels.

    `spectra` has the two parts of each point side by side.
    """

    @intrinsic
    def apply(
        _: Any,
        spectra: Any,
        at: Any,
        scalars: Any,
        first: Any,
        out: Any,
        to: Any,
        n_channels: Any,
        size: Any,
    ) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            source, factors, target = _memories(context, builder, signature, args)
            zero, step = cgutils.intp_t(0), cgutils.intp_t(radix)
            room = cgutils.alloca_once(builder, source.pointer.type.pointee, 2 * radix * REGISTER)
            sums = [_Memory(builder, room, REGISTER).after(2 * REGISTER, n) for n in range(radix)]

            def products(k: Any, channel: Any) -> list[_Complex]:
                k = builder.add(k, builder.mul(channel, args[-1]))
                points = replace(source, plane=REGISTER).after(k, 2 * REGISTER)
                numbers = factors.after(k, 2)
                return [
                    points.after(2 * REGISTER, n).point() * numbers.factor(n) for n in range(radix)
                ]

            with cgutils.for_range_slice(builder, zero, args[-1], step) as (k, _):
                for total, product in zip(sums, products(k, zero), strict=True):
                    total.write(product)
                with cgutils.for_range(builder, args[-2], start=cgutils.intp_t(1)) as loop:
                    for total, product in zip(sums, products(k, loop.index), strict=True):
                        total.write(total.point() + product)
                for n, point in enumerate(_transform([total.point() for total in sums])):
                    target.after(k, REGISTER).after(REGISTER, n).write(point)

        return types.void(spectra, at, scalars, first, out, to, types.intp, types.intp), emit

    return apply
