"""Numba types for lanes, vectors and frames, and the decorator that defines an operation."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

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

    @property
    def pattern(self) -> "LanesType":
        return LanesType(self.element, self.width)


class VectorType(types.Type):
    """A pointer and a mask. Stride 0 is data that every lane shares."""

    def __init__(self, lanes: LanesType, stride: int) -> None:
        self.lanes, self.stride = lanes, stride
        self.mask = LanesType("bool", lanes.width)
        self.llvm = ir.LiteralStructType([ELEMENTS[lanes.element].as_pointer(), self.mask.llvm])
        super().__init__(f"Vector({lanes}, {stride})")


class FrameType(types.Type):
    """Lane memory, the table, its static part, the first lane and a mask."""

    def __init__(self, frame: type, form: Format) -> None:
        self.frame, self.form = frame, form
        self.mask = LanesType("bool", form.width)
        memory, table = I8.as_pointer(), I64.as_pointer()
        self.llvm = ir.LiteralStructType([memory, table, table, I64, self.mask.llvm])
        super().__init__(f"{frame.__name__}@{id(frame):x}({form.dtype}x{form.width}/{form.stride})")


@register_model(LanesType)
@register_model(VectorType)
@register_model(FrameType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, numba_type.llvm)


def pack(builder: ir.IRBuilder, struct: ir.Type, *members: ir.Value) -> ir.Value:
    value = struct(ir.Undefined)
    for index, member in enumerate(members):
        value = builder.insert_value(value, member, index)
    return value


Emit = Callable[..., Any]
Definition = Callable[..., tuple[types.Type, Emit] | None]
_OURS = (LanesType, VectorType, FrameType)


def define(*functions: Any) -> Callable[[Definition], Definition]:
    """Give `functions` a meaning in kernels, for every back end.

    The definition takes the arguments' types, and returns None if they are not its own, or else
    the result's type and `emit(builder, *values)`. Unlike an overload, it compiles nothing.
    """

    def register(definition: Definition) -> Definition:
        arity = definition.__code__.co_argcount

        class Template(AbstractTemplate):
            def generic(self, args: tuple[Any, ...], keywords: Any) -> Any:
                args = tuple(map(types.unliteral, args))
                found = definition(*args) if len(args) == arity and not keywords else None
                return found and found[0](*args)

        def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
            found = definition(*signature.args)
            assert found
            result = found[1](builder, *values)
            return context.get_dummy_value() if found[0] is types.none else result

        for function in functions:
            template = type(function.__name__, (Template,), {"key": function})
            infer_global(function, types.Function(template))
            for pattern in _patterns(function, arity):
                lower_builtin(function, *pattern)(lower)
        return definition

    return register


def _patterns(function: Any, arity: int) -> list[tuple[Any, ...]]:
    """Argument classes to lower for. Python's own operators keep their other meanings."""
    if function.__module__.startswith("fastnn"):
        return [(types.Any,) * arity]
    first = [(kind,) + (types.Any,) * (arity - 1) for kind in _OURS]
    return [*first, (types.Number, LanesType)] if arity == 2 else first
