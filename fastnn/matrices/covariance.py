"""A filter's matrix. Its updates wait, so that one pass over the entries serves several rows.

A matrix with a number for each pair of weights outgrows the cache long before a vector does, so
the cost of a rule that keeps one is the number of times that it reads and rewrites it.
"""

from typing import Annotated, Any

from fastnn.lanes import TILE, EpochScratch, Lanes, Scratch, Size, Vector, fma, kernel
from fastnn.lanes.functions import long_dot
from fastnn.lanes.octets import OCTET
from fastnn.lanes.primitives import in_tiles, stack, tail, unstack
from fastnn.lanes.solo import for_layout
from fastnn.lanes.structs import Aligned, SoloOnly, padded
from fastnn.matrices import blocks
from fastnn.matrices.solo_products import multiply_one, multiply_together, together_length
from fastnn.matrices.symmetric import (
    Triangle,
    add_outer_products,
    add_to_diagonal,
    clear_triangle,
    multiply,
    whole_tiles,
)

SLOTS = 8
"""The rows that may wait in a `Covariance`."""
LEAST_TOGETHER = 4
"""A solo kernel multiplies all the slots in the time of this many, one by one."""
_SLOTS_OF_TILES = Size(lambda shape: SLOTS * padded(shape.n_weights))
_SLOTS_OF_OCTETS = Size(lambda shape: SLOTS * (shape.n_weights + -shape.n_weights % OCTET))


@kernel
def _multiply_rows(matrix: "Covariance", n: int, start: int, stop: int) -> None:
    rows, products = row_in(matrix, n, start), _correction_in(matrix, n, start)
    multiply(matrix.stored, n, rows, products, stop - start)


@kernel
def _multiply_rows_solo(matrix: "Covariance", n: int, start: int, stop: int) -> None:
    if stop - start >= LEAST_TOGETHER:
        multiply_together(
            matrix.stored, n, matrix.rows, matrix.corrections, start, stop, matrix.room
        )
        return
    for slot in range(start, stop):
        multiply_one(matrix.stored, n, row_in(matrix, n, slot), _correction_in(matrix, n, slot))


@kernel
def _multiply_panels(matrix: "Covariance", n: int, start: int, stop: int) -> None:
    for_layout(matrix.stored, _multiply_rows, _multiply_rows_solo)(matrix, n, start, stop)


@kernel
def _multiply_blocks(matrix: "LargeCovariance", n: int, start: int, stop: int) -> None:
    blocks.multiply(matrix.stored, n, matrix.rows, matrix.corrections, start, stop)


@kernel
def _subtract_outer_products(matrix: Vector, n: int, v: Vector, count: int) -> None:
    add_outer_products(matrix, n, -1.0, v, count)


@kernel
def _add_multiple(out: Vector, factor: Lanes, x: Vector, n: int) -> None:
    for k in range(0, n, TILE):
        unstack(out, k, 1, fma(stack(x, k, 1), factor, stack(out, k, 1)))


class Covariance:
    """A filter's `P`, which multiplies one row `h` after another and loses a `v v'` after each.

    Rows take the slots in turn. Those that wait together share one pass over `stored`, and their
    corrections are subtracted from it together, once the last slot has been used.
    """

    stored: Triangle
    """`P`, before the corrections since slot 0."""
    corrections: Annotated[Vector, _SLOTS_OF_TILES]
    """A slot holds `stored h` while its row is due, then `P h`, and in the end `v`."""
    rows: Annotated[Vector, _SLOTS_OF_TILES, EpochScratch]
    room: Annotated[Vector, Size(lambda s: together_length(s.n_weights)), Scratch, SoloOnly]

    slot_length = staticmethod(whole_tiles)
    clear = staticmethod(clear_triangle)
    add_to_diagonal = staticmethod(add_to_diagonal)
    multiply = staticmethod(_multiply_panels)
    subtract_outer_products = staticmethod(_subtract_outer_products)
    dot = staticmethod(long_dot)
    add_multiple = staticmethod(_add_multiple)


class LargeCovariance:
    """Stands in for a `Covariance` so large that a cache holds only one trial's.

    It must come first in its state.
    """

    stored: blocks.Blocks
    corrections: Annotated[Vector, _SLOTS_OF_OCTETS]
    rows: Annotated[Vector, _SLOTS_OF_OCTETS, EpochScratch, Aligned]

    slot_length = staticmethod(blocks.whole_octets)
    clear = staticmethod(blocks.clear_blocks)
    add_to_diagonal = staticmethod(blocks.add_to_diagonal)
    multiply = staticmethod(_multiply_blocks)
    subtract_outer_products = staticmethod(blocks.subtract_outer_products)
    dot = staticmethod(blocks.long_dot)
    add_multiple = staticmethod(blocks.add_multiple)


@kernel
def row_in(matrix: Covariance, n: int, slot: int) -> Vector:
    """Where the caller writes a row `h` before it calls `submit_row`."""
    return tail(matrix.rows, slot * matrix.slot_length(n))


@kernel
def _correction_in(matrix: Covariance, n: int, slot: int) -> Vector:
    return tail(matrix.corrections, slot * matrix.slot_length(n))


@kernel
def settle(matrix: Covariance, n: int, used_slots: int) -> None:
    """Bring `stored` up to date, so that the next row can take slot 0."""
    matrix.subtract_outer_products(matrix.stored, n, matrix.corrections, used_slots)


@kernel
def _finish_product(matrix: Covariance, n: int, slot: int) -> Vector:
    """From `stored h` to `P h`: take off `v (v'h)` for each earlier slot."""
    h, u = row_in(matrix, n, slot), _correction_in(matrix, n, slot)
    for earlier in range(slot):
        v = _correction_in(matrix, n, earlier)
        matrix.add_multiple(u, -matrix.dot(v, h, n), v, n)
    return u


@kernel
def submit_row(
    matrix: Covariance, n: int, slot: int, most_waiting: int, is_urgent: bool, use: Any,
    context: Any,
) -> None:  # fmt: skip
    """Let the row in `slot` wait behind `most_waiting` others, or all since slot 0 if fewer.

    If it is urgent or takes the last slot, call the kernel function `use(context, slot, h, P h)`
    for each of them in order. That must end with `correct`.
    """
    is_last = slot == SLOTS - 1
    if is_last or is_urgent:
        first = max(slot - most_waiting, 0)
        matrix.multiply(matrix, n, first, slot + 1)
        for due in range(first, slot + 1):
            use(context, due, row_in(matrix, n, due), _finish_product(matrix, n, due))
    if is_last:
        settle(matrix, n, SLOTS)


@kernel
def correct(u: Vector, n: int, x: Vector, gain: Lanes, root: Lanes) -> None:
    """`x += gain * u` and `P -= root^2 * u u'`, for the product `u` that `submit_row` handed on."""
    products, out = in_tiles(u), in_tiles(x)
    for k in range(whole_tiles(n) // TILE):
        tile = products[k]
        out[k], products[k] = fma(tile, gain, out[k]), tile * root
