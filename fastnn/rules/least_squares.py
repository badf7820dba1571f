"""The linearised least-squares problem, for `lm` and for the filters.

The matrix is `J'J` or, where there are few rows, the Gram matrix `JJ'`.
"""

import math
from dataclasses import replace
from typing import Annotated, Any

from fastnn.lanes import TILE, Lanes, Scratch, Size, Vector, any_lane, at_most, clear, copy, kernel
from fastnn.lanes.primitives import Tiles, fill, fma, select, stack, tail, unstack
from fastnn.lanes.structs import FromShape, Static
from fastnn.network import Shape
from fastnn.network.passes import begin_pass, cancelled, gradient_pass_saving
from fastnn.network.shape import padded
from fastnn.rules import gram, normal_equations
from fastnn.rules.definition import Update, WorkPerWeight
from fastnn.rules.normal_equations import Chunk, form_normal_equations
from fastnn.rules.symmetric import add_products, panel_start, row_start, triangle_length
from fastnn.rules.trial import Trial, add_decay, check_gradient, with_decay

# Columns eliminated in one sweep over the matrix. So many of each row stay in the cache.
BAND = 32


def _order(shape: Shape) -> int:
    return shape.n_rows if shape.gram else shape.n_weights


def _turn_cost(shape: Shape) -> float:
    order, sizes = _order(shape), shape.network.sizes
    forming = order**2 * sum(sizes) if shape.gram else normal_equations.cost(shape)
    return (forming + 3 * shape.pass_cost) / (order**3 / 6 + 2 * order**2 + 2 * shape.pass_cost)


def in_form(update: Update, shape: Shape, is_gram: bool) -> Update:
    heavy = (shape.n_rows if is_gram else shape.n_weights) > 12
    return replace(update, gram=is_gram, heavy=heavy, turn_cost=_turn_cost)


Work = Annotated[Vector, Scratch]
Matrix = Annotated[Work, Size(lambda shape: triangle_length(_order(shape)))]
PerRow = Annotated[Work, Size(lambda shape: padded(_order(shape)))]


class Linearised:
    is_gram: Annotated[Static, FromShape(lambda shape: shape.gram)]
    order: Annotated[Static, FromShape(_order)]
    factors: Annotated[Tiles, Scratch, Size(lambda s: gram.factor_tiles(s) * s.gram)]
    errors: Annotated[Work, Size(lambda s: padded(s.n_patterns) * s.n_outputs * s.gram)]
    chunk: Chunk
    matrix: Matrix
    eliminated: Matrix
    scaled: Annotated[Work, Size(lambda shape: TILE * min(padded(_order(shape)), BAND))]
    sums: PerRow
    inverse_pivot: PerRow
    gain: PerRow
    solution: PerRow
    step: WorkPerWeight


@kernel
def row_count(at: Trial) -> int:
    return at.train.count * at.tiles.net.n_outputs


@kernel
def evaluate_residuals(at: Trial, p: Any, s: Any) -> None:
    """An `evaluate` for a state with a `linear`. The matrix waits until the trial goes on.

    The Gram form needs `at.downhill` only to test it.
    """
    linear = s.linear
    at.jacobian_passes += 1
    if linear.is_gram:
        begin_pass(at.tiles)
        gram.gather_factors(at, linear.factors, linear.errors)
        if any_lane(at.gradient_tol > 0.0):
            gram.combine_rows(at, linear.factors, linear.order, linear.errors, at.downhill)
    else:
        kept = linear.chunk.kept
        gradient_pass_saving(at.tiles, at.w, at.train, at.downhill, kept.z, kept.step)
    add_decay(at, at.decay, at.w, at.downhill)
    at.loss = with_decay(at, at.w)
    check_gradient(at)


@kernel
def form_matrix(at: Trial, p: Any, s: Any) -> None:
    """The `step`, or its beginning, after `evaluate_residuals`."""
    linear = s.linear
    if linear.is_gram:
        gram.form_gram(at, linear.factors, linear.order, linear.matrix)
    else:
        form_normal_equations(at, linear.chunk, linear.matrix)


@kernel
def _take_pivot(linear: Linearised, j: int, ridge: Lanes, c: Lanes) -> Lanes:
    q = linear.eliminated[row_start(j) + TILE * j]
    linear.inverse_pivot[j] = 1.0 / (ridge + q)
    linear.gain[j] = c / fma(c, q, ridge)
    return ridge + q


