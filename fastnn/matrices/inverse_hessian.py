"""BFGS's matrix. Its update waits for the next products, so that one pass serves them all."""

from typing import Annotated

from fastnn.lanes import TILE, Size, Vector, dot, fma, kernel
from fastnn.lanes.primitives import stack, tail, unstack
from fastnn.lanes.solo import for_layout
from fastnn.lanes.structs import padded
from fastnn.matrices.solo_products import multiply_one
from fastnn.matrices.symmetric import (
    Triangle,
    multiply_panel,
    panel_start,
)

_Padded = Annotated[Vector, Size(lambda shape: padded(shape.n_weights))]


class InverseHessian:
    """A quasi-Newton rule's `B = stored + a a' - b b'`. To update it, set `a` and `b`.

    They may be set once after each `multiply_pair`, which adds the last ones to `stored`.
    """

    stored: Triangle
    a: _Padded
    b: _Padded


@kernel
def _updated_panel(matrix: InverseHessian, first: int) -> Vector:
    panel = tail(matrix.stored, panel_start(first))
    a, b = stack(matrix.a, first, 1), stack(matrix.b, first, 1)
    for j in range(first + TILE):
        entries = fma(a, matrix.a[j], stack(panel, TILE * j, 1))
        unstack(panel, TILE * j, 1, fma(b, -matrix.b[j], entries))
    return panel


@kernel
def _multiply_pair(
    matrix: InverseHessian, n: int, x: Vector, times_x: Vector, y: Vector, times_y: Vector
) -> None:
    for first in range(0, n, TILE):
        panel = _updated_panel(matrix, first)
        multiply_panel(panel, first, x, times_x)
        multiply_panel(panel, first, y, times_y)


@kernel
def _multiply_pair_solo(
    matrix: InverseHessian, n: int, x: Vector, times_x: Vector, y: Vector, times_y: Vector
) -> None:
    for first in range(0, n, TILE):
        _updated_panel(matrix, first)
    multiply_one(matrix.stored, n, x, times_x)
    multiply_one(matrix.stored, n, y, times_y)


@kernel
def multiply_pair(
    matrix: InverseHessian, n: int, x: Vector, times_x: Vector, y: Vector, times_y: Vector
) -> None:
    """`B x` and `B y`, into scratch vectors."""
    for_layout(matrix.stored, _multiply_pair, _multiply_pair_solo)(
        matrix, n, x, times_x, y, times_y
    )


@kernel
def updated_product(
    matrix: InverseHessian, n: int, x: Vector, old_product: Vector, out: Vector
) -> None:
    """`out = B x` after an update, from the `B x` that `multiply_pair` gave before it."""
    on_a, on_b = dot(matrix.a, x, n), dot(matrix.b, x, n)
    for k in range(n):
        out[k] = fma(-on_b, matrix.b[k], fma(on_a, matrix.a[k], old_product[k]))
