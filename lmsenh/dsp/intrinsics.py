"""The definitions of `simd`: short vectors for numba kernels, and an exp and a log that work on them.

numba widens 16-bit sums to 64 bits and calls libm for each exp and log; both keep a loop from being vectorised.
These few operations map straight to LLVM's vector instructions, which it lowers for whichever processor runs them:
a vector that is longer than a register takes several. Arrays are contiguous, indices are flat, and nothing here
checks bounds.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core.cgutils import get_or_insert_function
from numba.extending import models, register_model

from lmsenh.dsp.simd import series

intrinsic: Any = extending.intrinsic  # its declared type keeps the first parameter, which callers do not pass

_WORD = ir.IntType(32)
_ELEMENTS = {types.float32: ir.FloatType(), types.int16: ir.IntType(16), types.uint16: ir.IntType(16)}
_FAST = ("contract",)  # lets a multiply and an add fuse
_MAX_OCTAVES = 60  # of an exp
_OCTAVE = 1 << 23  # what a factor of 2 adds to a float32's bits
_ROUGH_ONE = (127 - 0.043) * _OCTAVE  # the bits of 1, less half the greatest error of a line through an octave


class Vector(types.Type):
    def __init__(self, element: Any, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(f"Vector({element}, {lanes})")

    @property
    def llvm(self) -> Any:
        return ir.VectorType(_ELEMENTS[self.element], self.lanes)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _like(shape: Any, element: Any) -> Any:
    """The LLVM type of another element in as many lanes as `shape` has, if it has any."""
    return ir.VectorType(element, shape.count) if isinstance(shape, ir.VectorType) else element


def _call(builder: Any, name: str, *args: Any, **options: Any) -> Any:
    shape = args[0].type
    suffix = f"v{shape.count}{shape.element.intrinsic_name}" if isinstance(shape, ir.VectorType) else "f32"
    signature = ir.FunctionType(shape, [shape] * len(args))
    return builder.call(get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}"), args, **options)


def _shuffled(builder: Any, left: Any, right: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(_WORD, len(lanes))(list(lanes)))


def _spread(context: Any, builder: Any, value: Any, value_type: Any, vector: Vector) -> Any:
    if value_type == vector:
        return value
    scalar = context.cast(builder, value, value_type, vector.element)
    first = builder.insert_element(vector.llvm(ir.Undefined), scalar, _WORD(0))
    return builder.shuffle_vector(first, first, _like(first.type, _WORD)(None))


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any, shape: Any) -> Any:
    element = builder.gep(context.make_array(array_type)(context, builder, array).data, [index])
    return builder.bitcast(element, shape.as_pointer())


def _widened(builder: Any, bits: Any) -> Any:
    """The value of a float16, which numba can only read as uint16. Subnormals are off by at most 6e-5."""
    word = _like(bits.type, _WORD)
    moved = builder.and_(builder.shl(builder.sext(bits, word), word(13)), word(0x8FFFE000))
    return builder.bitcast(builder.add(moved, word((127 - 15) * _OCTAVE)), _like(word, ir.FloatType()))


@intrinsic
def from_half(_: Any, bits: Any) -> Any:
    """One float16, viewed as uint16, as float32."""
    return types.float32(types.uint16), lambda context, builder, _, args: _widened(builder, args[0])


def vectors_of(lanes: int) -> tuple[Any, Any]:
    """`load(array, index)` and `fill(value)` for one length of vector.

    `load` reads float32 and int16 as they are, and float16, viewed as uint16, as float32. `fill` gives floats.
    """
    floats = Vector(types.float32, lanes)

    @intrinsic
    def load(_: Any, array: Any, index: Any) -> Any:
        stored, is_half = Vector(array.dtype, lanes), array.dtype == types.uint16

        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = builder.load(_address(context, builder, array, args[0], args[1], stored.llvm), align=2)
            return _widened(builder, vector) if is_half else vector

        return (floats if is_half else stored)(array, types.intp), build

    @intrinsic
    def fill(_: Any, value: Any) -> Any:
        return floats(value), lambda context, builder, _, args: _spread(context, builder, args[0], value, floats)

    return load, fill


@intrinsic
def item(_: Any, array: Any, index: Any) -> Any:
    """One element, without numba's test for a negative index."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args[0], args[1], context.get_data_type(array.dtype)))

    return array.dtype(array, types.intp), build


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring an element into the cache. The index may lie outside the array."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], args[1], ir.IntType(8))
        shape = ir.FunctionType(ir.VoidType(), [address.type, _WORD, _WORD, _WORD])
        to_read, near, data = _WORD(0), _WORD(3), _WORD(1)
        builder.call(get_or_insert_function(builder.module, shape, "llvm.prefetch.p0"), [address, to_read, near, data])

    return types.void(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args[0], args[1], vector.llvm), align=2)

    return types.void(array, types.intp, Vector(array.dtype, vector.lanes)), build


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    """The sum of a float vector's lanes, whose number is a power of two."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rest = args[0]
        while half := rest.type.count // 2:
            rest = builder.fadd(*(_shuffled(builder, rest, rest, range(first, first + half)) for first in (0, half)))
        return builder.extract_element(rest, _WORD(0))

    return types.float32(vector), build


@intrinsic
def lane_sums(_: Any, one: Any, two: Any, three: Any, four: Any) -> Any:
    """The `lane_sum` of each of four vectors, as a vector of four lanes. They share their shuffles."""

    def halved(builder: Any, left: Any, right: Any, part: int, lanes: int) -> Any:
        """Each run of `part` among the first `lanes` of the two vectors, with its halves added."""
        lower = [lane for lane in range(lanes) if lane % part < part // 2]
        upper = [lane + part // 2 for lane in lower]
        return builder.fadd(_shuffled(builder, left, right, lower), _shuffled(builder, left, right, upper))

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = (halved(builder, args[i], args[i + 1], one.lanes, 2 * one.lanes) for i in (0, 2))
        rest = halved(builder, next(pairs), next(pairs), one.lanes // 2, 2 * one.lanes)
        while rest.type.count > 4:
            rest = halved(builder, rest, rest, rest.type.count // 4, rest.type.count)
        return rest

    return Vector(types.float32, 4)(one, two, three, four), build


@intrinsic
def shifted(_: Any, vector: Any) -> Any:
    """Each lane moved up by one, with 0 in the first."""
    lanes = [vector.lanes, *range(vector.lanes - 1)]
    return vector(vector), lambda context, builder, _, args: _shuffled(builder, args[0], vector.llvm(None), lanes)


@intrinsic
def deinterleaved(_: Any, low: Any, high: Any) -> Any:
    """The even and the odd lanes of two vectors in a row, such as the real and imaginary parts of complex numbers."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = [_shuffled(builder, args[0], args[1], range(first, 2 * low.lanes, 2)) for first in (0, 1)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(low, 2)(low, high), build


