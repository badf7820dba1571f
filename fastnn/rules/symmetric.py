"""Symmetric matrices, stored as their lower triangle in panels of `TILE` rows.

A panel holds its rows up to the end of their diagonal block, column after column, so that one
column of it is a tile.
"""

from typing import Annotated

from fastnn.lanes import TILE, Lanes, Size, Vector, clear, fill, fma, fold, kernel
from fastnn.lanes.faces import stack, tail, unstack
from fastnn.network.shape import padded


def triangle_length(order: int) -> int:
    return padded(order) * (padded(order) + TILE) // 2


Triangle = Annotated[Vector, Size(lambda shape: triangle_length(shape.n_weights))]
"""State with a number for each pair of weights."""


@kernel
def whole_tiles(count: int) -> int:
    return (count + TILE - 1) & -TILE


@kernel
def panel_start(first_row: int) -> int:
    return (first_row * (first_row + TILE)) >> 1


@kernel
def row_start(row: int) -> int:
    """Column `c` of the row is `TILE * c` further on."""
    return panel_start(row & -TILE) + (row & (TILE - 1))


@kernel
def clear_triangle(matrix: Vector, order: int) -> None:
    clear(matrix, panel_start(whole_tiles(order)))


@kernel
def add_to_diagonal(matrix: Vector, order: int, amount: Lanes) -> None:
    for i in range(order):
        matrix[row_start(i) + TILE * i] += amount


@kernel
def add_products(
    total: Lanes, a: Vector, a_step: int, a_apart: int, b: Vector, b_step: int, count: int
) -> Lanes:
    """Add a tile of dot products: of `b` with each of the vectors that begin `a_apart` in `a`."""
    for _ in range(count):
        total = fma(stack(a, 0, a_apart), b[0], total)
        a, b = tail(a, a_step), tail(b, b_step)
    return total


@kernel
def add_to_panel(
    panel: Vector, sign: float, vectors: Vector, first: int, start: int, stop: int, apart: int,
    step: int, count: int,
) -> None:  # fmt: skip
    """Entry (i, j) gains `sign` times the dot product of vectors i and j, for j from `start`.

    The vectors begin `apart`, and their `count` numbers lie `step` apart. Two columns go at once.
    """
    for j in range(start, stop, 2):
        a, b = tail(vectors, first * apart), tail(vectors, j * apart)
        left, right = stack(panel, TILE * j, 1), stack(panel, TILE * j + TILE, 1)
        for _ in range(count):
            tile = stack(a, 0, apart)
            left, right = fma(tile, sign * b[0], left), fma(tile, sign * b[apart], right)
            a, b = tail(a, step), tail(b, step)
        unstack(panel, TILE * j, 1, left)
        unstack(panel, TILE * j + TILE, 1, right)


@kernel
def add_outer_products(matrix: Vector, order: int, sign: float, v: Vector, count: int) -> None:
    """`matrix += sign * v v'` for each of `count` padded vectors that lie end to end."""
    for first in range(0, order, TILE):
        panel = tail(matrix, panel_start(first))
        add_to_panel(panel, sign, v, first, 0, first + TILE, 1, whole_tiles(order), count)


@kernel
def multiply(matrix: Vector, order: int, x: Vector, out: Vector) -> None:
    """`out = matrix x`. `out` must be scratch."""
    for first in range(0, order, TILE):
        panel, x_rows = tail(matrix, panel_start(first)), stack(x, first, 1)
        total = fill(x_rows, 0.0)
        for j in range(first + TILE):
            entries = stack(panel, TILE * j, 1)
            total = fma(entries, x[j], total)
            out[j] = fold(out[j], entries, x_rows)  # the block's own rows are overwritten below
        unstack(out, first, 1, total)
