"""The linearised least-squares problem, for `lm` and for the filters.

With more rows than weights the matrix is `J'J`. Otherwise it is the smaller Gram matrix `JJ'`.
"""

import math
from typing import Annotated, Any

from fastnn.lanes import TILE, Lanes, Scratch, Size, Vector, any_lane, at_most, clear, copy, kernel
from fastnn.lanes.faces import fill, fma, select, stack, tail, unstack
from fastnn.lanes.functions import dot
from fastnn.network import Shape
from fastnn.network.layers import outputs_of
from fastnn.network.passes import begin_pass, cancelled, jacobian_tile, measure_tile, patterns_in
from fastnn.network.shape import padded
from fastnn.rules.definition import WorkPerWeight
from fastnn.rules.symmetric import (
    add_to_panel,
    clear_triangle,
    panel_start,
    row_start,
    triangle_length,
    whole_tiles,
)
from fastnn.rules.trial import Trial, add_decay, check_gradient, with_decay

# Rows of the Jacobian gathered before they are multiplied out.
CHUNK_ROWS = 64
CHUNK_TILES = CHUNK_ROWS // TILE


def uses_gram(shape: Shape) -> bool:
    return shape.n_rows <= shape.n_weights


def is_matrix_bound(shape: Shape) -> bool:
    return _order(shape) > TILE


def _order(shape: Shape) -> int:
    return min(shape.n_rows, shape.n_weights)


