"""Arithmetic, comparison and reduction of lanes. Every operation rounds as IEEE 754 says."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from llvmlite.ir import IRBuilder as Builder
from llvmlite.ir import Value
from numba import types
from numba.extending import lower_cast

from fastnn.lanes import primitives, processors
from fastnn.lanes.llvm.types import ELEMENTS, I1, I32, I64, LanesType, VectorType, define


def shuffle(builder: Builder, vector: Value, picks: list[int]) -> Value:
    if picks == list(range(vector.type.count)):
        return vector
    return builder.shuffle_vector(vector, vector, ir.VectorType(I32, len(picks))(picks))


def parts(builder: Builder, tile: Value, part: LanesType) -> list[Value]:
    """A tile, cut into values of the type `part`."""
    size = part.llvm.count
    starts = range(0, tile.type.count, size)
    return [shuffle(builder, tile, list(range(start, start + size))) for start in starts]


def convert(builder: Builder, value: Value, source: Any, target: LanesType) -> Value:
    """Spread a number or a single pattern over `target`, in its element type."""
    if not isinstance(source, LanesType):
        value = builder.insert_element(ir.VectorType(value.type, 1)(ir.Undefined), value, I32(0))
    element = value.type.element
    wanted = ir.VectorType(ELEMENTS[target.element], value.type.count)
    if element != wanted.element:
        if isinstance(element, ir.IntType):
            value = (builder.sitofp if target.is_real else builder.sext)(value, wanted)
        else:
            value = (builder.fptrunc if target.item_size == 4 else builder.fpext)(value, wanted)
    return shuffle(builder, value, [i % wanted.count for i in range(target.llvm.count)])


@lower_cast(types.Number, LanesType)
def _spread(context: Any, builder: Builder, source: Any, target: LanesType, value: Value) -> Value:
    """Lets a plain number be assigned to a field."""
    return convert(builder, value, source, target)


def fits(source: Any, target: LanesType) -> bool:
    if isinstance(source, LanesType):
        return source in (target, target.pattern)
    return isinstance(source, (types.Integer, types.Float) if target.is_real else types.Integer)


def elementwise(operands: tuple[Any, ...], emit: Callable[..., Value], result: str = "") -> Any:
    """Define an operation on operands that are first spread to their common type."""
    lanes = [operand for operand in operands if isinstance(operand, LanesType)]
    if not lanes:
        return None
    common = max(lanes, key=lambda operand: operand.tile)
    if not all(fits(operand, common) for operand in operands):
        return None

    def spread_and_emit(builder: Builder, *values: Value) -> Value:
        pairs = zip(values, operands, strict=True)
        return emit(builder, common, *(convert(builder, *pair, common) for pair in pairs))

    return common.of(result or common.element), spread_and_emit


def call(builder: Builder, name: str, result: ir.Type, *values: Value) -> Value:
    signature = ir.FunctionType(result, [value.type for value in values])
    function = builder.module.globals.get(name) or ir.Function(builder.module, signature, name)
    return builder.call(function, values)


def rounded(builder: Builder, lanes: LanesType, name: str, *values: Value) -> Value:
    """One correctly rounded operation. Without fast-math flags, no back end may fuse it."""
    if name in ("fma", "sqrt"):
        intrinsic = f"llvm.{name}.v{lanes.llvm.count}f{8 * lanes.item_size}"
        return call(builder, intrinsic, lanes.llvm, *values)
    return getattr(builder, "f" + name)(*values)


def _constant(lanes: LanesType, value: float) -> Value:
    return lanes.llvm([value] * lanes.llvm.count)


def _bits(builder: Builder, lanes: LanesType, x: Value) -> tuple[Value, Callable[[int], Value]]:
    """The bits of floats, and a maker of constants of the same type."""
    integers = ir.VectorType(ir.IntType(8 * lanes.item_size), lanes.llvm.count)
    return builder.bitcast(x, integers), lambda value: integers([value] * integers.count)


def _define_arithmetic(name: str, *operators: Any) -> None:
    def emit(builder: Builder, lanes: LanesType, a: Value, b: Value) -> Value:
        if lanes.is_real:
            return rounded(builder, lanes, name, a, b)
        return getattr(builder, name)(a, b)

    define(*operators)(lambda a, b: elementwise((a, b), emit))


def _define_comparison(symbol: str, function: Any) -> None:
    def emit(builder: Builder, lanes: LanesType, a: Value, b: Value) -> Value:
        if not lanes.is_real:
            return builder.icmp_signed(symbol, a, b)
        return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, a, b)

    define(function)(lambda a, b: elementwise((a, b), emit, "bool"))


def _define_bound(symbol: str, function: Any) -> None:
    def emit(builder: Builder, lanes: LanesType, x: Value, bound: Value) -> Value:
        return builder.select(builder.fcmp_ordered(symbol, bound, x), bound, x)

    define(function)(lambda x, bound: elementwise((x, bound), emit))


_define_arithmetic("add", operator.add, operator.iadd)
_define_arithmetic("sub", operator.sub, operator.isub)
_define_arithmetic("mul", operator.mul, operator.imul)
_define_arithmetic("div", operator.truediv, operator.itruediv)
_define_arithmetic("and_", operator.and_, operator.iand)
_define_arithmetic("or_", operator.or_, operator.ior)
_define_comparison("<", operator.lt)
_define_comparison("<=", operator.le)
_define_comparison(">", operator.gt)
_define_comparison(">=", operator.ge)
_define_comparison("==", operator.eq)
_define_comparison("!=", operator.ne)
_define_bound(">", primitives.at_least)
_define_bound("<", primitives.at_most)


@define(primitives.fma)
def _fma(a: Any, b: Any, c: Any) -> Any:
    return elementwise((a, b, c), lambda builder, lanes, *v: rounded(builder, lanes, "fma", *v))


@define(primitives.sqrt)
def _sqrt(x: Any) -> Any:
    return elementwise((x,), lambda builder, lanes, v: rounded(builder, lanes, "sqrt", v))


@define(operator.neg)
def _negate(x: Any) -> Any:
    return elementwise((x,), lambda builder, lanes, v: builder.fsub(_constant(lanes, -0.0), v))


@define(operator.invert)
def _invert(mask: Any) -> Any:
    return elementwise((mask,), lambda builder, lanes, v: builder.xor(v, _constant(lanes, 1)))


@define(abs)
def _absolute(x: Any) -> Any:
    def emit(builder: Builder, lanes: LanesType, value: Value) -> Value:
        bits, constant = _bits(builder, lanes, value)
        all_but_sign = constant(2 ** (8 * lanes.item_size - 1) - 1)
        return builder.bitcast(builder.and_(bits, all_but_sign), lanes.llvm)

    return elementwise((x,), emit)


@define(primitives.same_bits)
def _same_bits(a: Any, b: Any) -> Any:
    def emit(builder: Builder, lanes: LanesType, *values: Value) -> Value:
        return builder.icmp_signed("==", *(_bits(builder, lanes, value)[0] for value in values))

    return elementwise((a, b), emit, "bool")


@define(primitives.select)
def _select(mask: Any, yes: Any, no: Any) -> Any:
    both = elementwise((yes, no), lambda builder, lanes, *values: values)
    if both is None or not fits(mask, both[0].of("bool")):
        return None
    lanes, spread = both

    def emit(builder: Builder, chosen: Value, *values: Value) -> Value:
        chosen = convert(builder, chosen, mask, lanes.of("bool"))
        return builder.select(chosen, *spread(builder, *values))

    return lanes, emit


@define(primitives.fill)
def _fill(like: Any, value: Any) -> Any:
    lanes = like.lanes if isinstance(like, VectorType) else like
    return lanes, lambda builder, _, filling: convert(builder, filling, value, lanes)


@define(primitives.fold)
def _fold(total: LanesType, tile: LanesType, factor: Any) -> Any:
    def emit(builder: Builder, result: Value, a: Value, b: Value) -> Value:
        b = convert(builder, b, factor, tile)
        for pair in zip(parts(builder, a, total), parts(builder, b, total), strict=True):
            result = rounded(builder, total, "fma", *pair, result)
        return result

    return total, emit


@define(primitives.fold_max)
def _fold_max(largest: LanesType, tile: LanesType) -> Any:
    def emit(builder: Builder, result: Value, values: Value) -> Value:
        for value in parts(builder, values, largest):
            result = builder.select(builder.fcmp_ordered(">", value, result), value, result)
        return result

    return largest, emit


def _mask_bits(builder: Builder, mask: Value) -> Value:
    if mask.type.count == 1:
        return builder.zext(builder.extract_element(mask, I32(0)), I64)
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), I64)


@define(primitives.lane_bits)
def _lane_bits(mask: LanesType) -> Any:
    return types.int64, _mask_bits


@define(primitives.any_lane)
def _any_lane(mask: LanesType) -> Any:
    return types.boolean, lambda b, value: b.icmp_signed("!=", _mask_bits(b, value), I64(0))


@define(primitives.count_lanes)
def _count_lanes(mask: LanesType) -> Any:
    return types.int64, lambda b, value: call(b, "fastnn_count", I64, _mask_bits(b, value))


@define(primitives.lowest_bit)
def _lowest_bit(bits: Any) -> Any:
    return types.int64, lambda builder, value: builder.cttz(value, I1(0))


@define(primitives.scalar)
def _scalar(x: LanesType) -> Any:
    return getattr(types, x.element), lambda builder, value: builder.extract_element(value, I32(0))


@define(primitives.is_single)
def _is_single(like: LanesType) -> Any:
    return types.boolean, lambda builder, _: I1(like.item_size == 4)


@define(primitives.two_fit)
def _two_fit(tile: LanesType) -> Any:
    processor = processors.current()
    fit = 4 * tile.llvm.count <= processor.register_count * processor.register_lanes(tile.element)
    return types.boolean, lambda builder, _: I1(fit)


def _float_fields(lanes: LanesType) -> tuple[int, int]:
    """The mantissa's length and the exponent's bias."""
    return (23, 127) if lanes.item_size == 4 else (52, 1023)


@define(primitives.low_bits_as_exponent)
def _low_bits_as_exponent(x: LanesType) -> Any:
    def emit(builder: Builder, value: Value) -> Value:
        bits, constant = _bits(builder, x, value)
        return builder.bitcast(builder.shl(bits, constant(_float_fields(x)[0])), x.llvm)

    return x, emit


@define(primitives.exponent)
def _exponent(x: LanesType) -> Any:
    def emit(builder: Builder, value: Value) -> Value:
        length, bias = _float_fields(x)
        bits, constant = _bits(builder, x, value)
        power = builder.sub(builder.lshr(bits, constant(length)), constant(bias))
        if x.item_size == 8:  # AVX2 converts only 32-bit integers
            power = builder.trunc(power, ir.VectorType(I32, x.llvm.count))
        return builder.sitofp(power, x.llvm)

    return x, emit


@define(primitives.mantissa)
def _mantissa(x: LanesType) -> Any:
    def emit(builder: Builder, value: Value) -> Value:
        length, bias = _float_fields(x)
        bits, constant = _bits(builder, x, value)
        fraction = builder.and_(bits, constant(2**length - 1))
        return builder.bitcast(builder.or_(fraction, constant(bias << length)), x.llvm)

    return x, emit


def _mixed(builder: Builder, constant: Callable[[int], Value], seed: Value, index: Value) -> Value:
    count = builder.add(index, constant(1))
    z = builder.add(seed, builder.mul(count, constant(primitives.MIX_STEP)))
    for shift, factor in primitives.MIX_ROUNDS:
        z = builder.mul(builder.xor(z, builder.lshr(z, constant(shift))), constant(factor))
    return z


@define(primitives.mix)
def _mix(key: Any, counter: Any) -> Any:
    return types.int64, lambda builder, *values: _mixed(builder, I64, *values)


@define(primitives.mix_lanes)
def _mix_lanes(key: Any, counter: Any) -> Any:
    def emit(builder: Builder, lanes: LanesType, *values: Value) -> Value:
        return _mixed(builder, lambda value: _constant(lanes, value), *values)

    return elementwise((key, counter), emit)


@define(primitives.high_bits)
def _high_bits(x: Any, count: Any) -> Any:
    def emit(builder: Builder, lanes: LanesType, value: Value, kept: Value) -> Value:
        return builder.lshr(value, builder.sub(_constant(lanes, 64), kept))

    return elementwise((x, count), emit)
