"""Passes at `w + t * direction`. Along that line the first layer's sums are linear in `t`."""

from typing import Annotated, Any

import numpy as np

from fastnn.array_types import Integers
from fastnn.lanes import TILE, EpochScratch, Lanes, Size, Vector, fma, kernel
from fastnn.lanes.elementary import clamp
from fastnn.lanes.primitives import tail
from fastnn.lanes.solo import for_layout, in_wide_tiles
from fastnn.lanes.structs import FromShape, SoloOrder, Static
from fastnn.lanes.team import in_frame
from fastnn.lanes.values import Tiles
from fastnn.network import wide
from fastnn.network.layers import (
    Net,
    activate_layer,
    first_layer,
    forward_above,
    shortcuts_of,
    top_layer,
    weighted_sums,
    weights_of,
)
from fastnn.network.passes import (
    Pass,
    TiledRows,
    add_errors,
    begin_pass,
    cancelled,
    inputs_of,
)
from fastnn.network.saved_outputs import MOST_SAVED
from fastnn.network.shape import Shape
from fastnn.network.wide import PARTS, Held
from fastnn.network.wide_passes import do_task, share_tiles, tiles_of

LEAST_INPUTS = 4


def tiles_to_save(n_inputs: int, n_units: int, n_tiles: int) -> int:
    """Zero where the first layer's sums are cheap anyway, or too many to save."""
    tiles = n_tiles * n_units
    return 2 * tiles if n_inputs >= LEAST_INPUTS and tiles * TILE <= MOST_SAVED else 0


def saved_tiles(shape: Shape) -> int:
    first = shape.network.layers[0]
    return tiles_to_save(first.n_inputs, first.n_units, shape.n_tiles)


def _room(shape: Shape) -> int:
    """A solo kernel saves whole wide tiles."""
    return saved_tiles(shape) // shape.n_tiles * (shape.n_tiles + -shape.n_tiles % PARTS)


def _in_wide_tiles(shape: Shape) -> Integers:
    places = np.arange(TILE * _room(shape))
    return places.reshape(-1, PARTS, 2 * shape.network.sizes[1], TILE).swapaxes(1, 2).ravel()


class Line:
    is_saved: Annotated[Static, FromShape(lambda shape: saved_tiles(shape) > 0)]
    sums: Annotated[Tiles, EpochScratch, Size(_room), SoloOrder(_in_wide_tiles)]
    """For each tile and first-layer unit: its argument at `w`, and its rate along the line."""


@kernel
def _draw_tile(net: Net, w: Vector, direction: Vector, x: Vector, sums: Vector, tile: int) -> None:
    first = first_layer(net)
    scale = net.argument_form(first.activation, net.slope)[0]
    sums = tail(sums, 2 * tile * first.n_units)
    for j in range(first.n_units):
        own, along = weights_of(first, w, j), weights_of(first, direction, j)
        at_w, rate = weighted_sums(own, along, x, net.n_inputs, sums)
        sums[2 * j], sums[2 * j + 1] = at_w * scale, rate * scale


@kernel
def _draw(run: Pass, line: Line, w: Vector, direction: Vector, rows: TiledRows) -> None:
    for tile in range(rows.n_tiles):
        _draw_tile(run.net, w, direction, inputs_of(run.net, rows, tile), line.sums, tile)


@kernel
def _draw_task(context: Any, task: int, frame: int) -> None:
    run, rows, line, w, direction = context
    x, (start, end) = (
        wide.held_in(in_frame(run, frame).wide, run.net, 0).x,
        tiles_of(run, rows, task),
    )
    for first in range(start, end, PARTS):
        wide.widen(rows.x, first, min(PARTS, end - first), run.net.n_inputs, x)
        _draw_tile(run.net, w, direction, x, in_wide_tiles(line.sums), first // PARTS)


@kernel
def _draw_wide(run: Pass, line: Line, w: Vector, direction: Vector, rows: TiledRows) -> None:
    share_tiles(run, rows, _draw_task, (run, rows, line, w, direction))


@kernel
def draw_line(run: Pass, line: Line, w: Vector, direction: Vector, rows: TiledRows) -> None:
    if line.is_saved:
        for_layout(run.z, _draw, _draw_wide)(run, line, w, direction, rows)


@kernel
def _forward_on_line(
    net: Net, sums: Vector, tile: int, t: Lanes, w: Vector, x: Vector, z: Vector
) -> None:
    first = first_layer(net)
    limit = net.argument_form(first.activation, net.slope)[1]
    sums = tail(sums, 2 * tile * first.n_units)
    for j in range(first.n_units):
        z[j] = clamp(fma(t, sums[2 * j + 1], sums[2 * j]), limit)
    activate_layer(net, first, z)
    forward_above(net, w, x, z)


@kernel
def _measure(run: Pass, line: Line, t: Lanes, w: Vector, rows: TiledRows) -> None:
    for tile in range(rows.n_tiles):
        if cancelled(run):
            return
        _forward_on_line(run.net, line.sums, tile, t, w, inputs_of(run.net, rows, tile), run.z)
        add_errors(run, run.z, rows, tile)


@kernel
def _forward_wide(context: Any, net: Net, held: Held, first: int, parts: int) -> None:
    _, rows, line, t, w = context
    wide.widen(rows.x, first, parts, shortcuts_of(net, top_layer(net)), held.x)
    _forward_on_line(net, in_wide_tiles(line.sums), first // PARTS, t, w, held.x, held.z)


@kernel
def _measure_task(context: Any, task: int, frame: int) -> None:
    do_task(_forward_wide, context, task, frame, False)


@kernel
def _measure_wide(run: Pass, line: Line, t: Lanes, w: Vector, rows: TiledRows) -> None:
    share_tiles(run, rows, _measure_task, (run, rows, line, t, w))


@kernel
def measure_on_line(run: Pass, line: Line, t: Lanes, w: Vector, rows: TiledRows) -> None:
    """After `draw_line`, on a line that is saved. `w` holds the weights above the first layer."""
    begin_pass(run)
    for_layout(run.z, _measure, _measure_wide)(run, line, t, w, rows)
