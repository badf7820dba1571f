"""The types of kernel code. As plain Python, they hold NumPy arrays and check every index.

In a compiled kernel, `fastnn.lanes.llvm` puts vectors and pointers in their place.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

TILE = 4
"""Patterns in a tile. It fixes the order of some sums, so a change to it would change results."""


def numbers_of(value: Any) -> Any:
    return value.numbers if isinstance(value, _InLanes) else value


def in_lanes(numbers: NDArray[Any]) -> Any:
    return {"f": Lanes, "i": Ints, "b": Mask}[numbers.dtype.kind](numbers)


def _operator(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *operands: in_lanes(function(*map(numbers_of, operands)))


class _InLanes:
    """`numbers` has a column for each lane, and one row, or one for each pattern of a tile."""

    __array_ufunc__ = None

    def __init__(self, numbers: NDArray[Any]) -> None:
        self.numbers = numbers

    def __repr__(self) -> str:
        return repr(self.numbers.squeeze().tolist())

    def __format__(self, spec: str) -> str:
        return " ".join(format(number, spec) for number in self.numbers.ravel().tolist())

    def __bool__(self) -> bool:
        raise TypeError("lanes may differ, so use select() or any_lane() in place of if")


class Mask(_InLanes):
    """One truth value for each lane."""

    __and__ = _operator(np.logical_and)
    __or__ = _operator(np.logical_or)
    __invert__ = _operator(np.logical_not)


class _Ordered(_InLanes):
    __add__ = __radd__ = _operator(np.add)
    __sub__ = _operator(np.subtract)
    __rsub__ = _operator(lambda right, left: left - right)
    __mul__ = __rmul__ = _operator(np.multiply)
    __lt__ = _operator(np.less)
    __le__ = _operator(np.less_equal)
    __gt__ = _operator(np.greater)
    __ge__ = _operator(np.greater_equal)
    __eq__ = _operator(np.equal)
    __ne__ = _operator(np.not_equal)


class Lanes(_Ordered):
    """One float for each trial. A tile holds several patterns' worth, and mixes with the rest."""

    __truediv__ = _operator(np.divide)
    __rtruediv__ = _operator(lambda right, left: left / right)
    __neg__ = _operator(np.negative)
    __abs__ = _operator(np.abs)

    def __pow__(self, exponent: float) -> NoReturn:
        raise TypeError("lanes have no **, so multiply, or use sqrt, exp and log of fastnn.lanes")

    def __float__(self) -> float:
        """For a debugger, in one lane."""
        return self.numbers.item()


class Ints(_Ordered):
    """One 64-bit integer for each trial."""


Real = Lanes | float


@dataclass(frozen=True, repr=False)
class Vector:
    """An array of `Lanes`. A store reaches only the lanes that its struct was narrowed to."""

    name: str
    memory: NDArray[Any]
    """The whole field, with a column for each lane."""
    mask: NDArray[np.bool_]
    padding: int = 0
    """Rows at the end that only `stack`, `unstack` and `with_padding` may reach."""
    tile: int = 1
    start: int = 0

    def _rows(self, index: int) -> slice:
        first, end = self.start + index * self.tile, len(self.memory) - self.padding
        if index < 0 or first < 0 or first + self.tile > end:
            raise IndexError(
                f"index {index if index < 0 else first // self.tile} is outside {self.name}, "
                f"which has {end // self.tile} elements"
            )
        return slice(first, first + self.tile)

    def __getitem__(self, index: int) -> Any:
        return in_lanes(self.memory[self._rows(index)].copy())

    def __setitem__(self, index: int, value: Real | Ints) -> None:
        np.copyto(self.memory[self._rows(index)], numbers_of(value), where=self.mask)

    def __repr__(self) -> str:
        return repr(Lanes(self.memory[self.start : len(self.memory) - self.padding]))


class Tiles(Vector):
    """An array of tiles: `TILE` patterns of every lane, so that a weight is loaded once for all."""


class SharedTiles(Vector):
    """Data that all trials share, read as tiles."""


class IntVector(Vector):
    """An array of `Ints`."""


@dataclass(frozen=True)
class _PlainArray:
    name: str
    memory: NDArray[Any]

    def _checked(self, index: int) -> int:
        if not 0 <= index < len(self.memory):
            raise IndexError(
                f"index {index} is outside {self.name}, which has {len(self.memory)} elements"
            )
        return index

    def __getitem__(self, index: int) -> Any:
        return self.memory[self._checked(index)].item()

    def __setitem__(self, index: int, value: float) -> None:
        self.memory[self._checked(index)] = value


class IntArray(_PlainArray):
    """Plain int64 memory."""


class IntTuple(_PlainArray):
    """A few integers, which lie in the struct's table."""


class RealArray(_PlainArray):
    """Plain memory in the kernel's precision."""


class DoubleArray(RealArray):
    """Plain float64 memory."""


_arrays: WeakValueDictionary[int, NDArray[Any]] = WeakValueDictionary()


def address_of(array: NDArray[Any]) -> int:
    """Where a kernel finds an array, which the caller must keep alive meanwhile."""
    _arrays[address := array.ctypes.data] = array
    return address


def array_at(address: int) -> NDArray[Any]:
    """The array again, flat. Plain Python needs its length, which an address does not tell."""
    return _arrays.get(address, np.empty(0)).reshape(-1)
