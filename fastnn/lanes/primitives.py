"""The types and primitives of kernel code, as Python and mypy see them.

Nothing here runs. `fastnn.lanes.llvm` gives each name its meaning when a kernel is compiled, so
importing a rule does not import Numba.
"""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar, overload

Function = TypeVar("Function", bound=Callable[..., Any])
Frame = TypeVar("Frame")

KERNEL_FUNCTIONS: list[Callable[..., Any]] = []
CALLED_FUNCTIONS: list[Callable[..., Any]] = []


def kernel(function: Function) -> Function:
    """Mark a function as kernel code, to be compiled into the kernels that call it."""
    KERNEL_FUNCTIONS.append(function)
    return function


def called_kernel(function: Function) -> Function:
    """Kernel code that a CPU calls and does not inline, so that its loop has every register."""
    CALLED_FUNCTIONS.append(function)
    return kernel(function)


class Mask(Protocol):
    """One truth value for each lane."""

    def __and__(self, other: "Mask") -> "Mask": ...
    def __or__(self, other: "Mask") -> "Mask": ...
    def __invert__(self) -> "Mask": ...


class Lanes(Protocol):
    """One float for each trial. A tile holds several patterns' worth, and mixes with the rest."""

    def __add__(self, other: "Real") -> "Lanes": ...
    def __sub__(self, other: "Real") -> "Lanes": ...
    def __mul__(self, other: "Real") -> "Lanes": ...
    def __truediv__(self, other: "Real") -> "Lanes": ...
    def __radd__(self, other: float) -> "Lanes": ...
    def __rsub__(self, other: float) -> "Lanes": ...
    def __rmul__(self, other: float) -> "Lanes": ...
    def __rtruediv__(self, other: float) -> "Lanes": ...
    def __neg__(self) -> "Lanes": ...
    def __abs__(self) -> "Lanes": ...
    def __lt__(self, other: "Real") -> Mask: ...
    def __le__(self, other: "Real") -> Mask: ...
    def __gt__(self, other: "Real") -> Mask: ...
    def __ge__(self, other: "Real") -> Mask: ...
    def __eq__(self, other: "Real") -> Mask: ...  # type: ignore[override]
    def __ne__(self, other: "Real") -> Mask: ...  # type: ignore[override]


class Ints(Protocol):
    """One 64-bit integer for each trial."""

    def __add__(self, other: "Ints | int") -> "Ints": ...
    def __sub__(self, other: "Ints | int") -> "Ints": ...
    def __lt__(self, other: "Ints | int") -> Mask: ...
    def __le__(self, other: "Ints | int") -> Mask: ...
    def __gt__(self, other: "Ints | int") -> Mask: ...
    def __ge__(self, other: "Ints | int") -> Mask: ...
    def __eq__(self, other: "Ints | int") -> Mask: ...  # type: ignore[override]
    def __ne__(self, other: "Ints | int") -> Mask: ...  # type: ignore[override]


Real = Lanes | float


class Vector(Protocol):
    """An array of `Lanes`. A store reaches only the lanes that its frame was narrowed to."""

    def __getitem__(self, index: int) -> Lanes: ...
    def __setitem__(self, index: int, value: Real) -> None: ...


class Tiles(Vector, Protocol):
    """An array of tiles: `TILE` patterns of every lane, so that a weight is loaded once for all."""


class SharedTiles(Vector, Protocol):
    """Data that all trials share, read as tiles."""


class IntVector(Protocol):
    def __getitem__(self, index: int) -> Ints: ...
    def __setitem__(self, index: int, value: Ints | int) -> None: ...


class IntArray(Protocol):
    """Plain int64 memory."""

    def __getitem__(self, index: int) -> int: ...
    def __setitem__(self, index: int, value: int) -> None: ...


class IntTuple(Protocol):
    """A few integers, kept in the frame's table."""

    def __getitem__(self, index: int) -> int: ...


class RealArray(Protocol):
    """Plain memory in the kernel's precision."""

    def __getitem__(self, index: int) -> float: ...
    def __setitem__(self, index: int, value: float) -> None: ...


class DoubleArray(RealArray, Protocol):
    """Plain float64 memory."""


TILE = 4
"""Patterns in a tile. Sums run pattern by pattern, so it has no effect on a result."""


def _compiled_only() -> Any:
    raise TypeError("lane primitives work only inside functions marked @kernel")


def fma(a: Real, b: Real, c: Real) -> Lanes:
    """`a * b + c`, rounded once. Nothing else is ever fused."""
    return _compiled_only()


def sqrt(x: Lanes) -> Lanes:
    return _compiled_only()