@intrinsic
def greater_lanes(_: Any, left: Any, right: Any) -> Any:
    """A bit for each lane in which one int16 vector exceeds the other."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(builder.icmp_signed(">", *args), ir.IntType(left.lanes)), ir.IntType(64))

    return types.int64(left, right), build


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The number of the first bit that is set."""
    return types.int64(types.int64), lambda context, builder, _, args: builder.cttz(args[0], ir.IntType(1)(1))


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return _call(builder, "maxnum", left, right, fastmath=("nnan",))


def _smaller(builder: Any, left: Any, right: Any) -> Any:
    return _call(builder, "minnum", left, right, fastmath=("nnan",))


def _lanewise(symbols: Sequence[Any], on_floats: Callable[..., Any], on_shorts: Callable[..., Any] | None) -> None:
    """Define an operation on two vectors, or a vector and a scalar. numba's `overload` would compile each use."""

    def result(left: Any, right: Any) -> Any:
        return next((each for each in (left, right) if isinstance(each, Vector)), None)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = signature.return_type
        emit: Any = on_floats if vector.element == types.float32 else on_shorts
        return emit(builder, *(_spread(context, builder, args[i], signature.args[i], vector) for i in range(2)))

    for symbol in symbols:
        extending.type_callable(symbol)(lambda context: result)
        for operands in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
            extending.lower_builtin(symbol, *operands)(build)


def maximum(left: Any, right: Any) -> Any:
    """The larger in each lane."""
    raise TypeError("vectors exist only in compiled code")


def minimum(left: Any, right: Any) -> Any:
    """The smaller in each lane."""
    raise TypeError("vectors exist only in compiled code")


