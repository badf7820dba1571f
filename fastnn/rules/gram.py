"""`JJ'` without `J`, for networks with no more rows than weights.

Within a layer, a row of the Jacobian is the outer product of the units' deltas and their inputs.
So two rows' dot product is `(delta . delta') * (1 + z . z')`, summed over the layers, and a row is
kept as its *factors*: the inputs, every unit's output, and every unit's delta.
"""

from fastnn.lanes import TILE, Vector, clear, fill, fma, kernel
from fastnn.lanes.faces import stack, tail, unstack, untiled
from fastnn.network import Shape
from fastnn.network.layers import (
    Net,
    add_gradient,
    differentiate_output,
    outputs_of,
    weighted_sums,
)
from fastnn.network.passes import cancelled, inputs_of, measure_tile
from fastnn.network.shape import padded
from fastnn.rules.symmetric import add_products, panel_start
from fastnn.rules.trial import Trial


def factor_tiles(shape: Shape) -> int:
    sizes = shape.network.sizes
    return padded(shape.n_patterns) // TILE * shape.n_outputs * (sizes[0] + 2 * sum(sizes[1:]))


@kernel
def _tile_of(net: Net, factors: Vector, first_row: int) -> Vector:
    return tail(factors, first_row // TILE * (net.n_inputs + 2 * net.n_units))


@kernel
def _row_of(net: Net, factors: Vector, row: int) -> Vector:
    """Its factors lie `TILE` apart."""
    return tail(untiled(_tile_of(net, factors, row)), row & (TILE - 1))


@kernel
def _copy_pattern(tiles: Vector, pattern: int, count: int, row: Vector) -> Vector:
    for k in range(count):
        row[TILE * k] = untiled(tiles)[TILE * k + pattern]
    return tail(row, TILE * count)


@kernel
def gather_factors(at: Trial, factors: Vector, errors: Vector) -> None:
    """A Jacobian pass. Rows go by pattern and then by output, which is the filters' order."""
    tiles, net = at.tiles, at.tiles.net
    for tile in range(at.train.n_tiles):
        measure_tile(tiles, at.w, at.train, tile)
        first = tile * TILE * net.n_outputs
        for output in range(net.n_outputs):
            unstack(errors, first + output, net.n_outputs, outputs_of(net, tiles.delta)[output])
        for output in range(net.n_outputs):
            differentiate_output(net, at.w, tiles.z, tiles.delta, output)
            for pattern in range(TILE):
                row = _row_of(net, factors, first + pattern * net.n_outputs + output)
                row = _copy_pattern(inputs_of(net, at.train, tile), pattern, net.n_inputs, row)
                row = _copy_pattern(tiles.z, pattern, net.n_units, row)
                _copy_pattern(tiles.delta, pattern, net.n_units, row)


@kernel
def form_gram(at: Trial, factors: Vector, rows: int, matrix: Vector) -> None:
    net = at.tiles.net
    zero = fill(factors, 0.0)
    for first in range(0, rows, TILE):
        if cancelled(at.tiles):
            return
        for j in range(min(first + TILE, rows)):
            ours, theirs = untiled(_tile_of(net, factors, first)), _row_of(net, factors, j)
            total = zero
            for layer in range(net.n_layers):
                below, units = net.sizes[layer], net.sizes[layer + 1]
                inputs = add_products(zero + 1.0, ours, TILE, 1, theirs, TILE, below)
                ours, theirs = tail(ours, TILE * below), tail(theirs, TILE * below)
                deltas = tail(ours, TILE * net.n_units), tail(theirs, TILE * net.n_units)
                overlap = add_products(zero, deltas[0], TILE, 1, deltas[1], TILE, units)
                total = fma(inputs, overlap, total)
            unstack(matrix, panel_start(first) + TILE * j, 1, total)


@kernel
def combine_rows(at: Trial, factors: Vector, rows: int, amounts: Vector, out: Vector) -> None:
    """`out = J' amounts`, where `amounts` is padded with zeros."""
    net, scaled = at.tiles.net, at.tiles.delta
    clear(out, at.n)
    for first in range(0, rows, TILE):
        x, amount = _tile_of(net, factors, first), stack(amounts, first, 1)
        z = tail(x, net.n_inputs)
        for j in range(net.n_units):
            scaled[j] = amount * z[net.n_units + j]
        add_gradient(net, x, z, scaled, out, 0)


@kernel
def rows_times_weights(at: Trial, factors: Vector, rows: int, out: Vector) -> None:
    """`out = J w`."""
    net, sums = at.tiles.net, at.tiles.delta
    for first in range(0, rows, TILE):
        w, z, total = at.w, _tile_of(net, factors, first), fill(factors, 0.0)
        for layer in range(net.n_layers):
            w = weighted_sums(net, layer, w, z, sums)
            z = tail(z, net.sizes[layer])
            for j in range(net.sizes[layer + 1]):
                total = fma(sums[j], z[net.n_units + j], total)
        unstack(out, first, 1, total)