@kernel
def factorise(at: Trial, linear: Linearised, ridge: Lanes, c: Lanes) -> Lanes:
    """Eliminate row after row of `matrix + ridge * I`, and return the least pivot.

    With `c = 1` this is Cholesky's `L D L'`. On the Gram matrix, with `ridge = 1 / p0`, it is the
    H-infinity filter run through the rows in order: each removes only the share `c`.
    """
    order, least, out = linear.order, fill(ridge, math.inf), linear.eliminated
    for start in range(0, order, BAND):
        source = out if start else linear.matrix
        for first in range(start, order, TILE):
            if cancelled(at.tiles):
                return least
            for j in range(start, min(first + TILE, order), 2):
                place, rows = panel_start(first) + TILE * j, tail(out, row_start(j) + TILE * start)
                left, right = stack(source, place, 1), stack(source, place + TILE, 1)
                done = min(j - start, BAND)
                left, right = add_products(left, right, linear.scaled, 1, rows, 1, TILE, done, 1.0)
                unstack(out, place, 1, left)
                if done < BAND:
                    if j >= first:
                        least = at_most(_take_pivot(linear, j, ridge, c), least)
                    left *= -linear.gain[j]
                    unstack(linear.scaled, TILE * done, 1, left)
                    right = fma(left, rows[TILE * done + 1], right)
                unstack(out, place + TILE, 1, right)
                if done < BAND and j + 1 < order:
                    if j >= first:
                        least = at_most(_take_pivot(linear, j + 1, ridge, c), least)
                    unstack(linear.scaled, TILE * done + TILE, 1, right * -linear.gain[j + 1])
    return least


@kernel
def _substitute_forward(linear: Linearised, start: int) -> None:
    """The solution must be zero before `start`."""
    x, start = linear.solution, start & -TILE
    for first in range(start, linear.order, TILE):
        panel, totals = tail(linear.eliminated, panel_start(first)), stack(x, first, 1)
        for j in range(start, first):
            totals = fma(stack(panel, TILE * j, 1), -x[j], totals)
        unstack(linear.sums, first, 1, totals)
        for i in range(first, min(first + TILE, linear.order)):
            total = linear.sums[i]
            for j in range(first, i):
                total = fma(-panel[TILE * j + i - first], x[j], total)
            x[i] = total * linear.inverse_pivot[i]


@kernel
def _substitute_back(linear: Linearised, order: int) -> None:
    x, sums = linear.solution, linear.sums
    clear(sums, order)
    for i in range(order - 1, -1, -1):
        row, value = tail(linear.eliminated, row_start(i)), fma(-linear.gain[i], sums[i], x[i])
        x[i] = value
        for j in range(i):
            sums[j] = fma(row[TILE * j], value, sums[j])


@kernel
def solve(at: Trial, linear: Linearised, ridge: Lanes) -> None:
    """After `factorise`: `linear.step` solves `(J'J + ridge * I) step = downhill`."""
    order, is_gram = linear.order, linear.is_gram
    copy(linear.errors if is_gram else at.downhill, linear.solution, order)
    # In the Gram form the decay's pull on the weights lies outside the span of the rows.
    decays, pull = at.decay != 0.0, at.decay / ridge
    if is_gram and any_lane(decays):
        gram.rows_times_weights(at, linear.factors, order, linear.sums)
        for i in range(order):
            error = linear.solution[i]
            linear.solution[i] = select(decays, fma(pull, linear.sums[i], error), error)
    _substitute_forward(linear, 0)
    _substitute_back(linear, order)
    if is_gram:
        gram.combine_rows(at, linear.factors, order, linear.solution, linear.step)
        add_decay(at, pull, at.w, linear.step)
    else:
        copy(linear.solution, linear.step, order)


@kernel
def trace(at: Trial, linear: Linearised) -> Lanes:
    total = fill(at.w, 0.0)
    for i in range(linear.order):
        total += linear.matrix[row_start(i) + TILE * i]
    return total


@kernel
def effective_weights(at: Trial, linear: Linearised, ridge: Lanes) -> Lanes:
    """`trace(J'J (J'J + ridge * I)^-1)`, which is the same in either form."""
    order, inverse_trace = linear.order, fill(ridge, 0.0)
    factorise(at, linear, ridge, fill(ridge, 1.0))
    for start in range(order):
        if cancelled(at.tiles):
            break
        clear(linear.solution, order)
        linear.solution[start] = 1.0
        _substitute_forward(linear, start)
        for i in range(start, order):
            x = linear.solution[i]
            inverse_trace = fma(x, x / linear.inverse_pivot[i], inverse_trace)
    return fma(-ridge, inverse_trace, order)
