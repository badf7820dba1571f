"""Kernels run as plain Python, where `print` and a debugger work and indices are checked."""

import ctypes
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.lanes.structs import ARRAYS, NUMBERS, Field, StructLayout, carried, fields, method_of
from fastnn.lanes.values import TILE, IntTuple, SharedTiles, Tiles, Vector, array_at


def is_jit_disabled() -> bool:
    """By Numba's own switch, read without importing Numba."""
    return os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0")


@dataclass(repr=False)
class _Struct:
    """A struct's fields, over the memory and the table that a compiled kernel would use."""

    _layout: StructLayout
    _memory: NDArray[np.uint8]
    _table: NDArray[np.int64]
    _class: type
    _path: str
    _lanes: slice
    _mask: NDArray[np.bool_]

    _replace = replace

    def __getattr__(self, name: str) -> Any:
        if method := method_of(self._class, name):
            return method
        field, path = self._field(name), self._path + name
        entry = self._table[field.entry :]
        if field.kind in NUMBERS:
            return self._vector(name)[0]
        if field.kind is int:
            found: Any = int(entry[0])
        elif field.is_compiled_in:
            found = field.compiled_in(name, self._layout.form)
        elif field.is_struct:
            found = replace(self, _table=entry, _class=field.kind, _path=f"{path}.")
        elif field.kind is IntTuple:
            found = IntTuple(name, entry[entry[0] :])
        elif field.kind is SharedTiles:
            shared = array_at(entry[0])[:, None]
            memory = np.broadcast_to(shared, (len(shared), self._mask.size))
            found = Vector(name, memory, self._mask, tile=TILE)
        elif field.kind in ARRAYS:
            found = field.kind(name, array_at(entry[0]))
        else:
            found = self._vector(name)
        vars(self)[name] = found
        return found

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _Struct.__annotations__:
            vars(self)[name] = value
        elif self._field(name).kind in NUMBERS:
            self._vector(name)[0] = value
        else:
            raise TypeError(f"{name} is not a number of each trial, so it cannot be assigned")

    def __dir__(self) -> list[str]:
        return list(fields(self._class))

    def __repr__(self) -> str:
        shown = [
            f"{name}={getattr(self, name)}" if field.kind in (int, *NUMBERS) else name
            for name, field in fields(self._class).items()
        ]
        return f"{self._class.__name__}({', '.join(shown)})"

    def _field(self, name: str) -> Field:
        if name not in fields(self._class):
            raise AttributeError(f"{self._class.__name__} has no field {name!r}")
        return fields(self._class)[name]

    def _vector(self, name: str) -> Vector:
        field, path = self._field(name), self._path + name
        memory = self._layout.view(self._memory, path)[0, :, self._lanes]
        mask = self._mask | field.is_scratch
        padding = field.padding(self._layout.shape)
        return Vector(name, memory, mask, padding, TILE if field.kind is Tiles else 1)

    def _carried(self) -> Vector:
        paths = [self._path + path for path in carried(self._class)]
        memory = (
            self._layout.view(self._memory, paths[0], paths[-1])[0] if paths else self._mask[:0]
        )
        return Vector(self._class.__name__, memory[:, self._lanes], self._mask)


def interpreted(body: Callable[[Any], None], layout: StructLayout) -> Callable[..., None]:
    """A function that is called as the compiled kernel would be."""

    def run(memory: int, table: int, count: int, size: int) -> None:
        every_lane = np.ones((1, layout.form.width), bool)
        for index in range(count):
            raw = (ctypes.c_uint8 * layout.bytes).from_address(memory + index * size)
            frame = np.ctypeslib.as_array(raw)[None]
            where = layout, frame, array_at(table), layout.struct
            with np.errstate(all="ignore"):
                body(_Struct(*where, "", slice(None), every_lane))

    return run
