"""Short vectors for numba kernels, and an exp and a log that work on them.

numba widens 16-bit sums to 64 bits and calls libm for each exp and log; both keep a loop from being vectorised.
These few operations map straight to LLVM's vector instructions, which it lowers for whichever processor runs them.
Nothing here checks bounds.
"""

import inspect
import logging
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, extending, njit, types
from numba.core import event
from numba.core.cgutils import get_or_insert_function
from numba.extending import models, overload, register_model

from lmsenh.compile_cache import cache_folder

FLOAT_LANES = 8
SHORT_LANES = 32

intrinsic: Any = extending.intrinsic  # its declared type keeps the first parameter, which callers do not pass
inline = njit(inline="always", fastmath=True, error_model="numpy")


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a loop, and keep it for as long as neither its module nor any that this imports is edited."""
    usual, config.CACHE_DIR = config.CACHE_DIR, cache_folder(inspect.getfile(function))  # type: ignore[attr-defined]
    try:
        return njit(cache=True, fastmath=True, error_model="numpy")(function)
    finally:
        config.CACHE_DIR = usual  # type: ignore[attr-defined]


class _FirstCompilation(event.Listener):
    is_announced = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.is_announced and compilation.data["dispatcher"].py_func.__module__.startswith("lmsenh."):
            self.is_announced = True
            logging.getLogger("lmsenh").warning("Compiling the inner loops for this processor. This happens once.")

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _FirstCompilation())


class Vector(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Vector({element})")


_LLVM = {
    types.float32: ir.VectorType(ir.FloatType(), FLOAT_LANES),
    types.int16: ir.VectorType(ir.IntType(16), SHORT_LANES),
}
_FLOATS = Vector(types.float32)
_FAST = ("contract",)  # lets a multiply and an add fuse


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, _LLVM[vector.element])


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    element = builder.gep(context.make_array(array_type)(context, builder, array).data, [index])
    return builder.bitcast(element, _LLVM[array_type.dtype].as_pointer())


def _spread(context: Any, builder: Any, value: Any, value_type: Any, vector: Vector) -> Any:
    if value_type == vector:
        return value
    shape = _LLVM[vector.element]
    scalar = context.cast(builder, value, value_type, vector.element)
    first = builder.insert_element(shape(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), shape.count)(None))


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The vector that starts at a flat index of a contiguous float32 or int16 array."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=2)

    return Vector(array.dtype)(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=2)

    return types.void(array, types.intp, Vector(array.dtype)), build


@intrinsic
def fill(_: Any, value: Any) -> Any:
    """A float vector that holds one value in every lane."""
    return _FLOATS(value), lambda context, builder, _, args: _spread(context, builder, args[0], value, _FLOATS)


@intrinsic
def any_greater(_: Any, left: Any, right: Any) -> Any:
    """Whether any lane of one int16 vector exceeds the other's."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mask = builder.bitcast(builder.icmp_signed(">", *args), ir.IntType(SHORT_LANES))
        return builder.icmp_unsigned("!=", mask, mask.type(0))

    return types.boolean(left, right), build


def _lanewise(emit: Callable[[Any, Any, Any], Any]) -> Any:
    """An operation on two vectors, a vector and a scalar, or two scalars of one type."""

    @intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        vector = right if isinstance(right, Vector) else left

        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            first = _spread(context, builder, args[0], left, vector)
            return emit(builder, first, _spread(context, builder, args[1], right, vector))

        return vector(left, right), build

    return operation


def _call(builder: Any, name: str, left: Any, right: Any, **options: Any) -> Any:
    suffix = {_LLVM[types.int16]: f"v{SHORT_LANES}i16", _LLVM[types.float32]: f"v{FLOAT_LANES}f32"}
    signature = ir.FunctionType(left.type, [left.type, left.type])
    function = get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix.get(left.type, 'f32')}")
    return builder.call(function, [left, right], **options)


def _larger(builder: Any, left: Any, right: Any) -> Any:
    if left.type == _LLVM[types.int16]:
        return _call(builder, "smax", left, right)
    return _call(builder, "maxnum", left, right, fastmath=("nnan",))


