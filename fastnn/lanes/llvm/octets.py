"""The compiled forms of `fastnn.lanes.octets`."""

from typing import Any

from llvmlite.ir import IRBuilder as Builder
from llvmlite.ir import Value

from fastnn.lanes import octets
from fastnn.lanes.llvm.arithmetic import convert, shuffle
from fastnn.lanes.llvm.memory import joined, load
from fastnn.lanes.llvm.types import I64, LanesType, VectorType, define
from fastnn.lanes.octets import OCTET
from fastnn.lanes.values import TILE


@define(octets.in_octets)
def _in_octets(vector: VectorType) -> Any:
    return VectorType(vector.lanes.tiled(OCTET), vector.stride), lambda builder, value: value


@define(octets.stack_as_octets)
def _stack_as_octets(vector: VectorType, index: Any) -> Any:
    lanes = vector.lanes

    def emit(builder: Builder, value: Value, start: Value) -> Value:
        numbers = [load(builder, vector, value, builder.add(start, I64(t))) for t in range(TILE)]
        return joined(builder, [convert(builder, x, lanes, lanes.tiled(OCTET)) for x in numbers])

    return lanes.tiled(TILE * OCTET), emit


@define(octets.end_to_end)
def _end_to_end(a: LanesType, b: LanesType) -> Any:
    return a.tiled(2 * a.tile), lambda builder, *both: joined(builder, list(both))


@define(octets.octet_sums)
def _octet_sums(lanes: LanesType) -> Any:
    def halves(builder: Builder, value: Value, length: int) -> list[Value]:
        places = range(value.type.count)
        picks = [[i for i in places if i // (length * lanes.width) % 2 == side] for side in (0, 1)]
        return [shuffle(builder, value, each) for each in picks]

    def emit(builder: Builder, value: Value) -> Value:
        for length in (4, 2, 1):
            value = builder.fadd(*halves(builder, value, length))
        return value

    return lanes.tiled(lanes.tile // OCTET), emit
