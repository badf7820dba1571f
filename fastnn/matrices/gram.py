"""`JJ'` without `J`, for networks with few rows.

Within a layer, a row of the Jacobian is the outer product of the units' deltas and their inputs.
So two rows' dot product is `(delta . delta') * (1 + z . z')`, summed over the layers, and a row is
stored as its *factors*: the inputs, every unit's output, and every unit's delta. `TILE` rows make
one tile of each factor.
"""

from fastnn.lanes import TILE, Vector, clear, fill, fma, kernel
from fastnn.lanes.primitives import stack, tail, unstack, untiled
from fastnn.matrices.symmetric import add_products, panel_start
from fastnn.network import Shape
from fastnn.network.layers import (
    Net,
    add_gradient,
    differentiate_output,
    layer_of,
    outputs_of,
    weighted_sums,
    weights_of,
)
from fastnn.network.passes import Pass, TiledRows, cancelled, inputs_of, measure_tile


def factor_tiles(shape: Shape) -> int:
    return shape.n_tiles * shape.n_outputs * (shape.network.sizes[0] + 2 * shape.n_units)


@kernel
def _tile_of(net: Net, factors: Vector, first_row: int) -> Vector:
    return tail(factors, first_row // TILE * (net.n_inputs + 2 * net.n_units))


@kernel
def _row_of(net: Net, factors: Vector, row: int) -> Vector:
    """One row of its tile, so its factors lie `TILE` apart."""
    return tail(untiled(_tile_of(net, factors, row)), row & (TILE - 1))


@kernel
def _copy_pattern(tiles: Vector, pattern: int, count: int, row: Vector, first: int) -> None:
    """One pattern of `count` tiles becomes the row's factors from `first` on."""
    for k in range(count):
        row[TILE * (first + k)] = untiled(tiles)[TILE * k + pattern]


@kernel
def gather_factors(run: Pass, w: Vector, train: TiledRows, factors: Vector, errors: Vector) -> None:
    """A Jacobian pass. Rows go by pattern and then by output, which is the filters' order."""
    net = run.net
    for tile in range(train.n_tiles):
        measure_tile(run, w, train, tile)
        first = tile * TILE * net.n_outputs
        for output in range(net.n_outputs):
            unstack(errors, first + output, net.n_outputs, outputs_of(net, run.delta)[output])
        for output in range(net.n_outputs):
            differentiate_output(net, w, run.z, run.delta, output)
            for pattern in range(TILE):
                row = _row_of(net, factors, first + pattern * net.n_outputs + output)
                _copy_pattern(inputs_of(net, train, tile), pattern, net.n_inputs, row, 0)
                _copy_pattern(run.z, pattern, net.n_units, row, net.n_inputs)
                _copy_pattern(run.delta, pattern, net.n_units, row, net.n_inputs + net.n_units)


@kernel
def form_gram(run: Pass, factors: Vector, rows: int, matrix: Vector) -> None:
    """A panel at a time, and two of its columns at once."""
    net = run.net
    zero, one = fill(factors, 0.0), fill(factors, 1.0)
    for first in range(0, rows, TILE):
        if cancelled(run):
            return
        for j in range(0, first + TILE, 2):
            ours, theirs = untiled(_tile_of(net, factors, first)), _row_of(net, factors, j)
            left = right = zero
            for depth in range(net.n_layers):
                layer = layer_of(net, depth)
                below, units = layer.n_inputs, layer.n_units
                inputs = add_products(one, one, ours, 1, theirs, 1, TILE, below, 1.0)
                ours, theirs = tail(ours, TILE * below), tail(theirs, TILE * below)
                deltas = tail(ours, TILE * net.n_units), tail(theirs, TILE * net.n_units)
                overlaps = add_products(zero, zero, deltas[0], 1, deltas[1], 1, TILE, units, 1.0)
                left, right = fma(inputs[0], overlaps[0], left), fma(inputs[1], overlaps[1], right)
            unstack(matrix, panel_start(first) + TILE * j, 1, left)
            unstack(matrix, panel_start(first) + TILE * j + TILE, 1, right)


@kernel
def combine_rows(run: Pass, factors: Vector, rows: int, amounts: Vector, out: Vector) -> None:
    """`out = J' amounts`, where `amounts` is padded with zeros."""
    net, scaled = run.net, run.delta
    clear(out, net.n_weights)
    for first in range(0, rows, TILE):
        x, amount = _tile_of(net, factors, first), stack(amounts, first, 1)
        z = tail(x, net.n_inputs)
        for j in range(net.n_units):
            scaled[j] = amount * z[net.n_units + j]
        add_gradient(net, x, z, scaled, out)


@kernel
def rows_times_weights(net: Net, weights: Vector, factors: Vector, rows: int, out: Vector) -> None:
    """`out = J weights`."""
    for first in range(0, rows, TILE):
        z, total = _tile_of(net, factors, first), fill(factors, 0.0)
        for depth in range(net.n_layers):
            layer = layer_of(net, depth)
            below = layer.n_inputs
            for j in range(layer.n_units):
                w = weights_of(layer, weights, j)
                total = fma(weighted_sums(w, w, z, below, z)[0], z[below + net.n_units + j], total)
            z = tail(z, below)
        unstack(out, first, 1, total)
