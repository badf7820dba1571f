"""Copies of a user's kernel code that no later edit can reach.

Numba compiles a function once, with the helpers and constants that it names at that moment, and
keeps the result for as long as the function lives. A fresh copy for each fingerprint keeps what is
compiled true to the name that it is cached under.
"""

import builtins
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np

from fastnn.lanes.fingerprint import names_in, users_function
from fastnn.lanes.primitives import is_kernel, kernel


class Snapshot:
    """An `@njit` helper becomes kernel code, so it is inlined and rounds as the rest does."""

    def __init__(self) -> None:
        self._copies: dict[Any, Any] = {}

    def of(self, value: Any, names: tuple[str, ...] = ()) -> Any:
        """Of a module, only the attributes among `names` are copied."""
        function = users_function(value)
        if function and (function is not value or is_kernel(function)):
            return self._copies.get(function) or self._function(function)
        if isinstance(value, ModuleType):
            return self._copies.get((value, names)) or self._module(value, names)
        if type(value) is tuple:
            return tuple(self.of(item, names) for item in value)
        return value.copy() if isinstance(value, np.ndarray) else value

    def _function(self, function: FunctionType) -> FunctionType:
        # Under a module name of fastnn's, a fingerprint would go by the function's name alone.
        names = names_in(function.__code__)
        scope: dict[str, Any] = {"__name__": "<snapshot>"}
        scope["__builtins__"] = vars(builtins)  # `breakpoint` looks for them here
        cells = tuple(CellType() for _ in function.__closure__ or ())
        copy = FunctionType(function.__code__, scope, closure=cells)
        self._copies[function] = kernel(copy)
        copy.__defaults__ = self.of(function.__defaults__, names)
        copy.__kwdefaults__ = function.__kwdefaults__
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = self.of(original.cell_contents, names)
        scope |= self._named(function.__globals__, names)
        return copy

    def _module(self, module: ModuleType, names: tuple[str, ...]) -> ModuleType:
        copy = self._copies[module, names] = ModuleType(module.__name__)
        vars(copy).update(self._named(vars(module), names))
        return copy

    def _named(self, scope: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
        return {name: self.of(scope[name], names) for name in names if name in scope}