def _fusing(instruction: Callable[..., Any]) -> Callable[..., Any]:
    return lambda builder, left, right: instruction(builder, left, right, flags=_FAST)


_lanewise([maximum], _larger, lambda builder, left, right: _call(builder, "smax", left, right))
_lanewise([minimum], _smaller, None)
_lanewise([operator.add, operator.iadd], _fusing(ir.IRBuilder.fadd), ir.IRBuilder.add)  # int16 sums wrap round
_lanewise([operator.sub, operator.isub], _fusing(ir.IRBuilder.fsub), ir.IRBuilder.sub)
_lanewise([operator.mul, operator.imul], _fusing(ir.IRBuilder.fmul), None)
_lanewise([operator.truediv], ir.IRBuilder.fdiv, None)


def _elementary(emit: Callable[[Any, Any, Any, Any], Any]) -> Any:
    """A function of one float vector or one float32. In a plain loop, LLVM vectorises the scalar form."""

    @intrinsic
    def function(_: Any, value: Any) -> Any:
        operand: Any = value if isinstance(value, Vector) else types.float32
        return operand(operand), lambda context, builder, _, x: emit(builder, x[0], x[0].type, _like(x[0].type, _WORD))

    return function


def _polynomial(builder: Any, x: Any, coefficients: Sequence[float]) -> Any:
    total = x.type(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total = builder.fadd(builder.fmul(total, x, flags=_FAST), x.type(coefficient), flags=_FAST)
    return total


def _within(builder: Any, x: Any, centre: float, reach: float) -> Any:
    return _smaller(builder, _larger(builder, x, x.type(centre - reach)), x.type(centre + reach))


@_elementary
def absolute(builder: Any, x: Any, real: Any, word: Any) -> Any:
    return _call(builder, "fabs", x)


@_elementary
def sqrt(builder: Any, x: Any, real: Any, word: Any) -> Any:
    return _call(builder, "sqrt", x)


@_elementary
def exp(builder: Any, x: Any, real: Any, word: Any) -> Any:
    """e^x, to a relative 1e-5, with x held within about ±41 so that a product of two results is still normal."""
    x = _within(builder, builder.fmul(x, real(float(np.log2(np.e)))), 0.0, _MAX_OCTAVES)
    biased = builder.fptosi(builder.fadd(x, real(127.5)), word)  # the nearest whole power of two, as IEEE stores it
    rest = builder.fsub(x, builder.sitofp(builder.sub(biased, word(127)), real))
    scale = builder.bitcast(builder.shl(biased, word(23)), real)
    return builder.fmul(_polynomial(builder, rest, series(np.exp2, 4, -0.5, 0.5)), scale)


@_elementary
def log(builder: Any, x: Any, real: Any, word: Any) -> Any:
    """ln x for a positive, normal x, to a relative 2e-5."""
    bits = builder.bitcast(x, word)
    exponent = builder.ashr(builder.sub(bits, word(0x3F3504F3)), word(23))  # leaves a mantissa around 1
    rest = builder.fsub(builder.bitcast(builder.sub(bits, builder.shl(exponent, word(23))), real), real(1.0))
    ratio = _polynomial(builder, rest, series(lambda u: np.log1p(u) / u, 5, 0.5**0.5 - 1, 2**0.5 - 1))
    whole = builder.fmul(builder.sitofp(exponent, real), real(float(np.log(2))), flags=_FAST)
    return builder.fadd(builder.fmul(ratio, rest, flags=_FAST), whole, flags=_FAST)


@_elementary
def rough_exp(builder: Any, x: Any, real: Any, word: Any) -> Any:
    """`exp` to a relative 3%: a float's bits, read as an integer, are nearly linear in its logarithm."""
    bits = _polynomial(builder, x, [_ROUGH_ONE, _OCTAVE / float(np.log(2))])
    return builder.bitcast(builder.fptosi(_within(builder, bits, _ROUGH_ONE, _MAX_OCTAVES * _OCTAVE), word), real)


@_elementary
def rough_log(builder: Any, x: Any, real: Any, word: Any) -> Any:
    """Its inverse: `log` to within 0.03."""
    scale = float(np.log(2)) / _OCTAVE
    return _polynomial(builder, builder.sitofp(builder.bitcast(x, word), real), [-_ROUGH_ONE * scale, scale])
