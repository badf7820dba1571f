"""The second use of the lanes: a *solo* kernel runs one trial, with its own numbers across them.

Only the innermost products differ in a solo kernel, and each of their sums takes its terms in the
usual order, so the bits are the same. `for_layout` chooses between the two forms. The views below
exist only in compiled kernels, since the interpreter always takes the usual form.
"""

from typing import Any, NoReturn

from fastnn.lanes.primitives import Struct, fma, kernel, stack, tail, two_fit
from fastnn.lanes.values import TILE, Lanes, Vector

ACROSS = 8
"""The numbers of one trial that lie side by side."""
WIDE_TILE = 4 * ACROSS
"""The patterns that a solo kernel's pass takes at once."""

Rows = tuple[Vector, int, int]
"""Vectors, how far apart they begin, and the distance from each number of one to its next."""
Crosswise = tuple[Vector, int]
"""Vectors side by side, and the distance from each number of one to its next."""


def compiled_only() -> NoReturn:
    raise TypeError("this exists only in a compiled solo kernel")


def for_layout(like: Vector, usual: Any, solo: Any) -> Any:
    """One of two kernel functions that do the same. The other is not compiled."""
    return usual


@kernel
def is_solo(like: Vector) -> bool:
    return for_layout(like, False, True)


def with_octets(struct: Struct) -> Struct:
    """The same struct, with `in_octets` applied to each of its vectors."""
    compiled_only()


def across(vector: Vector) -> Vector:
    """The same memory, with `vector[k : k + ACROSS]` as element `k`.

    Loops over it may read a little beyond a field's end, into lanes that they do not store.
    """
    compiled_only()


def in_rows(vector: Vector) -> Vector:
    """The same memory, with each run of `ACROSS` numbers as an element."""
    compiled_only()


def in_wide_tiles(vector: Vector) -> Vector:
    """The same memory, with each run of `WIDE_TILE` numbers as a tile."""
    compiled_only()


def spread(vector: Vector) -> Vector:
    """The same memory, with each number in all `ACROSS` lanes."""
    compiled_only()


def across_panel(vector: Vector) -> Vector:
    """As `across`, with `TILE` lanes."""
    compiled_only()


def spread_over_panel(vector: Vector) -> Vector:
    compiled_only()


def unstack_first(out: Vector, index: int, tile: Lanes, count: int) -> None:
    """Store the first `count` patterns of a tile end to end, if it has so many."""
    compiled_only()


def by_row(tile: Lanes) -> Lanes:
    """Turn `ACROSS` columns of `TILE` numbers, end to end, into a tile of their rows."""
    compiled_only()


def by_column(tile: Lanes) -> Lanes:
    """The reverse."""
    compiled_only()


def transpose_square(source: Vector, apart: int, out: Vector, out_apart: int) -> None:
    """Of `ACROSS` rows, which begin `apart`, with as many numbers each."""
    compiled_only()


@kernel
def whole_rows(count: int) -> int:
    """`count`, rounded up to a multiple of `ACROSS`."""
    return (count + ACROSS - 1) & -ACROSS


@kernel
def transpose(
    source: Vector, apart: int, rows: int, columns: int, out: Vector, out_apart: int
) -> None:
    """Both sizes are rounded up to a multiple of `ACROSS`, in the source as in `out`."""
    for i in range(0, rows, ACROSS):
        for j in range(0, columns, ACROSS):
            square, place = tail(source, i * apart + j), tail(out, j * out_apart + i)
            transpose_square(square, apart, place, out_apart)


@kernel
def add_products_across(
    tiles: tuple[Lanes, Lanes], rows: Rows, columns: Crosswise, count: int,
    sign: float, is_tall: bool,
) -> tuple[Lanes, Lanes]:  # fmt: skip
    """Add to each tile `sign` times the dot products of `TILE` rows with `ACROSS` columns.

    The second tile has the next rows if `is_tall`, and otherwise the next columns.
    """
    (one, other), (start, apart, step), pitch = tiles, rows, columns[1]
    down, right = (TILE * apart, 0) if is_tall else (0, ACROSS)
    together, a, b = two_fit(one), spread(start), across(columns[0])
    for _ in range(count):
        one = fma(stack(a, 0, apart), sign * b[0], one)
        if together:
            other = fma(stack(a, down, apart), sign * b[right], other)
        a, b = tail(a, step), tail(b, pitch)
    a, b = spread(start), across(columns[0])
    for _ in range(0 if together else count):
        other = fma(stack(a, down, apart), sign * b[right], other)
        a, b = tail(a, step), tail(b, pitch)
    return one, other
