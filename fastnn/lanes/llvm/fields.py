"""Compiled structs: their fields, masks and lanes."""

from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import ir
from llvmlite.ir import IRBuilder as Builder
from llvmlite.ir import Value
from numba import types

from fastnn.lanes import primitives, solo, team, values
from fastnn.lanes.llvm.arithmetic import call
from fastnn.lanes.llvm.internals import TypingError, define_attributes, type_of_constant
from fastnn.lanes.llvm.memory import all_lanes, load, pointer_at, store
from fastnn.lanes.llvm.types import (
    ELEMENTS,
    I1,
    I8,
    I64,
    LanesType,
    StructType,
    VectorType,
    define,
    pack,
)
from fastnn.lanes.octets import OCTET
from fastnn.lanes.structs import ARRAYS, NUMBERS, Field, Format, carried, fields, method_of

MEMORY, TABLE, STATIC, LANE, MASK = range(5)


@cache
def _storage(kind: Any, form: Format) -> Any:
    """The type of the memory behind a field of this kind."""
    real = LanesType(form.dtype, form.width)
    tile = LanesType(form.dtype, form.width, values.TILE)
    return {
        int: types.int64,
        values.Lanes: VectorType(real, form.stride, form.is_solo),
        values.Vector: VectorType(real.tiled(form.element), form.stride, form.is_solo),
        values.Ints: VectorType(real.of("int64"), form.stride),
        values.IntVector: VectorType(real.of("int64"), form.stride),
        values.Tiles: VectorType(tile, form.stride, form.is_solo),
        values.SharedTiles: VectorType(tile, 0),
        values.IntTuple: types.CPointer(types.int64),
        values.IntArray: types.CPointer(types.int64),
        values.DoubleArray: types.CPointer(types.float64),
        values.RealArray: types.CPointer(getattr(types, form.dtype)),
    }.get(kind) or StructType(kind, form)


@cache
def _field_type(struct: StructType, name: str) -> Any:
    field = fields(struct.struct).get(name)
    if field is None:
        return type_of_constant(method) if (method := method_of(struct.struct, name)) else None
    if field.is_compiled_in:
        return type_of_constant(field.compiled_in(name, struct.form))
    storage = _storage(field.kind, struct.form)
    return storage.lanes if field.kind in NUMBERS else storage


def _load_constant(builder: Builder, pointer: Value) -> Value:
    loaded = builder.load(pointer)
    loaded.set_metadata("invariant.load", builder.module.add_metadata([]))
    return loaded


@define(primitives.item)
def _item(numbers: Any, index: Any) -> Any:
    return types.int64, lambda b, pointer, at: _load_constant(b, b.gep(pointer, [at]))


def _locate(builder: Builder, struct: StructType, value: Value, field: Field) -> Value:
    storage = _storage(field.kind, struct.form)
    places = {
        table: builder.gep(builder.extract_value(value, table), [I64(field.entry)])
        for table in (TABLE, STATIC)
    }
    if field.is_struct:
        value = builder.insert_value(value, places[TABLE], TABLE)
        return builder.insert_value(value, places[STATIC], STATIC)
    entry = _load_constant(builder, places[STATIC if field.is_static else TABLE])
    if field.kind is int:
        return entry
    if field.kind is values.IntTuple:
        return builder.gep(places[STATIC], [entry])
    if isinstance(storage, types.CPointer):
        return pointer_at(builder, entry, ELEMENTS[str(storage.dtype)])
    pointer_type = storage.llvm.elements[0]
    if field.kind in ARRAYS:
        pointer = pointer_at(builder, entry, ELEMENTS[storage.lanes.element])
    else:
        start = builder.gep(builder.extract_value(value, MEMORY), [entry])
        lane = builder.extract_value(value, LANE)
        pointer = builder.gep(builder.bitcast(start, pointer_type), [lane])
    mask = all_lanes(struct.mask) if field.is_scratch else builder.extract_value(value, MASK)
    return pack(builder, storage.llvm, pointer, mask)


