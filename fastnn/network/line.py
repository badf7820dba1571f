"""Passes at `w + t * direction`. Along that line the first layer's sums are linear in `t`."""

from typing import Annotated

from fastnn.lanes import TILE, Lanes, Scratch, Size, Vector, fma, kernel
from fastnn.lanes.elementary import clamp
from fastnn.lanes.primitives import Tiles, tail
from fastnn.lanes.structs import FromShape, Static
from fastnn.network.activations import activate, argument_form
from fastnn.network.layers import forward_above, kind_of, weighted_sums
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

LEAST_INPUTS = 4


def kept_tiles(shape: Shape) -> int:
    """Zero where the sums are cheap anyway, or too many to keep."""
    inputs, units = shape.network.sizes[:2]
    tiles = shape.n_tiles * units
    return 2 * tiles if inputs >= LEAST_INPUTS and tiles * TILE <= MOST_SAVED else 0


class Line:
    is_kept: Annotated[Static, FromShape(lambda shape: kept_tiles(shape) > 0)]
    sums: Annotated[Tiles, Scratch, Size(kept_tiles)]
    """For each tile and first-layer unit: its argument at `w`, and its rate along the line."""


@kernel
def draw_line(run: Pass, line: Line, w: Vector, direction: Vector, rows: TiledRows) -> None:
    net, sums = run.net, line.sums
    scale = argument_form(kind_of(net, 0), net.slope)[0]
    for tile in range(rows.n_tiles * line.is_kept):
        x = inputs_of(net, rows, tile)
        for j in range(net.sizes[1]):
            own = j * (net.n_inputs + 1)
            at_w, rate = weighted_sums(tail(w, own), tail(direction, own), x, net.n_inputs, sums)
            sums[0], sums[1] = at_w * scale, rate * scale
            sums = tail(sums, 2)


@kernel
def measure_on_line(run: Pass, line: Line, t: Lanes, w: Vector, rows: TiledRows) -> None:
    """After `draw_line`, on a line that is kept. `w` holds the weights above the first layer."""
    net, sums = run.net, line.sums
    limit = argument_form(kind_of(net, 0), net.slope)[1]
    begin_pass(run)
    for tile in range(rows.n_tiles):
        if cancelled(run):
            return
        for j in range(net.sizes[1]):
            run.z[j] = clamp(fma(t, sums[1], sums[0]), limit)
            sums = tail(sums, 2)
        activate(kind_of(net, 0), run.z, net.sizes[1])
        forward_above(net, w, run.z)
        add_errors(run, run.z, rows, tile)
