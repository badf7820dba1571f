"""Loads and stores: vectors, and what threads share."""

import operator
from typing import Any

from llvmlite import ir
from llvmlite.ir import IRBuilder as Builder
from llvmlite.ir import Value
from numba import types

from fastnn.lanes import primitives, processors, values
from fastnn.lanes.llvm.arithmetic import call, convert, fits, parts, shuffle
from fastnn.lanes.llvm.types import (
    I8,
    I32,
    I64,
    LanesType,
    VectorType,
    define,
    pack,
)


def all_lanes(mask: LanesType) -> Value:
    return mask.llvm([1] * mask.width)


def pointer_at(builder: Builder, address: Value, element: ir.Type) -> Value:
    pointer = call(builder, "fastnn_pointer", I8.as_pointer(), address)
    return builder.bitcast(pointer, element.as_pointer())


def _pieces(builder: Builder, vector: VectorType, value: Value, index: Value) -> list[Value]:
    """Pointers to an element: one if its patterns lie end to end, else one for each."""
    lanes = vector.lanes
    start = builder.mul(index, I64(lanes.tile * vector.stride))
    first = builder.gep(builder.extract_value(value, 0), [start])
    if vector.stride == lanes.width:
        return [builder.bitcast(first, lanes.llvm.as_pointer())]
    patterns = [builder.gep(first, [I64(t * vector.stride)]) for t in range(lanes.tile)]
    return [builder.bitcast(pointer, lanes.pattern.llvm.as_pointer()) for pointer in patterns]


def load(builder: Builder, vector: VectorType, value: Value, index: Value) -> Value:
    lanes = vector.lanes
    if vector.stride == 0:
        first = builder.gep(builder.extract_value(value, 0), [builder.mul(index, I64(lanes.tile))])
        scalars = [builder.load(builder.gep(first, [I64(t)])) for t in range(lanes.tile)]
        pieces = [convert(builder, scalar, None, lanes.pattern) for scalar in scalars]
    else:
        pointers = _pieces(builder, vector, value, index)
        pieces = [builder.load(pointer, align=lanes.item_size) for pointer in pointers]
    return joined(builder, pieces)


def joined(builder: Builder, pieces: list[Value]) -> Value:
    while len(pieces) > 1:
        both = list(range(2 * pieces[0].type.count))
        picks = ir.VectorType(I32, len(both))(both)
        pairs = zip(pieces[::2], pieces[1::2], strict=True)
        pieces = [builder.shuffle_vector(a, b, picks) for a, b in pairs]
    return pieces[0]


def store(builder: Builder, vector: VectorType, value: Value, index: Value, item: Value) -> None:
    # Where the mask is known to be full, LLVM drops the load and the select.
    lanes = vector.lanes
    mask = convert(builder, builder.extract_value(value, 1), vector.mask, lanes.of("bool"))
    item = builder.select(mask, item, load(builder, vector, value, index))
    pointers = _pieces(builder, vector, value, index)
    count = lanes.llvm.count // len(pointers)
    for piece, pointer in enumerate(pointers):
        picks = list(range(piece * count, (piece + 1) * count))
        builder.store(shuffle(builder, item, picks), pointer, align=lanes.item_size)


@define(operator.getitem)
def _get_item(vector: Any, index: Any) -> Any:
    if not isinstance(vector, VectorType) or index != types.int64:
        return None
    return vector.lanes, lambda builder, value, at: load(builder, vector, value, at)


@define(operator.setitem)
def _set_item(vector: Any, index: Any, item: Any) -> Any:
    if not isinstance(vector, VectorType) or index != types.int64 or not fits(item, vector.lanes):
        return None

    def emit(builder: Builder, value: Value, at: Value, new: Value) -> None:
        store(builder, vector, value, at, convert(builder, new, item, vector.lanes))

    return types.none, emit


@define(primitives.stack)
def _stack(vector: VectorType, index: Any, stride: Any) -> Any:
    def emit(builder: Builder, value: Value, start: Value, step: Value) -> Value:
        places = [builder.add(start, builder.mul(step, I64(t))) for t in range(values.TILE)]
        return joined(builder, [load(builder, vector, value, at) for at in places])

    return vector.lanes.tiled(values.TILE * vector.lanes.tile), emit


@define(primitives.unstack)
def _unstack(out: VectorType, index: Any, stride: Any, tile: LanesType) -> Any:
    def emit(builder: Builder, value: Value, start: Value, step: Value, item: Value) -> None:
        for t, part in enumerate(parts(builder, item, out.lanes)):
            store(builder, out, value, builder.add(start, builder.mul(step, I64(t))), part)

    return types.none, emit


