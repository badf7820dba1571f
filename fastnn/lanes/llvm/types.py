"""Numba types for lanes, vectors and structs, and the decorator that defines an operation."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from fastnn.lanes.llvm.internals import Definition, define_function
from fastnn.lanes.structs import Format

I1, I8, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 32, 64))
ELEMENTS = {"float64": ir.DoubleType(), "float32": ir.FloatType(), "int64": I64, "bool": I1}


class LanesType(types.Type):
    """An LLVM vector of `tile` patterns, each of `width` lanes."""

    def __init__(self, element: str, width: int, tile: int = 1) -> None:
        self.element, self.width, self.tile = element, width, tile
        self.is_real = element.startswith("float")
        self.item_size = 4 if element == "float32" else 8
        self.llvm = ir.VectorType(ELEMENTS[element], width * tile)
        super().__init__(f"Lanes({element}x{width}x{tile})")

    def of(self, element: str) -> "LanesType":
        return LanesType(element, self.width, self.tile)

    def tiled(self, tile: int) -> "LanesType":
        return LanesType(self.element, self.width, tile)

    @property
    def pattern(self) -> "LanesType":
        return self.tiled(1)


class VectorType(types.Type):
    """A pointer and a mask. Stride 0 is data that every lane shares."""

    def __init__(self, lanes: LanesType, stride: int, is_solo: bool = False) -> None:
        self.lanes, self.stride, self.is_solo = lanes, stride, is_solo
        self.mask = LanesType("bool", lanes.width)
        self.llvm = ir.LiteralStructType([ELEMENTS[lanes.element].as_pointer(), self.mask.llvm])
        super().__init__(f"Vector({lanes}, {stride}, {is_solo})")


class StructType(types.Type):
    """A frame, the table, its static part, the first lane and a mask."""

    def __init__(self, struct: type, form: Format) -> None:
        self.struct, self.form = struct, form
        self.mask = LanesType("bool", form.width)
        memory, table = I8.as_pointer(), I64.as_pointer()
        self.llvm = ir.LiteralStructType([memory, table, table, I64, self.mask.llvm])
        variant = f"@{id(form.variant):x}" if form.variant else ""
        super().__init__(f"{struct.__name__}@{id(struct):x}{form[:-1]}{variant}")


@register_model(LanesType)
@register_model(VectorType)
@register_model(StructType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, numba_type.llvm)


def pack(builder: ir.IRBuilder, struct: ir.Type, *members: ir.Value) -> ir.Value:
    value = struct(ir.Undefined)
    for index, member in enumerate(members):
        value = builder.insert_value(value, member, index)
    return value


def define(*functions: Any) -> Callable[[Definition], Definition]:
    """Give `functions` a meaning in kernels, for every back end."""

    def register(definition: Definition) -> Definition:
        for function in functions:
            define_function(
                function, definition, _patterns(function, definition.__code__.co_argcount)
            )
        return definition

    return register


def _patterns(function: Any, arity: int) -> list[tuple[Any, ...]]:
    """Argument classes to lower for. Python's own operators keep their other meanings."""
    if function.__module__.startswith("fastnn"):
        return [(types.Any,) * arity]
    first = [(kind,) + (types.Any,) * (arity - 1) for kind in (LanesType, VectorType, StructType)]
    return [*first, (types.Number, LanesType)] if arity == 2 else first