def _rows_held(shape: Shape) -> int:
    chunk = TILE * max(CHUNK_TILES // shape.n_outputs, 1)
    return (padded(shape.n_patterns) if uses_gram(shape) else chunk) * shape.n_outputs


Work = Annotated[Vector, Scratch]
Matrix = Annotated[Work, Size(lambda shape: triangle_length(_order(shape)))]
PerRow = Annotated[Work, Size(_order)]


class Linearised:
    jacobian: Annotated[
        Work, Size(lambda shape: _rows_held(shape) * (padded(shape.n_weights) | TILE))
    ]
    errors: Annotated[Work, Size(_rows_held)]
    matrix: Matrix
    factor: Matrix
    panel: Annotated[Work, Size(lambda shape: TILE * _order(shape))]
    inverse_pivot: PerRow
    gain: PerRow
    solution: PerRow
    step: WorkPerWeight


@kernel
def row_count(at: Trial) -> int:
    return at.train.count * at.tiles.net.n_outputs


@kernel
def _row_length(at: Trial) -> int:
    """An odd number of tiles, or the rows would compete for the same lines of the cache."""
    return whole_tiles(at.n) | TILE


@kernel
def _add_products(
    total: Lanes, a: Vector, a_step: int, a_across: int, b: Vector, b_step: int, count: int
) -> Lanes:
    """A tile of dot products that share `b`."""
    for _ in range(count):
        total = fma(stack(a, 0, a_across), b[0], total)
        a, b = tail(a, a_step), tail(b, b_step)
    return total


@kernel
def _add_transposed(at: Trial, linear: Linearised, amounts: Vector, rows: int, out: Vector) -> None:
    """`out += J' amounts`."""
    for k in range(0, at.n, TILE):
        columns, total = tail(linear.jacobian, k), stack(out, k, 1)
        unstack(out, k, 1, _add_products(total, columns, _row_length(at), 1, amounts, 1, rows))


@kernel
def _add_gram(at: Trial, linear: Linearised, rows: int) -> None:
    if rows <= TILE:  # these run in wide lanes, where two columns would not fit the registers
        for j in range(rows):
            total, row = (
                stack(linear.matrix, TILE * j, 1),
                tail(linear.jacobian, j * _row_length(at)),
            )
            total = _add_products(total, linear.jacobian, 1, _row_length(at), row, 1, at.n)
            unstack(linear.matrix, TILE * j, 1, total)
        return
    for k in range(0, at.n, CHUNK_ROWS):  # a stretch of each row, so that a tile stays in cache
        stretch, count = tail(linear.jacobian, k), min(at.n - k, CHUNK_ROWS)
        for first in range(0, rows, TILE):
            if cancelled(at.tiles):
                return
            panel = tail(linear.matrix, panel_start(first))
            add_to_panel(panel, 1.0, stretch, first, 0, first + TILE, _row_length(at), 1, count)


@kernel
def _add_normal(at: Trial, linear: Linearised, rows: int) -> None:
    """An output unit's weights are zero in the other outputs' rows, which are left out."""
    net, length = at.tiles.net, _row_length(at)
    fan_in = net.sizes[net.n_layers - 1] + 1
    shared = at.n - fan_in * net.n_outputs
    for first in range(0, at.n, TILE):
        if cancelled(at.tiles):
            return
        output = (first - shared) // fan_in
        own = shared + output * fan_in
        columns, step, count, gap, resume = linear.jacobian, length, rows, first, first
        if output >= 0 and min(first + TILE, at.n) <= own + fan_in:
            columns, step = tail(columns, output * length), length * net.n_outputs
            count, resume = rows // net.n_outputs, own & -2
            gap = min(shared, resume)
        panel = tail(linear.matrix, panel_start(first))
        add_to_panel(panel, 1.0, columns, first, 0, gap, 1, step, count)
        add_to_panel(panel, 1.0, columns, first, resume, first + TILE, 1, step, count)


@kernel
def linearise(at: Trial, p: Any, s: Any) -> None:
    """An `evaluate` that also fills `s.linear`."""
    linear, tiles, train, length = s.linear, at.tiles, at.train, _row_length(at)
    n_outputs, gram = tiles.net.n_outputs, row_count(at) <= at.n
    chunk = train.n_tiles if gram else max(CHUNK_TILES // n_outputs, 1)
    needs_gradient = not gram or any_lane(at.gradient_tol > 0.0)
    at.jacobian_passes += 1
    begin_pass(tiles)
    clear_triangle(linear.matrix, min(row_count(at), at.n))
    clear(at.downhill, at.n)
    first = 0
    while first < train.n_tiles and not cancelled(tiles):
        rows = 0
        for tile in range(first, min(first + chunk, train.n_tiles)):
            measure_tile(tiles, at.w, train, tile)
            for i in range(n_outputs):
                unstack(linear.errors, rows + i, n_outputs, outputs_of(tiles.net, tiles.delta)[i])
            jacobian_tile(tiles, at.w, train, tile, tail(linear.jacobian, rows * length), length)
            rows += patterns_in(train, tile) * n_outputs
        if gram:
            _add_gram(at, linear, rows)
        else:
            _add_normal(at, linear, rows)
        if needs_gradient:
            _add_transposed(at, linear, linear.errors, rows, at.downhill)
        first += chunk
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
            place, row = panel_start(first) + TILE * j, tail(linear.factor, row_start(j))
            entries = stack(linear.matrix, place, 1)
            entries = _add_products(entries, linear.panel, TILE, 1, row, TILE, j)
            unstack(linear.factor, place, 1, entries)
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
        row, total = tail(linear.factor, row_start(i)), x[i]
        for j in range(start, i):
            total = fma(-row[TILE * j], x[j], total)
        x[i] = total * linear.inverse_pivot[i]


@kernel
def _substitute_back(linear: Linearised, order: int) -> None:
    x, sums = linear.solution, linear.panel
    clear(sums, order)
    for i in range(order - 1, -1, -1):
        row, value = tail(linear.factor, row_start(i)), fma(-linear.gain[i], sums[i], x[i])
        x[i] = value
        for j in range(i):
            sums[j] = fma(row[TILE * j], value, sums[j])


@kernel
def solve(at: Trial, linear: Linearised, ridge: Lanes) -> None:
    """After `factorise`: `linear.step` solves `(J'J + ridge * I) step = downhill`."""
    order, gram = min(row_count(at), at.n), row_count(at) <= at.n
    copy(linear.errors if gram else at.downhill, linear.solution, order)
    # In the Gram form the decay's pull on the weights lies outside the span of the rows.
    decays, pull = at.decay != 0.0, at.decay / ridge
    if gram and any_lane(decays):
        for i in range(order):
            pulled = dot(tail(linear.jacobian, i * _row_length(at)), at.w, at.n)
            error = linear.solution[i]
            linear.solution[i] = select(decays, fma(pull, pulled, error), error)
    _substitute_forward(linear, 0, order)
    _substitute_back(linear, order)
    if gram:
        clear(linear.step, at.n)
        _add_transposed(at, linear, linear.solution, order, linear.step)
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
