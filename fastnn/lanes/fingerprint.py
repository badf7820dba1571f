"""Digests of code as Python has loaded it, with all that it uses. Comments and paths do not count.

fastnn's own functions and those of libraries go by their names. A user's go by their bytecode.
"""

import dis
import hashlib
import inspect
import os
import sysconfig
from collections.abc import Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Annotated, Any, get_args, get_origin

import numpy as np

from fastnn.lanes.primitives import is_kernel
from fastnn.lanes.structs import fields

_LIBRARY_FOLDERS = (
    *(os.path.join(sysconfig.get_path(name), "") for name in ("stdlib", "purelib", "platlib")),
    os.path.join(Path(__file__).parents[1], ""),
    "<frozen",
)
_PLAIN = (type(None), type(...), int, float, complex, str, bytes, range, np.generic, np.dtype)


def is_library(path: str) -> bool:
    """Whether a source file is Python's, fastnn's or an installed package's."""
    return path.startswith(_LIBRARY_FOLDERS) or f"-packages{os.sep}" in path


def is_ours(value: object) -> bool:
    return str(getattr(value, "__module__", "")).partition(".")[0] == "fastnn"


def users_function(value: Any) -> FunctionType | None:
    """The Python function behind a user's kernel function, `@njit` helper or plain function."""
    if inspect.isfunction(jitted := getattr(value, "py_func", None)):
        return jitted
    if not inspect.isfunction(value) or is_ours(value):
        return None
    return value if is_kernel(value) or not is_library(value.__code__.co_filename) else None


@cache
def names_in(code: CodeType) -> tuple[str, ...]:
    """The globals and attributes that a function mentions, in the functions inside it too."""
    inner = [names_in(value) for value in code.co_consts if isinstance(value, CodeType)]
    return tuple(dict.fromkeys([*code.co_names, *(name for names in inner for name in names)]))


def fingerprint(*values: object) -> str:
    return hashlib.sha256(repr(_Outline().of(values, ())).encode()).hexdigest()


@cache
def _instructions(code: CodeType) -> list[Any]:
    found = [code.co_argcount, code.co_kwonlyargcount, code.co_varnames]
    for step in dis.get_instructions(code):
        operand = code.co_consts[step.arg or 0] if step.opcode in dis.hasconst else step.argval
        if isinstance(operand, CodeType):
            operand = _instructions(operand)
        found.append(
            (step.opname, sorted(map(repr, operand)) if type(operand) is frozenset else operand)
        )
    return found


class _Outline:
    """Turns values into nested lists of plain ones."""

    def __init__(self) -> None:
        self._seen: dict[tuple[int, tuple[str, ...]], tuple[int, object]] = {}

    def of(self, value: Any, names: tuple[str, ...]) -> Any:
        """Of a module, only the attributes among `names` count."""
        if isinstance(value, _PLAIN):
            return value
        if isinstance(value, np.ndarray):
            return value.dtype, value.shape, hashlib.sha256(value.tobytes()).hexdigest()
        if isinstance(value, tuple | list):
            return getattr(value, "_fields", ()), [self.of(item, names) for item in value]
        key = id(value), names if isinstance(value, ModuleType) else ()
        if key in self._seen:
            return "as before", self._seen[key][0]
        self._seen[key] = len(self._seen), value  # held, so that no other value gets its id
        return [self.of(part, own) for part, own in self._parts(value, names)]

    def _parts(self, value: Any, names: tuple[str, ...]) -> Iterator[tuple[Any, tuple[str, ...]]]:
        if function := users_function(value):
            names = names_in(function.__code__)
            yield repr(_instructions(function.__code__)), ()
            yield (function.__defaults__, function.__kwdefaults__, _enclosed(function)), names
            yield _named(function.__globals__, names), names
            if function is value and not is_kernel(value):
                yield _overloads(function), ()
        elif inspect.isfunction(value):
            yield (value.__module__, value.__qualname__, _enclosed(value) * is_ours(value)), names
        elif isinstance(value, ModuleType):
            yield _named(vars(value), names), names
        elif isinstance(value, type) and not is_ours(value) and inspect.get_annotations(value):
            yield [(name, field.kind, field.notes) for name, field in fields(value).items()], ()
        elif isinstance(value, type):
            yield value.__qualname__, ()
            yield () if is_ours(value) else (value.__bases__, _named(vars(value), names)), names
        elif isinstance(value, Mapping):
            yield list(value.items()), names
        elif isinstance(value, partial):
            yield (value.func, value.args, value.keywords), names
        elif get_origin(value) is Annotated:
            yield get_args(value), ()
        else:
            held = getattr(value, "__dataclass_fields__", (*names, "__wrapped__"))
            yield (type(value).__qualname__, getattr(value, "__name__", "")), ()
            yield _named(getattr(value, "__dict__", {}), tuple(held)), names


def _enclosed(function: FunctionType) -> list[object]:
    return [cell.cell_contents for cell in function.__closure__ or ()]


def _overloads(function: FunctionType) -> list[object]:
    """What may be compiled in its place: with Numba's `overload` at hand, any neighbour."""
    scope = function.__globals__
    has_overloads = any(name in scope for name in ("overload", "numba", "nb", "extending"))
    return [value for value in scope.values() if has_overloads and users_function(value)]


def _named(scope: Mapping[str, Any], names: tuple[str, ...]) -> list[tuple[str, Any]]:
    return [(name, scope[name]) for name in names if name in scope]
