"""The operations that kernel code is made of.

These bodies run when a kernel is interpreted, and give the bits of the compiled forms in
`fastnn.lanes.llvm`. Importing a rule therefore does not import Numba.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from fastnn.lanes.values import (
    TILE,
    IntArray,
    Ints,
    IntTuple,
    Lanes,
    Mask,
    Real,
    RealArray,
    Vector,
    array_at,
    in_lanes,
    numbers_of,
)

Function = TypeVar("Function", bound=Callable[..., Any])
Struct = TypeVar("Struct")
AnyVector = TypeVar("AnyVector", bound=Vector)

KERNEL_FUNCTIONS: list[Callable[..., Any]] = []

MIX_STEP = 0x9E3779B97F4A7C15
MIX_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))
"""SplitMix64's shifts and factors."""


def kernel(function: Function) -> Function:
    """Mark a function as kernel code, to be compiled into the kernels that call it."""
    vars(function).setdefault("is_inlined", True)
    KERNEL_FUNCTIONS.append(function)
    return function


def called_kernel(function: Function) -> Function:
    """Kernel code that a CPU calls and does not inline, so that its loop has every register."""
    vars(function)["is_inlined"] = False
    return kernel(function)


def is_kernel(function: object) -> bool:
    return hasattr(function, "is_inlined")


def _rounded_once(a: float, b: float, c: float) -> float:
    if not math.isfinite(a * b + c) or not (a and b):
        return a * b + c
    (i, j), (k, m), (n, p) = (number.as_integer_ratio() for number in (a, b, c))
    return (i * k * p + n * j * m) / (j * m * p)


def fma(a: Real, b: Real, c: Real) -> Lanes:
    """`a * b + c`, rounded once. Nothing else is ever fused."""
    operands = list(map(numbers_of, (a, b, c)))
    dtype = np.result_type(*operands)
    exact = np.frompyfunc(_rounded_once, 3, 1)(*(np.asarray(each, dtype) for each in operands))
    return Lanes(exact.astype(dtype))


def sqrt(x: Lanes) -> Lanes:
    return Lanes(np.sqrt(x.numbers))


def select(mask: Mask, yes: Real | Ints, no: Real | Ints) -> Any:
    """`yes` in the lanes of `mask`, `no` in the others. One of the two may be a plain number."""
    return in_lanes(np.where(mask.numbers, numbers_of(yes), numbers_of(no)))


def at_least(x: Lanes, low: Real) -> Lanes:
    """`max(x, low)`. A NaN in `x` stays a NaN."""
    return select(x < low, low, x)


def at_most(x: Lanes, high: Real) -> Lanes:
    """`min(x, high)`. A NaN in `x` stays a NaN."""
    return select(x > high, high, x)


def fill(like: Lanes | Ints | Vector, value: Real | Ints) -> Any:
    """`value` with the type of `like`, or of its elements: `fill(w, 0.0)` starts a sum."""
    if isinstance(like, Vector):
        shape, dtype = (like.tile, like.memory.shape[1]), like.memory.dtype
    else:
        shape, dtype = like.numbers.shape, like.numbers.dtype
    return in_lanes(np.full(shape, numbers_of(value), dtype))


def _bits(x: Lanes) -> Any:
    return x.numbers.view(f"i{x.numbers.itemsize}")


def same_bits(a: Lanes, b: Lanes) -> Mask:
    return Mask(_bits(a) == _bits(b))


def any_lane(mask: Mask) -> bool:
    return bool(mask.numbers.any())


def count_lanes(mask: Mask) -> int:
    """On a GPU this counts over the warp, and brings it back in step: all lanes must reach it."""
    return int(mask.numbers.sum())


def lane_bits(mask: Mask) -> int:
    """The mask as an integer, with bit `i` for lane `i`."""
    return sum(1 << lane for lane in np.flatnonzero(mask.numbers).tolist())


