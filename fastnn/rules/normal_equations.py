"""`J'J` and `J'e`, from a chunk of the Jacobian at a time.

The chunk holds each weight's column in one piece, output after output.
"""

from fastnn.lanes import TILE, Vector, clear, kernel
from fastnn.lanes.faces import stack, tail, unstack
from fastnn.network import Shape
from fastnn.network.layers import differentiate_output, outputs_of, write_rows
from fastnn.network.passes import cancelled, inputs_of, measure_tile
from fastnn.rules.symmetric import add_products, add_to_panel, clear_triangle, panel_start
from fastnn.rules.trial import Trial

CHUNK_TILES = 16


def column_length(shape: Shape) -> int:
    return TILE * max(CHUNK_TILES // shape.n_outputs, 1) * shape.n_outputs + 1


@kernel
def _add_chunk(at: Trial, columns: Vector, apart: int, patterns: int, matrix: Vector) -> None:
    """An output unit's weights are zero in the other outputs' rows, which are left out."""
    net = at.tiles.net
    fan_in = net.sizes[net.n_layers - 1] + 1
    shared = at.n - fan_in * net.n_outputs
    for first in range(0, at.n, TILE):
        if cancelled(at.tiles):
            return
        output = (first - shared) // fan_in
        own = shared + output * fan_in
        rows, count, gap, resume = columns, patterns * net.n_outputs, first, first
        if output >= 0 and min(first + TILE, at.n) <= own + fan_in:
            rows, count, resume = tail(columns, output * patterns), patterns, own & -2
            gap = min(shared, resume)
        panel = tail(matrix, panel_start(first))
        add_to_panel(panel, 1.0, rows, first, 0, gap, apart, 1, count)
        add_to_panel(panel, 1.0, rows, first, resume, first + TILE, apart, 1, count)


@kernel
def form_normal_equations(at: Trial, columns: Vector, errors: Vector, matrix: Vector) -> None:
    """A Jacobian pass that fills `matrix` and `at.downhill`."""
    tiles, net, train = at.tiles, at.tiles.net, at.train
    chunk = max(CHUNK_TILES // net.n_outputs, 1)
    apart = TILE * chunk * net.n_outputs + 1  # odd, or columns would compete for the same cache
    clear_triangle(matrix, at.n)
    clear(at.downhill, at.n)
    first = 0
    while first < train.n_tiles and not cancelled(tiles):
        count = min(chunk, train.n_tiles - first)
        patterns = TILE * count
        for held in range(count):
            tile = first + held
            measure_tile(tiles, at.w, train, tile)
            for i in range(net.n_outputs):
                unstack(errors, i * patterns + TILE * held, 1, outputs_of(net, tiles.delta)[i])
            for i in range(net.n_outputs):
                differentiate_output(net, at.w, tiles.z, tiles.delta, i)
                for j in range(net.n_units):
                    tiles.delta[j] *= train.live[tile]
                x, rows = inputs_of(net, train, tile), tail(columns, i * patterns + TILE * held)
                write_rows(net, x, tiles.z, tiles.delta, rows, 1, apart)
        _add_chunk(at, columns, apart, patterns, matrix)
        for k in range(0, at.n, TILE):
            total, rows = stack(at.downhill, k, 1), tail(columns, k * apart)
            total = add_products(total, rows, 1, apart, errors, 1, patterns * net.n_outputs)
            unstack(at.downhill, k, 1, total)
        first += chunk