@overload
def select(mask: Mask, yes: Ints | int, no: Ints) -> Ints: ...
@overload
def select(mask: Mask, yes: Real, no: Real) -> Lanes: ...
def select(mask: Mask, yes: Any, no: Any) -> Any:
    """`yes` in the lanes of `mask`, `no` in the others. One of the two may be a plain number."""
    return _compiled_only()


def at_least(x: Lanes, low: Real) -> Lanes:
    """`max(x, low)`. A NaN in `x` stays a NaN."""
    return _compiled_only()


def at_most(x: Lanes, high: Real) -> Lanes:
    """`min(x, high)`. A NaN in `x` stays a NaN."""
    return _compiled_only()


@overload
def fill(like: Lanes | Vector, value: Real | Ints) -> Lanes: ...
@overload
def fill(like: Ints, value: int) -> Ints: ...
def fill(like: Any, value: Any) -> Any:
    """`value` with the type of `like`, or of its elements: `fill(w, 0.0)` starts a sum."""
    return _compiled_only()


def same_bits(a: Lanes, b: Lanes) -> Mask:
    return _compiled_only()


def any_lane(mask: Mask) -> bool:
    return _compiled_only()


def count_lanes(mask: Mask) -> int:
    """On a GPU this counts over the warp, and brings it back in step: all lanes must reach it."""
    return _compiled_only()


def lane_bits(mask: Mask) -> int:
    """The mask as an integer, with bit `i` for lane `i`."""
    return _compiled_only()


def lowest_bit(bits: int) -> int:
    return _compiled_only()


def fold(total: Lanes, a: Lanes, b: Real) -> Lanes:
    """`total + a * b`, summed over a tile's patterns in order."""
    return _compiled_only()


def fold_max(largest: Lanes, tile: Lanes) -> Lanes:
    return _compiled_only()


def stack(vector: Vector, index: int, stride: int) -> Lanes:
    """The tile whose pattern `t` is `vector[index + t * stride]`."""
    return _compiled_only()


def unstack(out: Vector, index: int, stride: int, tile: Lanes) -> None:
    """Store pattern `t` of a tile at `out[index + t * stride]`."""
    _compiled_only()


def gather(array: RealArray, indices: Ints, offset: int) -> Lanes:
    """`array[index + offset]`, each lane at its own index."""
    return _compiled_only()


def untiled(vector: Vector) -> Vector:
    """The same memory, a pattern at a time."""
    return _compiled_only()


def in_registers(scratch: Vector, count: int) -> tuple[Vector, int]:
    """`count` elements as pieces of one register, for work that is the same in every lane."""
    return _compiled_only()


def tail(vector: Vector, start: int) -> Vector:
    """`vector[start:]`, without a copy."""
    return _compiled_only()


@overload
def scalar(x: Ints) -> int: ...
@overload
def scalar(x: Lanes) -> float: ...
def scalar(x: Any) -> Any:
    """The value in a frame of one lane."""
    return _compiled_only()


def is_single(like: Lanes) -> bool:
    """Whether the kernel is float32: a constant when compiled."""
    return _compiled_only()


def two_fit(tile: Lanes) -> bool:
    """Whether two of these leave half the registers free: a constant when compiled."""
    return _compiled_only()


def low_bits_as_exponent(x: Lanes) -> Lanes:
    """Shift the low bits of `x` into the exponent field: a power of two."""
    return _compiled_only()


def exponent(x: Lanes) -> Lanes:
    """`floor(log2(x))` of a positive normal number."""
    return _compiled_only()


def mantissa(x: Lanes) -> Lanes:
    """`x / 2 ** exponent(x)`."""
    return _compiled_only()


def mix(key: int, counter: int) -> int:
    """Output `counter` of the SplitMix64 generator seeded with `key`."""
    return _compiled_only()


def only(frame: Frame, mask: Mask) -> Frame:
    """The same frame, with stores narrowed to the lanes of `mask`."""
    return _compiled_only()


def active(frame: object) -> Mask:
    """The lanes that a frame's stores reach."""
    return _compiled_only()


def one_lane(frame: Frame, lane: int) -> Frame:
    """One lane of a frame, as a frame of width 1."""
    return _compiled_only()


def moved(frame: Frame, table: int) -> Frame:
    """A frame of the same class whose table is at another address."""
    return _compiled_only()


def int_array(address: int) -> IntArray:
    return _compiled_only()


def fetch_and_add(counter: IntArray, amount: int) -> int:
    """Add to `counter[0]` atomically, and return what it was."""
    return _compiled_only()


def peek(flag: IntArray) -> int:
    """Read a signal from another thread. On a GPU, where calls end by their budget, it is 0."""
    return _compiled_only()
