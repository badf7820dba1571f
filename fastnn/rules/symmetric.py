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
def panel_start(first_row: int) -> int:
    return (first_row * (first_row + TILE)) >> 1


@kernel
def row_start(row: int) -> int:
    """Column `c` of the row is `TILE * c` further on."""
    return panel_start(row & -TILE) + (row & (TILE - 1))


@kernel
def clear_triangle(matrix: Vector, order: int) -> None:
    clear(matrix, panel_start((order + TILE - 1) & -TILE))


@kernel
def add_to_diagonal(matrix: Vector, order: int, amount: Lanes) -> None:
    for i in range(order):
        matrix[row_start(i) + TILE * i] += amount


@kernel
def update_and_multiply(
    matrix: Vector, order: int, sign: float, v: Vector, x: Vector, out: Vector
) -> None:
    """`matrix += sign * v v'`, then `out = matrix x`, in one pass. `out` must be scratch."""
    for first in range(0, order, TILE):
        column = tail(matrix, panel_start(first))
        v_rows, x_rows = stack(v, first, 1) * sign, stack(x, first, 1)
        total = fill(x_rows, 0.0)
        for j in range(first + TILE):
            entries = fma(v_rows, v[j], stack(column, TILE * j, 1))
            unstack(column, TILE * j, 1, entries)
            total = fma(entries, x[j], total)
            out[j] = fold(out[j], entries, x_rows)  # the block's own rows are overwritten below
        unstack(out, first, 1, total)
