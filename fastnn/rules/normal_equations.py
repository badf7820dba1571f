"""`J'J`, from a chunk of the Jacobian at a time.

The chunk holds each weight's column in one piece, output after output.
"""

from typing import Annotated

from fastnn.lanes import TILE, Scratch, Size, Vector, clear, kernel
from fastnn.lanes.primitives import tail
from fastnn.lanes.structs import FromShape, Static
from fastnn.network import Shape
from fastnn.network.layers import differentiate_output, forward, write_rows
from fastnn.network.passes import cancelled, inputs_of
from fastnn.network.saved_outputs import SavedOutputs, outputs_in
from fastnn.network.shape import padded
from fastnn.rules import first_layer
from fastnn.rules.first_layer import FirstLayer, chunk_tiles
from fastnn.rules.symmetric import add_to_panel, clear_triangle, panel_start
from fastnn.rules.trial import Trial


def _column_length(shape: Shape) -> int:
    """Odd, or the columns would compete for the same places in the cache."""
    return 0 if shape.gram else TILE * chunk_tiles(shape) * shape.n_outputs + 1


class Chunk:
    n_tiles: Annotated[Static, FromShape(chunk_tiles)]
    apart: Annotated[Static, FromShape(_column_length)]
    columns: Annotated[Vector, Scratch, Size(lambda s: _column_length(s) * padded(s.n_weights))]
    first_layer: FirstLayer
    kept: SavedOutputs


def cost(shape: Shape) -> float:
    """Multiply-adds of `form_normal_equations`."""
    sizes = shape.network.sizes
    seen = shape.n_weights - (sizes[-2] + 1) * (sizes[-1] - 1)
    return shape.n_rows * seen**2 / 2 - max(first_layer.saving(shape), 0)


@kernel
def _add_chunk(at: Trial, chunk: Chunk, patterns: int, matrix: Vector) -> None:
    """An output unit's weights are zero in the other outputs' rows, which are left out."""
    net, columns, apart = at.tiles.net, chunk.columns, chunk.apart
    fan_in = net.sizes[net.n_layers - 1] + 1
    shared = at.n - fan_in * net.n_outputs
    for first in range(chunk.first_layer.n_weights & -TILE, at.n, TILE):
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
def form_normal_equations(at: Trial, chunk: Chunk, matrix: Vector) -> None:
    """After a pass at `at.w` that filled `chunk.kept`."""
    tiles, net, train, block = at.tiles, at.tiles.net, at.train, chunk.first_layer
    clear_triangle(matrix, at.n)
    clear(block.sums, block.n_sums)
    first = 0
    while first < train.n_tiles and not cancelled(tiles):
        count = min(chunk.n_tiles, train.n_tiles - first)
        patterns = TILE * count
        for held in range(count):
            x, z = inputs_of(net, train, first + held), outputs_in(chunk.kept, first + held)
            if not chunk.kept.step:
                forward(net, at.w, x, z)
            for i in range(net.n_outputs):
                differentiate_output(net, at.w, z, tiles.delta, i)
                for j in range(net.n_units):
                    tiles.delta[j] *= train.live[first + held]
                rows = tail(chunk.columns, i * patterns + TILE * held)
                write_rows(net, x, z, tiles.delta, rows, 1, chunk.apart)
            if block.n_weights:
                first_layer.hold_inputs(net, block, x, held)
        _add_chunk(at, chunk, patterns, matrix)
        if block.n_weights:
            first_layer.add_chunk(at.tiles, block, chunk.columns, chunk.apart, patterns)
        first += chunk.n_tiles
    if block.n_weights:
        first_layer.spread(net, block, matrix)
