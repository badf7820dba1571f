"""Loads and stores: vectors, the fields of frames, and what threads share."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from llvmlite.ir import IRBuilder as Builder
from llvmlite.ir import Value
from numba.core import types
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr

from fastnn.lanes import primitives, processors
from fastnn.lanes.llvm.arithmetic import call, convert, fits, part, shuffle
from fastnn.lanes.llvm.types import (
    ELEMENTS,
    I8,
    I32,
    I64,
    FrameType,
    LanesType,
    VectorType,
    define,
    pack,
)
from fastnn.lanes.structs import ARRAYS, Field, Format, fields

MEMORY, TABLE, STATIC, LANE, MASK = range(5)


def _all_lanes(mask: LanesType) -> Value:
    return mask.llvm([1] * mask.width)


def _pointer(builder: Builder, address: Value, element: ir.Type) -> Value:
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


def _load(builder: Builder, vector: VectorType, value: Value, index: Value) -> Value:
    lanes = vector.lanes
    if vector.stride == 0:
        first = builder.gep(builder.extract_value(value, 0), [builder.mul(index, I64(lanes.tile))])
        scalars = [builder.load(builder.gep(first, [I64(t)])) for t in range(lanes.tile)]
        parts = [convert(builder, scalar, None, lanes.pattern) for scalar in scalars]
    else:
        pointers = _pieces(builder, vector, value, index)
        parts = [builder.load(pointer, align=lanes.item_size) for pointer in pointers]
    return _joined(builder, parts)


def _joined(builder: Builder, parts: list[Value]) -> Value:
    while len(parts) > 1:
        both = list(range(2 * parts[0].type.count))
        picks = ir.VectorType(I32, len(both))(both)
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [builder.shuffle_vector(a, b, picks) for a, b in pairs]
    return parts[0]


def _store(builder: Builder, vector: VectorType, value: Value, index: Value, item: Value) -> None:
    # Where the mask is known to be full, LLVM drops the load and the select.
    lanes = vector.lanes
    mask = convert(builder, builder.extract_value(value, 1), vector.mask, lanes.of("bool"))
    item = builder.select(mask, item, _load(builder, vector, value, index))
    pointers = _pieces(builder, vector, value, index)
    count = lanes.llvm.count // len(pointers)
    for piece, pointer in enumerate(pointers):
        picks = list(range(piece * count, (piece + 1) * count))
        builder.store(shuffle(builder, item, picks), pointer, align=lanes.item_size)


@define(operator.getitem)
def _get_item(vector: Any, index: Any) -> Any:
    if not isinstance(vector, VectorType) or index != types.int64:
        return None
    return vector.lanes, lambda builder, value, at: _load(builder, vector, value, at)


@define(operator.setitem)
def _set_item(vector: Any, index: Any, item: Any) -> Any:
    if not isinstance(vector, VectorType) or index != types.int64 or not fits(item, vector.lanes):
        return None

    def emit(builder: Builder, value: Value, at: Value, new: Value) -> None:
        _store(builder, vector, value, at, convert(builder, new, item, vector.lanes))

    return types.none, emit


@define(primitives.stack)
def _stack(vector: VectorType, index: Any, stride: Any) -> Any:
    def emit(builder: Builder, value: Value, start: Value, step: Value) -> Value:
        places = [builder.add(start, builder.mul(step, I64(t))) for t in range(primitives.TILE)]
        return _joined(builder, [_load(builder, vector, value, at) for at in places])

    return LanesType(vector.lanes.element, vector.lanes.width, primitives.TILE), emit


@define(primitives.unstack)
def _unstack(out: VectorType, index: Any, stride: Any, tile: LanesType) -> Any:
    def emit(builder: Builder, value: Value, start: Value, step: Value, item: Value) -> None:
        for t in range(tile.tile):
            at = builder.add(start, builder.mul(step, I64(t)))
            _store(builder, out, value, at, part(builder, item, tile, t))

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


@define(primitives.untiled)
def _untiled(vector: VectorType) -> Any:
    return VectorType(vector.lanes.pattern, vector.stride), lambda builder, value: value


@define(primitives.in_registers)
def _in_registers(vector: VectorType, count: Any) -> Any:
    lanes = vector.lanes
    pieces = VectorType(lanes.pattern, vector.stride)
    if vector.stride == lanes.width:
        width = min(lanes.llvm.count, processors.current().register_lanes(lanes.element))
        pieces = VectorType(LanesType(lanes.element, width), width)

    def emit(builder: Builder, value: Value, length: Value) -> Value:
        view = pack(builder, pieces.llvm, builder.extract_value(value, 0), _all_lanes(pieces.mask))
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


def _storage(field: Field, form: Format) -> Any:
    """The type of the memory behind a field."""
    real = LanesType(form.dtype, form.width)
    tile = LanesType(form.dtype, form.width, primitives.TILE)
    return {
        int: types.int64,
        primitives.Lanes: VectorType(real, form.stride),
        primitives.Vector: VectorType(real, form.stride),
        primitives.Ints: VectorType(real.of("int64"), form.stride),
        primitives.IntVector: VectorType(real.of("int64"), form.stride),
        primitives.Tiles: VectorType(tile, form.stride),
        primitives.SharedTiles: VectorType(tile, 0),
        primitives.IntTuple: types.CPointer(types.int64),
        primitives.IntArray: types.CPointer(types.int64),
        primitives.DoubleArray: types.CPointer(types.float64),
        primitives.RealArray: types.CPointer(getattr(types, form.dtype)),
    }.get(field.kind) or FrameType(field.kind, form)


def _is_number(field: Field) -> bool:
    return field.kind in (primitives.Lanes, primitives.Ints)


@infer_getattr
class _Fields(AttributeTemplate):
    key = FrameType

    def generic_resolve(self, frame: FrameType, name: str) -> Any:
        field = fields(frame.frame).get(name)
        if field is None:
            return None
        storage = _storage(field, frame.form)
        return storage.lanes if _is_number(field) else storage


def _locate(builder: Builder, frame: FrameType, value: Value, field: Field) -> Value:
    storage = _storage(field, frame.form)
    places = {
        table: builder.gep(builder.extract_value(value, table), [I64(field.entry)])
        for table in (TABLE, STATIC)
    }
    if field.is_frame:
        value = builder.insert_value(value, places[TABLE], TABLE)
        return builder.insert_value(value, places[STATIC], STATIC)
    entry = builder.load(places[STATIC if field.is_static else TABLE])
    entry.set_metadata("invariant.load", builder.module.add_metadata([]))
    if field.kind is int:
        return entry
    if field.kind is primitives.IntTuple:
        return builder.gep(places[STATIC], [entry])
    if isinstance(storage, types.CPointer):
        return _pointer(builder, entry, ELEMENTS[str(storage.dtype)])
    pointer_type = storage.llvm.elements[0]
    if field.kind in ARRAYS:
        pointer = _pointer(builder, entry, ELEMENTS[storage.lanes.element])
    else:
        start = builder.gep(builder.extract_value(value, MEMORY), [entry])
        lane = builder.extract_value(value, LANE)
        pointer = builder.gep(builder.bitcast(start, pointer_type), [lane])
    mask = _all_lanes(frame.mask) if field.is_scratch else builder.extract_value(value, MASK)
    return pack(builder, storage.llvm, pointer, mask)


@lower_getattr_generic(FrameType)
def _get_field(context: Any, builder: Builder, frame: FrameType, value: Value, name: str) -> Value:
    field = fields(frame.frame)[name]
    found = _locate(builder, frame, value, field)
    if _is_number(field):
        return _load(builder, _storage(field, frame.form), found, I64(0))
    return found


@lower_setattr_generic(FrameType)
def _set_field(context: Any, builder: Builder, signature: Any, values: Any, name: str) -> None:
    frame = signature.args[0]
    field = fields(frame.frame)[name]
    if not _is_number(field):
        raise TypeError(f"{name} is not a number of each trial, so it cannot be assigned")
    found = _locate(builder, frame, values[0], field)
    _store(builder, _storage(field, frame.form), found, I64(0), values[1])


def _constant_table(builder: Builder, values: tuple[int, ...]) -> Value:
    array = ir.ArrayType(I64, len(values))
    table = ir.GlobalVariable(builder.module, array, "static_table")
    table.initializer, table.global_constant, table.linkage = array(list(values)), True, "internal"
    return builder.gep(table, [I64(0), I64(0)])


def define_opener(
    frame: type, form: Format, static: tuple[int, ...] = ()
) -> Callable[[int, int, int], Any]:
    """A primitive `(memory, table, lane)` that makes a kernel's outermost frame from addresses.

    With `static`, a GPU kernel serves one shape only, and LLVM folds its sizes and offsets.
    """
    opened = FrameType(frame, form)

    def open_frame(memory: int, table: int, lane: int) -> Any:
        raise TypeError("frames exist only inside kernels")

    def emit(builder: Builder, memory: Value, table: Value, lane: Value) -> Value:
        memory = call(builder, "fastnn_frame", I8.as_pointer(), memory)
        table = _pointer(builder, table, I64)
        constants = _constant_table(builder, static) if static else table
        return pack(builder, opened.llvm, memory, table, constants, lane, _all_lanes(opened.mask))

    define(open_frame)(lambda memory, table, lane: (opened, emit))
    return open_frame


@define(primitives.active)
def _active(frame: FrameType) -> Any:
    return frame.mask, lambda builder, value: builder.extract_value(value, MASK)


@define(primitives.only)
def _only(frame: FrameType, mask: LanesType) -> Any:
    def emit(builder: Builder, value: Value, lanes: Value) -> Value:
        lanes = builder.and_(lanes, builder.extract_value(value, MASK))
        return builder.insert_value(value, lanes, MASK)

    return frame, emit


@define(primitives.one_lane)
def _one_lane(frame: FrameType, lane: Any) -> Any:
    narrow = FrameType(frame.frame, frame.form._replace(width=1))

    def emit(builder: Builder, value: Value, index: Value) -> Value:
        *pointers, first = (builder.extract_value(value, i) for i in range(MASK))
        index = builder.add(first, index)
        return pack(builder, narrow.llvm, *pointers, index, _all_lanes(narrow.mask))

    return narrow, emit


@define(primitives.moved)
def _moved(frame: FrameType, table: Any) -> Any:
    def emit(builder: Builder, value: Value, address: Value) -> Value:
        return builder.insert_value(value, _pointer(builder, address, I64), TABLE)

    return frame, emit


@define(primitives.int_array)
def _int_array(address: Any) -> Any:
    return types.CPointer(types.int64), lambda b, value: _pointer(b, value, I64)


@define(primitives.fetch_and_add)
def _fetch_and_add(counter: Any, amount: Any) -> Any:
    return types.int64, lambda b, pointer, value: b.atomic_rmw("add", pointer, value, "monotonic")


@define(primitives.peek)
def _peek(flag: Any) -> Any:
    return types.int64, lambda builder, pointer: call(builder, "fastnn_peek", I64, pointer)
