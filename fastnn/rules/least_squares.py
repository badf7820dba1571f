"""The linearised least-squares problem, for `lm` and for the filters.

With more rows than weights the matrix is `J'J`. Otherwise it is the smaller Gram matrix `JJ'`.
"""

import math
from typing import Annotated, Any

from fastnn.lanes import TILE, Lanes, Scratch, Size, Vector, any_lane, at_most, clear, copy, kernel
from fastnn.lanes.faces import Tiles, fill, fma, select, stack, tail, unstack
from fastnn.network import Shape
from fastnn.network.passes import begin_pass, cancelled
from fastnn.network.shape import padded
from fastnn.rules import gram
from fastnn.rules.definition import WorkPerWeight
from fastnn.rules.normal_equations import column_length, form_normal_equations
from fastnn.rules.symmetric import add_products, panel_start, row_start, triangle_length
from fastnn.rules.trial import Trial, add_decay, check_gradient, with_decay


def uses_gram(shape: Shape) -> bool:
    return shape.n_rows <= shape.n_weights


def _order(shape: Shape) -> int:
    return min(shape.n_rows, shape.n_weights)


def is_matrix_bound(shape: Shape) -> bool:
    return _order(shape) > 12


def _errors_held(shape: Shape) -> int:
    return padded(shape.n_patterns) * shape.n_outputs if uses_gram(shape) else column_length(shape)


def _columns_held(shape: Shape) -> int:
    return 0 if uses_gram(shape) else column_length(shape) * padded(shape.n_weights)


Work = Annotated[Vector, Scratch]
Matrix = Annotated[Work, Size(lambda shape: triangle_length(_order(shape)))]
PerRow = Annotated[Work, Size(lambda shape: padded(_order(shape)))]


class Linearised:
    factors: Annotated[Tiles, Scratch, Size(lambda s: gram.factor_tiles(s) * uses_gram(s))]
    columns: Annotated[Work, Size(_columns_held)]
    errors: Annotated[Work, Size(_errors_held)]
    matrix: Matrix
    eliminated: Matrix
    panel: Annotated[Work, Size(lambda shape: TILE * _order(shape))]
    inverse_pivot: PerRow
    gain: PerRow
    solution: PerRow
    step: WorkPerWeight


@kernel
def row_count(at: Trial) -> int:
    return at.train.count * at.tiles.net.n_outputs


@kernel
def linearise(at: Trial, p: Any, s: Any) -> None:
    """An `evaluate` that fills `s.linear`. The Gram form needs `at.downhill` only to test it."""
    linear, rows = s.linear, row_count(at)
    at.jacobian_passes += 1
    begin_pass(at.tiles)
    if rows <= at.n:
        gram.gather_factors(at, linear.factors, linear.errors)
        gram.form_gram(at, linear.factors, rows, linear.matrix)
        if any_lane(at.gradient_tol > 0.0):
            gram.combine_rows(at, linear.factors, rows, linear.errors, at.downhill)
    else:
        form_normal_equations(at, linear.columns, linear.errors, linear.matrix)
    add_decay(at, at.decay, at.w, at.downhill)
    at.loss = with_decay(at, at.w)
    check_gradient(at)


@kernel
def factorise(at: Trial, linear: Linearised, ridge: Lanes, c: Lanes) -> Lanes:
    """Eliminate row after row of `matrix + ridge * I`, and return the least pivot.

    With `c = 1` this is Cholesky's `L D L'`. On the Gram matrix, with `ridge = 1 / p0`, it is the
    H-infinity filter run through the rows in order: each removes only the share `c`.
    """
    order, least = min(row_count(at), at.n), fill(ridge, math.inf)
    for first in range(0, order, TILE):
        if cancelled(at.tiles):
            break
        for j in range(min(first + TILE, order)):
            place, row = panel_start(first) + TILE * j, tail(linear.eliminated, row_start(j))
            entries = stack(linear.matrix, place, 1)
            entries = add_products(entries, linear.panel, TILE, 1, row, TILE, j)
            unstack(linear.eliminated, place, 1, entries)
            if j >= first:
                q = row[TILE * j]
                least = at_most(ridge + q, least)
                linear.inverse_pivot[j] = 1.0 / (ridge + q)
                linear.gain[j] = c / fma(c, q, ridge)
            unstack(linear.panel, TILE * j, 1, entries * -linear.gain[j])
    return least


@kernel
def _substitute_forward(linear: Linearised, start: int, order: int) -> None:
    x = linear.solution
    for i in range(start, order):
        row, total = tail(linear.eliminated, row_start(i)), x[i]
        for j in range(start, i):
            total = fma(-row[TILE * j], x[j], total)
        x[i] = total * linear.inverse_pivot[i]


@kernel
def _substitute_back(linear: Linearised, order: int) -> None:
    x, sums = linear.solution, linear.panel
    clear(sums, order)
    for i in range(order - 1, -1, -1):
        row, value = tail(linear.eliminated, row_start(i)), fma(-linear.gain[i], sums[i], x[i])
        x[i] = value
        for j in range(i):
            sums[j] = fma(row[TILE * j], value, sums[j])


@kernel
def solve(at: Trial, linear: Linearised, ridge: Lanes) -> None:
    """After `factorise`: `linear.step` solves `(J'J + ridge * I) step = downhill`."""
    order, is_gram = min(row_count(at), at.n), row_count(at) <= at.n
    copy(linear.errors if is_gram else at.downhill, linear.solution, order)
    # In the Gram form the decay's pull on the weights lies outside the span of the rows.
    decays, pull = at.decay != 0.0, at.decay / ridge
    if is_gram and any_lane(decays):
        gram.rows_times_weights(at, linear.factors, order, linear.panel)
        for i in range(order):
            error = linear.solution[i]
            linear.solution[i] = select(decays, fma(pull, linear.panel[i], error), error)
    _substitute_forward(linear, 0, order)
    _substitute_back(linear, order)
    if is_gram:
        gram.combine_rows(at, linear.factors, order, linear.solution, linear.step)
        add_decay(at, pull, at.w, linear.step)
    else:
        copy(linear.solution, linear.step, order)


@kernel
def trace(at: Trial, linear: Linearised) -> Lanes:
    total = fill(at.w, 0.0)
    for i in range(min(row_count(at), at.n)):
        total += linear.matrix[row_start(i) + TILE * i]
    return total


@kernel
def effective_weights(at: Trial, linear: Linearised, ridge: Lanes) -> Lanes:
    """`trace(J'J (J'J + ridge * I)^-1)`, which is the same in either form."""
    order, inverse_trace = min(row_count(at), at.n), fill(ridge, 0.0)
    factorise(at, linear, ridge, fill(ridge, 1.0))
    for start in range(order):
        if cancelled(at.tiles):
            break
        clear(linear.solution, order)
        linear.solution[start] = 1.0
        _substitute_forward(linear, start, order)
        for i in range(start, order):
            x = linear.solution[i]
            inverse_trace = fma(x, x / linear.inverse_pivot[i], inverse_trace)
    return fma(-ridge, inverse_trace, order)
