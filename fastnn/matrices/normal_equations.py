"""`J'J`, from a chunk of the Jacobian at a time.

The chunk holds each weight's column in one piece, output after output.
"""

from typing import Annotated, Any

from fastnn.lanes import TILE, Lanes, Scratch, Size, Vector, clear, kernel, sqrt
from fastnn.lanes.primitives import tail
from fastnn.lanes.solo import for_layout, whole_rows
from fastnn.lanes.structs import FromShape, SoloOnly, Static, padded
from fastnn.lanes.team import Portion, in_frame, is_in, share, team_size
from fastnn.matrices import first_layer
from fastnn.matrices.crosswise import crosswise_length, lay_crosswise
from fastnn.matrices.first_layer import FirstLayer, chunk_tiles
from fastnn.matrices.symmetric import (
    add_to_panel,
    clear_triangle,
    panel_start,
    whole_tiles,
)
from fastnn.network import Shape
from fastnn.network.answers import answer_of
from fastnn.network.layers import Net, differentiate_output, forward, top_layer, write_rows
from fastnn.network.passes import Pass, TiledRows, cancelled, inputs_of
from fastnn.network.saved_outputs import SavedOutputs, outputs_in
from fastnn.network.wide_passes import own_pass


def _column_length(shape: Shape) -> int:
    """It is made odd, so that the columns do not compete for the same places in the cache."""
    return TILE * chunk_tiles(shape) * shape.n_outputs + 1


def _crosswise_length(shape: Shape) -> int:
    return crosswise_length(padded(shape.n_weights), _column_length(shape))


class Chunk:
    n_tiles: Annotated[Static, FromShape(chunk_tiles)]
    apart: Annotated[Static, FromShape(_column_length)]
    columns: Annotated[Vector, Scratch, Size(lambda s: _column_length(s) * whole_rows(s.n_weights))]
    crosswise: Annotated[Vector, Scratch, SoloOnly, Size(_crosswise_length)]
    first_layer: FirstLayer
    saved: SavedOutputs


def cost(shape: Shape) -> float:
    """Multiply-adds of `form_normal_equations`."""
    top = shape.network.layers[-1]
    seen = (
        shape.n_weights if shape.network.activations[-1].couple else top.first_weight + top.per_unit
    )
    return shape.n_rows * seen**2 / 2 - max(first_layer.saving(shape), 0)


@kernel
def _add_chunk(run: Pass, chunk: Chunk, patterns: int, matrix: Vector, portion: Portion) -> None:
    """Add to every panel that `first_layer` does not fill.

    Unless the outputs affect each other, an output unit's weights reach only its own rows of the
    Jacobian. So a panel that lies within one such unit sums over those rows alone, and skips the
    other output units' columns, which run from `gap` to `resume`.
    """
    net, columns, apart = run.net, chunk.columns, chunk.apart
    fan_in, shared = top_layer(net).per_unit, top_layer(net).first_weight
    n_columns, n_rows = whole_tiles(net.n_weights), patterns * net.n_outputs
    crosswise, pitch = lay_crosswise(columns, n_columns, apart, n_rows, chunk.crosswise)
    for first in range(chunk.first_layer.n_weights & -TILE, net.n_weights, TILE):
        if cancelled(run):
            return
        if not is_in(portion, first // TILE):
            continue
        output = (first - shared) // fan_in
        own = shared + output * fan_in
        skipped, count, gap, resume = 0, n_rows, first, first
        if output >= 0 and not net.couples and min(first + TILE, net.n_weights) <= own + fan_in:
            skipped, count, resume = output * patterns, patterns, own & -2
            gap = min(shared, resume)
        panel = tail(matrix, panel_start(first))
        rows, sideways = tail(columns, skipped), (tail(crosswise, skipped * pitch), pitch)
        add_to_panel(panel, 1.0, rows, first, 0, gap, apart, 1, count, sideways)
        add_to_panel(panel, 1.0, rows, first, resume, first + TILE, apart, 1, count, sideways)


@kernel
def _root_weight(net: Net, z: Vector, train: TiledRows, tile: int, output: int) -> Lanes:
    """What an output's rows of `J` are scaled by, so that `J'J` stands for the loss's curvature."""
    if net.loss_is_sse:
        return train.live[tile]
    answer = answer_of(net, z, tail(train.y, tile * net.n_outputs), output)
    return sqrt(train.live[tile] * net.reweighting(net.loss, answer))


@kernel
def _add_chunks(context: Any, run: Pass, own: Chunk, portion: Portion) -> None:
    """Add a portion of the panels. `run` and `own` are scratch, and may be a helper's."""
    _, w, train, chunk, matrix = context
    net, block, first = run.net, own.first_layer, 0
    while first < train.n_tiles and not cancelled(run):
        count = min(chunk.n_tiles, train.n_tiles - first)
        patterns = TILE * count
        for held in range(count):
            x = inputs_of(net, train, first + held)
            z = outputs_in((chunk if chunk.saved.step else own).saved, first + held)
            if not chunk.saved.step:
                forward(net, w, x, z)
            for i in range(net.n_outputs):
                differentiate_output(net, w, z, run.delta, i)
                root = _root_weight(net, z, train, first + held, i)
                for j in range(net.n_units):
                    run.delta[j] *= root
                rows = tail(own.columns, i * patterns + TILE * held)
                write_rows(net, x, z, run.delta, rows, 1, chunk.apart)
            if block.n_weights:
                first_layer.hold_inputs(net, block, x, held)
        _add_chunk(run, own, patterns, matrix, portion)
        if block.n_weights:
            columns = own.columns, chunk.apart
            first_layer.add_chunk(run, block, columns, patterns, chunk.first_layer.sums, portion)
        first += chunk.n_tiles


@kernel
def _add_all(run: Pass, context: Any) -> None:
    _add_chunks(context, run, context[3], (0, 1))


@kernel
def _add_portion(context: Any, task: int, frame: int) -> None:
    """Each member works out the whole Jacobian, which is quicker than handing it round."""
    run, chunk = context[0], context[3]
    _add_chunks(context, own_pass(run, frame), in_frame(chunk, frame), (task, team_size(run.team)))


@kernel
def _share_out(run: Pass, context: Any) -> None:
    share(run, run.team, team_size(run.team), _add_portion, context)


@kernel
def form_normal_equations(
    run: Pass, w: Vector, train: TiledRows, chunk: Chunk, matrix: Vector
) -> None:
    """After a pass at `w` that saved its outputs in `chunk.saved`."""
    net, block = run.net, chunk.first_layer
    clear_triangle(matrix, net.n_weights)
    clear(block.sums, block.n_sums)
    for_layout(matrix, _add_all, _share_out)(run, (run, w, train, chunk, matrix))
    if block.n_weights:
        first_layer.spread(net, block, matrix)
