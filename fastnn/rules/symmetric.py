"""Symmetric matrices for a rule's state, with a number for each pair of weights.

    class State:
        squares: Triangle

    add_outer_products(s.squares, at.n, 1.0, at.downhill, 1)
    s.squares[entry(i, j)]  # where j <= i

`Triangle` is the plain matrix. `Covariance` and `InverseHessian` delay their updates, which is
quicker: `filters.py` and `bfgs.py` show how each is used.
"""

from fastnn.matrices.covariance import SLOTS, Covariance, correct, row_in, settle, submit_row
from fastnn.matrices.inverse_hessian import InverseHessian, multiply_pair, updated_product
from fastnn.matrices.symmetric import (
    Triangle,
    add_outer_products,
    add_to_diagonal,
    clear_triangle,
    entry,
    multiply,
    trace,
)

__all__ = [
    "SLOTS",
    "Covariance",
    "InverseHessian",
    "Triangle",
    "add_outer_products",
    "add_to_diagonal",
    "clear_triangle",
    "correct",
    "entry",
    "multiply",
    "multiply_pair",
    "row_in",
    "settle",
    "submit_row",
    "trace",
    "updated_product",
]