def _get_field(builder: Builder, struct: StructType, value: Value, name: str) -> Value:
    if isinstance(_field_type(struct, name), types.Function):
        return I8.as_pointer()(None)  # a function is known by its type alone
    field = fields(struct.struct)[name]
    if field.is_compiled_in:
        return I1(field.compiled_in(name, struct.form))
    found = _locate(builder, struct, value, field)
    if field.kind in NUMBERS:
        return load(builder, _storage(field.kind, struct.form), found, I64(0))
    return found


def _set_field(builder: Builder, struct: StructType, name: str, value: Value, item: Value) -> None:
    field = fields(struct.struct)[name]
    if field.kind not in NUMBERS:
        raise TypingError(f"Cannot assign to {name}, which is not a number of each trial")
    found = _locate(builder, struct, value, field)
    store(builder, _storage(field.kind, struct.form), found, I64(0), item)


define_attributes(StructType, _field_type, _get_field, _set_field)


@define(primitives.as_vector)
def _as_vector(struct: StructType) -> Any:
    entries = [field.entry for field in carried(struct.struct).values()]
    whole = Field(values.Vector, min(entries, default=0), ())
    result = _storage(whole.kind, struct.form)
    return (
        result,
        lambda b, value: _locate(b, struct, value, whole) if entries else result.llvm(None),
    )


def _constant_table(builder: Builder, values: tuple[int, ...]) -> Value:
    array = ir.ArrayType(I64, len(values))
    table = ir.GlobalVariable(builder.module, array, "static_table")
    table.initializer, table.global_constant, table.linkage = array(list(values)), True, "internal"
    return builder.gep(table, [I64(0), I64(0)])


def define_opener(
    struct: type, form: Format, static: tuple[int, ...] = ()
) -> Callable[[int, int, int], Any]:
    """A primitive `(memory, table, lane)` that makes a kernel's outermost struct from addresses.

    With `static`, the kernel serves one shape only, and LLVM folds its sizes and offsets.
    """
    opened = StructType(struct, form)

    def open_struct(memory: int, table: int, lane: int) -> Any:
        raise TypeError("structs exist only inside kernels")

    def emit(builder: Builder, memory: Value, table: Value, lane: Value) -> Value:
        memory = call(builder, "fastnn_frame", I8.as_pointer(), memory)
        table = pointer_at(builder, table, I64)
        constants = _constant_table(builder, static) if static else table
        return pack(builder, opened.llvm, memory, table, constants, lane, all_lanes(opened.mask))

    define(open_struct)(lambda memory, table, lane: (opened, emit))
    return open_struct


@define(primitives.active)
def _active(struct: StructType) -> Any:
    return struct.mask, lambda builder, value: builder.extract_value(value, MASK)


@define(primitives.only)
def _only(struct: StructType, mask: LanesType) -> Any:
    def emit(builder: Builder, value: Value, lanes: Value) -> Value:
        lanes = builder.and_(lanes, builder.extract_value(value, MASK))
        return builder.insert_value(value, lanes, MASK)

    return struct, emit


@define(primitives.one_lane)
def _one_lane(struct: StructType, lane: Any) -> Any:
    narrow = StructType(struct.struct, struct.form._replace(width=1))

    def emit(builder: Builder, value: Value, index: Value) -> Value:
        *pointers, first = (builder.extract_value(value, i) for i in range(MASK))
        index = builder.add(first, index)
        return pack(builder, narrow.llvm, *pointers, index, all_lanes(narrow.mask))

    return narrow, emit


@define(solo.with_octets)
def _with_octets(struct: StructType) -> Any:
    return StructType(struct.struct, struct.form._replace(element=OCTET)), lambda _, value: value


@define(primitives.moved)
def _moved(struct: StructType, table: Any) -> Any:
    def emit(builder: Builder, value: Value, address: Value) -> Value:
        return builder.insert_value(value, pointer_at(builder, address, I64), TABLE)

    return struct, emit


@define(team.frame_of)
def _frame_of(struct: StructType) -> Any:
    return types.int64, lambda b, value: b.ptrtoint(b.extract_value(value, MEMORY), I64)


@define(team.in_frame)
def _in_frame(struct: StructType, frame: Any) -> Any:
    def emit(builder: Builder, value: Value, address: Value) -> Value:
        return builder.insert_value(value, pointer_at(builder, address, I8), MEMORY)

    return struct, emit