@define(primitives.gather)
def _gather(array: types.CPointer, indices: LanesType, offset: Any) -> Any:
    lanes = indices.of(str(array.dtype))

    def emit(builder: Builder, pointer: Value, places: Value, shift: Value) -> Value:
        pointer = builder.gep(pointer, [shift])
        result = lanes.llvm(ir.Undefined)
        for lane in map(I32, range(lanes.width)):
            item = builder.load(builder.gep(pointer, [builder.extract_element(places, lane)]))
            result = builder.insert_element(result, item, lane)
        return result

    return lanes, emit


def _slot(builder: Builder, vector: VectorType, value: Value, index: Value, lane: int) -> Value:
    """Where one lane of an element lies. To load it there is quicker than to extract it."""
    first = builder.gep(builder.extract_value(value, 0), [I64(lane)])
    return builder.gep(first, [builder.mul(index, I64(vector.stride))])


@define(primitives.gather_tile)
def _gather_tile(array: types.CPointer, starts: VectorType, index: Any, offset: Any) -> Any:
    width, tile = starts.lanes.width, values.TILE
    lanes = LanesType(str(array.dtype), width, tile)
    run = ir.VectorType(lanes.llvm.element, tile).as_pointer()

    def emit(builder: Builder, pointer: Value, value: Value, at: Value, shift: Value) -> Value:
        pointer = builder.gep(pointer, [shift])
        firsts = [builder.load(_slot(builder, starts, value, at, lane)) for lane in range(width)]
        runs = [builder.bitcast(builder.gep(pointer, [first]), run) for first in firsts]
        by_lane = joined(builder, [builder.load(each, align=lanes.item_size) for each in runs])
        return shuffle(builder, by_lane, [i * tile + t for t in range(tile) for i in range(width)])

    return lanes, emit


@define(primitives.exchange)
def _exchange(order: VectorType, index: Any, item: Any) -> Any:
    def emit(builder: Builder, value: Value, at: Value, new: Value) -> None:
        for lane in range(order.lanes.width):
            own = _slot(builder, order, value, at, lane)
            other = _slot(builder, order, value, builder.load(own), lane)
            builder.store(builder.load(other), own)
            builder.store(new, other)

    return types.none, emit


@define(primitives.with_padding)
def _with_padding(vector: VectorType) -> Any:
    return vector, lambda builder, value: value


@define(primitives.untiled)
def _untiled(vector: VectorType) -> Any:
    return VectorType(vector.lanes.pattern, vector.stride), lambda builder, value: value


@define(primitives.in_tiles)
def _in_tiles(vector: VectorType) -> Any:
    return VectorType(vector.lanes.tiled(values.TILE), vector.stride), lambda builder, value: value


@define(primitives.in_registers)
def _in_registers(vector: VectorType, count: Any) -> Any:
    lanes = vector.lanes
    pieces = VectorType(lanes.pattern, vector.stride)
    if vector.stride == lanes.width:
        width = min(lanes.llvm.count, processors.current().register_lanes(lanes.element))
        pieces = VectorType(LanesType(lanes.element, width), width)

    def emit(builder: Builder, value: Value, length: Value) -> Value:
        view = pack(builder, pieces.llvm, builder.extract_value(value, 0), all_lanes(pieces.mask))
        length = builder.mul(length, I64(lanes.llvm.count // pieces.lanes.width))
        return pack(builder, ir.LiteralStructType([pieces.llvm, I64]), view, length)

    return types.Tuple([pieces, types.int64]), emit


@define(primitives.tail)
def _tail(vector: VectorType, start: Any) -> Any:
    def emit(builder: Builder, value: Value, index: Value) -> Value:
        offset = builder.mul(index, I64(vector.lanes.tile * max(vector.stride, 1)))
        pointer = builder.gep(builder.extract_value(value, 0), [offset])
        return builder.insert_value(value, pointer, 0)

    return vector, emit


@define(primitives.int_array)
def _int_array(address: Any) -> Any:
    return types.CPointer(types.int64), lambda b, value: pointer_at(b, value, I64)


@define(primitives.fetch_and_add)
def _fetch_and_add(counter: Any, amount: Any) -> Any:
    return types.int64, lambda b, pointer, value: b.atomic_rmw("add", pointer, value, "monotonic")


@define(primitives.peek)
def _peek(flag: Any) -> Any:
    return types.int64, lambda builder, pointer: call(builder, "fastnn_peek", I64, pointer)