def _add(builder: Any, left: Any, right: Any) -> Any:
    if left.type == _LLVM[types.int16]:
        return _call(builder, "sadd.sat", left, right)
    return builder.fadd(left, right, flags=_FAST)


def _define(symbol: Callable[..., Any], emit: Callable[[Any, Any, Any], Any]) -> None:
    operation = _lanewise(emit)

    @overload(symbol)
    def on_vectors(left: Any, right: Any) -> Any:
        def apply(left: Any, right: Any) -> Any:
            return operation(left, right)

        return apply if isinstance(left, Vector) or isinstance(right, Vector) else None


maximum = _lanewise(_larger)
_define(operator.add, _add)
_define(operator.sub, lambda builder, left, right: builder.fsub(left, right, flags=_FAST))
_define(operator.mul, lambda builder, left, right: builder.fmul(left, right, flags=_FAST))
_define(operator.truediv, lambda builder, left, right: builder.fdiv(left, right))


def _elementary(emit: Callable[[Any, Any, Any, Any], Any]) -> Any:
    """A function of one float vector or one float32. In a plain loop, LLVM vectorises the scalar form."""

    @intrinsic
    def function(_: Any, value: Any) -> Any:
        operand: Any = types.float32
        word = ir.IntType(32)
        if isinstance(value, Vector):
            operand, word = value, ir.VectorType(word, FLOAT_LANES)
        return operand(operand), lambda context, builder, _, args: emit(builder, args[0], args[0].type, word)

    return function


def _polynomial(builder: Any, x: Any, coefficients: Sequence[float]) -> Any:
    total = x.type(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total = builder.fadd(builder.fmul(total, x, flags=_FAST), x.type(coefficient), flags=_FAST)
    return total


def _series(function: Callable[[np.ndarray], np.ndarray], degree: int, low: float, high: float) -> list[float]:
    fitted = np.polynomial.Chebyshev.interpolate(function, degree, [low, high])
    return fitted.convert(kind=np.polynomial.Polynomial).coef.astype(np.float32).tolist()


@_elementary
def exp(builder: Any, x: Any, real: Any, word: Any) -> Any:
    """e^x, to a relative 1e-5, with x held within about ±41 so that a product of two results is still normal."""
    x = _larger(builder, builder.fmul(x, real(float(np.log2(np.e)))), real(-60.0))
    x = _call(builder, "minnum", x, real(60.0), fastmath=("nnan",))
    biased = builder.fptosi(builder.fadd(x, real(127.5)), word)  # the nearest whole power of two, as IEEE stores it
    rest = builder.fsub(x, builder.sitofp(builder.sub(biased, word(127)), real))
    scale = builder.bitcast(builder.shl(biased, word(23)), real)
    return builder.fmul(_polynomial(builder, rest, _series(np.exp2, 4, -0.5, 0.5)), scale)


@_elementary
def log(builder: Any, x: Any, real: Any, word: Any) -> Any:
    """ln x for a positive, normal x, to a relative 2e-5."""
    bits = builder.bitcast(x, word)
    exponent = builder.ashr(builder.sub(bits, word(0x3F3504F3)), word(23))  # leaves a mantissa around 1
    rest = builder.fsub(builder.bitcast(builder.sub(bits, builder.shl(exponent, word(23))), real), real(1.0))
    ratio = _polynomial(builder, rest, _series(lambda u: np.log1p(u) / u, 5, 0.5**0.5 - 1, 2**0.5 - 1))
    whole = builder.fmul(builder.sitofp(exponent, real), real(float(np.log(2))), flags=_FAST)
    return builder.fadd(builder.fmul(ratio, rest, flags=_FAST), whole, flags=_FAST)


@intrinsic
def from_half(_: Any, bits: Any) -> Any:
    """The value of a float16, which numba can only read as uint16. Subnormals are off by at most 6e-5."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = ir.IntType(32)
        moved = builder.and_(builder.shl(builder.sext(args[0], word), word(13)), word(0x8FFFE000))
        return builder.bitcast(builder.add(moved, word((127 - 15) << 23)), ir.FloatType())

    return types.float32(types.uint16), build