def lowest_bit(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def _parts(tile: Lanes, patterns: int) -> list[Lanes]:
    return list(map(Lanes, tile.numbers.reshape(-1, patterns, tile.numbers.shape[1])))


def fold(total: Lanes, a: Lanes, b: Real) -> Lanes:
    """`total + a * b`, summed over a tile's patterns in order."""
    size = len(total.numbers)
    for left, right in zip(_parts(a, size), _parts(fill(a, b), size), strict=True):
        total = fma(left, right, total)
    return total


def fold_max(largest: Lanes, tile: Lanes) -> Lanes:
    for pattern in _parts(tile, 1):
        largest = at_least(largest, pattern)
    return largest


def with_padding(vector: Vector) -> Vector:
    """The same memory, with the zeros that fill its last tile in reach."""
    return replace(vector, padding=0)


def stack(vector: Vector, index: int, stride: int) -> Lanes:
    """The tile whose pattern `t` is `vector[index + t * stride]`."""
    whole = with_padding(vector)
    return Lanes(np.vstack([whole[index + t * stride].numbers for t in range(TILE)]))


def unstack(out: Vector, index: int, stride: int, tile: Lanes) -> None:
    """Store pattern `t` of a tile at `out[index + t * stride]`."""
    for t, pattern in enumerate(_parts(tile, out.tile)):
        with_padding(out)[index + t * stride] = pattern


def gather(array: RealArray, indices: Ints, offset: int) -> Lanes:
    """`array[index + offset]`, each lane at its own index."""
    return Lanes(array.memory[indices.numbers + offset])


def gather_tile(array: RealArray, starts: Vector, index: int, offset: int) -> Lanes:
    """The tile whose pattern `t` is `array[starts[index] + offset + t]`: one load for each lane."""
    return Lanes(array.memory[starts[index].numbers + offset + np.arange(TILE)[:, None]])


def exchange(order: Vector, index: int, value: int) -> None:
    """In each lane, with `j = order[index]`: `order[index] = order[j]`, then `order[j] = value`."""
    for column, j in zip(order.memory.T, order[index].numbers[0], strict=True):
        column[index] = column[j]
        column[j] = value


def untiled(vector: Vector) -> Vector:
    """The same memory, a pattern at a time."""
    return replace(vector, tile=1)


def in_tiles(vector: Vector) -> Vector:
    """The same memory with its padding, `TILE` numbers at a time."""
    return replace(vector, tile=TILE, padding=0)


def in_registers(scratch: Vector, count: int) -> tuple[Vector, int]:
    """`count` elements as pieces of one register, for work that is the same in every lane."""
    return scratch, count


def tail(vector: AnyVector, start: int) -> AnyVector:
    """`vector[start:]`, without a copy. A negative `start` goes back toward the field's own."""
    return replace(vector, start=vector.start + start * vector.tile)


def scalar(x: Lanes | Ints) -> Any:
    """The value in a struct of one lane, or one that all lanes have."""
    return x.numbers.item(0)


def is_single(like: Lanes) -> bool:
    """Whether the kernel is float32: a constant when compiled."""
    return like.numbers.dtype == np.float32


def two_fit(tile: Lanes) -> bool:
    """Whether two of these leave half the registers free: a constant when compiled."""
    return True


def low_bits_as_exponent(x: Lanes) -> Lanes:
    """Shift the low bits of `x` into the exponent field: a power of two."""
    return Lanes((_bits(x) << np.finfo(x.numbers.dtype).nmant).view(x.numbers.dtype))


def exponent(x: Lanes) -> Lanes:
    """`floor(log2(x))` of a positive normal number."""
    form = np.finfo(x.numbers.dtype)
    return fill(
        x, (_bits(x).view(f"u{form.bits // 8}") >> form.nmant).astype(int) + form.minexp - 1
    )


def mantissa(x: Lanes) -> Lanes:
    """`x / 2 ** exponent(x)`."""
    fraction = _bits(x) & (1 << np.finfo(x.numbers.dtype).nmant) - 1
    return Lanes((fraction | _bits(fill(x, 1.0))).view(x.numbers.dtype))


def mix(key: int, counter: int) -> int:
    """Output `counter` of the SplitMix64 generator seeded with `key`, as a signed integer."""
    z = (key + (counter + 1) * MIX_STEP) % 2**64
    for shift, factor in MIX_ROUNDS:
        z = (z ^ z >> shift) * factor % 2**64
    return z - (z >> 63 << 64)


def mix_lanes(key: Ints, counter: Ints | int) -> Ints:
    """`mix` in each lane."""
    return Ints(np.frompyfunc(mix, 2, 1)(key.numbers, numbers_of(counter)).astype(np.int64))


def high_bits(x: Ints, count: int) -> Ints:
    """The number that the highest `count` bits make, from 1 to 63 of them."""
    return Ints((x.numbers.view(np.uint64) >> 64 - count).view(np.int64))


def only(struct: Struct, mask: Mask) -> Struct:
    """The same struct, with stores narrowed to the lanes of `mask`."""
    return _changed(struct, _mask=(active(struct) & mask).numbers)


def active(struct: Any) -> Mask:
    """The lanes that a struct's stores reach."""
    return Mask(struct._mask)


def one_lane(struct: Struct, lane: int) -> Struct:
    """One lane of a struct, as a struct of width 1."""
    return _changed(struct, _lanes=slice(lane, lane + 1), _mask=np.ones((1, 1), bool))


def moved(struct: Struct, table: int) -> Struct:
    """A struct of the same class whose table is at another address."""
    return _changed(struct, _table=array_at(table))


def _changed(struct: Any, **changes: Any) -> Any:
    return struct._replace(**changes)


def as_vector(struct: Any) -> Vector:
    """All the floats that a struct carries, in the order declared. Scratch is left out."""
    return struct._carried()


def item(numbers: IntTuple, index: int) -> int:
    """`numbers[index]`, which the compiler may load once, since no kernel changes it."""
    return numbers[index]


def int_array(address: int) -> IntArray:
    return IntArray("an array", array_at(address))


def fetch_and_add(counter: IntArray, amount: int) -> int:
    """Add to `counter[0]` atomically, and return what it was."""
    counter[0] += amount
    return counter[0] - amount


def peek(flag: IntArray) -> int:
    """Read a signal from another thread. On a GPU, where calls end by their budget, it is 0."""
    return flag[0]
