"""The wide tiles of a solo kernel's passes, and their gradient.

Forward and backward run with the patterns across the lanes. A gradient's sum must take them in
order, so there a unit's weights lie across the lanes, and each layer's inputs are turned to match.
"""

from typing import Annotated, NamedTuple

from fastnn.lanes import TILE, Lanes, Scratch, Size, Vector, clear, copy, kernel
from fastnn.lanes.octets import OCTET, in_octets
from fastnn.lanes.primitives import stack, tail, unstack, untiled
from fastnn.lanes.solo import (
    ACROSS,
    WIDE_TILE,
    Crosswise,
    across,
    across_panel,
    add_products_across,
    in_rows,
    in_wide_tiles,
    transpose,
    whole_rows,
)
from fastnn.lanes.structs import FromShape, SoloOnly, Static
from fastnn.network.layers import Net, layer_of, shortcuts_of, units_below, units_of, weights_of
from fastnn.network.shape import Layer, Shape

PARTS = WIDE_TILE // TILE
"""The tiles of the usual size in a wide one."""
MOST_HELD = 8
"""The wide tiles that a member of a team works out before it waits for its turn to add them."""


def _held_length(shape: Shape) -> int:
    layers = shape.network.layers
    crosswise = sum(layer.per_unit + 2 * ACROSS for layer in layers)
    return 1 + layers[0].n_inputs + shape.n_values + shape.n_units + shape.n_outputs + crosswise


def _n_sums(shape: Shape) -> int:
    return sum(
        whole_rows(layer.n_units) * whole_rows(layer.per_unit) for layer in shape.network.layers
    )


class WideTiles:
    held: Annotated[
        Vector, Size(lambda s: MOST_HELD * WIDE_TILE * _held_length(s)), Scratch, SoloOnly
    ]
    held_length: Annotated[Static, FromShape(_held_length)]
    sums: Annotated[Vector, Size(_n_sums), Scratch, SoloOnly]
    """The gradient, with each layer's units and their weights padded to multiples of `ACROSS`."""
    n_sums: Annotated[Static, FromShape(_n_sums)]


class Held(NamedTuple):
    """What a pass knows of one wide tile, in the order of its memory."""

    live: Vector
    y: Vector
    x: Vector
    z: Vector
    delta: Vector
    crosswise: Vector
    """For each layer and pattern: what each of a unit's weights multiplies."""


@kernel
def held_in(tiles: WideTiles, net: Net, place: int) -> Held:
    live = tail(in_wide_tiles(tiles.held), place * tiles.held_length)
    x = tail(live, 1 + net.n_outputs)
    z = tail(x, net.n_inputs)
    delta = tail(z, net.n_units + net.saved_apart)
    return Held(live, tail(live, 1), x, z, delta, untiled(tail(delta, net.n_units)))


@kernel
def widen(tiles: Vector, first: int, count: int, length: int, out: Vector) -> None:
    """Join `count` runs of `length` tiles, from run `first` on."""
    source, target = across_panel(tail(tiles, first * length)), across_panel(out)
    for part in range(0, count & -TILE, TILE):
        for k in range(length):
            four = stack(source, TILE * (part * length + k), TILE * length)
            unstack(target, WIDE_TILE * k + TILE * part, TILE, four)
    for part in range(count & -TILE, count):
        for k in range(length):
            target[WIDE_TILE * k + TILE * part] = source[TILE * (part * length + k)]


@kernel
def narrow(wide: Vector, part: int, start: int, stop: int, out: Vector) -> None:
    """Copy one part of these wide tiles into the same places among tiles of the usual size."""
    for k in range(start, stop):
        across_panel(out)[TILE * k] = across_panel(wide)[WIDE_TILE * k + TILE * part]


@kernel
def _pitch(net: Net, layer: Layer) -> int:
    """Shortcuts begin at an odd place, so turning them writes further."""
    return whole_rows(layer.per_unit) + (ACROSS if shortcuts_of(net, layer) else 0)


@kernel
def lay_inputs_crosswise(net: Net, held: Held) -> None:
    out, inputs = held.crosswise, tail(held.x, -1)
    for depth in range(net.n_layers):
        layer = layer_of(net, depth)
        pitch, length = _pitch(net, layer), 1 + layer.n_inputs
        # The tile before the layer's inputs stands in for the bias's.
        before, inputs[0] = inputs[0], 1.0
        transpose(untiled(inputs), WIDE_TILE, length, WIDE_TILE, out, pitch)
        inputs[0] = before
        transpose(
            untiled(held.x),
            WIDE_TILE,
            shortcuts_of(net, layer),
            WIDE_TILE,
            tail(out, length),
            pitch,
        )
        out, inputs = tail(out, WIDE_TILE * pitch), tail(inputs, layer.n_inputs)


@kernel
def _add_block(
    sums: Vector, apart: int, delta: Vector, inputs: Crosswise, patterns: int, is_tall: bool
) -> None:
    out, second = across(sums), TILE * apart if is_tall else ACROSS
    tiles = stack(out, 0, apart), stack(out, second, apart)
    rows = untiled(delta), WIDE_TILE, 1
    one, other = add_products_across(tiles, rows, inputs, patterns, 1.0, is_tall)
    unstack(out, 0, apart, one)
    unstack(out, second, apart, other)


@kernel
def add_gradient(net: Net, held: Held, parts: int, sums: Vector) -> None:
    """Add the derivatives of the first `parts` tiles' worth of patterns."""
    inputs, patterns = held.crosswise, TILE * parts
    for depth in range(net.n_layers):
        layer = layer_of(net, depth)
        delta, pitch, apart = (
            units_of(layer, held.delta),
            _pitch(net, layer),
            whole_rows(layer.per_unit),
        )
        paired = apart & -(2 * ACROSS)
        for k in range(0, paired, 2 * ACROSS):
            for j in range(0, layer.n_units, TILE):
                block, columns = tail(sums, j * apart + k), (tail(inputs, k), pitch)
                _add_block(block, apart, tail(delta, j), columns, patterns, False)
        for j in range(0, layer.n_units if paired < apart else 0, 2 * TILE):
            block, columns = tail(sums, j * apart + paired), (tail(inputs, paired), pitch)
            _add_block(block, apart, tail(delta, j), columns, patterns, True)
        inputs, sums = (
            tail(inputs, WIDE_TILE * pitch),
            tail(sums, whole_rows(layer.n_units) * apart),
        )


@kernel
def clear_gradient(tiles: WideTiles) -> None:
    clear(in_rows(tiles.sums), tiles.n_sums // ACROSS)


@kernel
def copy_gradient(net: Net, tiles: WideTiles, out: Vector) -> None:
    sums = tiles.sums
    for depth in range(net.n_layers):
        layer = layer_of(net, depth)
        apart = whole_rows(layer.per_unit)
        for j in range(layer.n_units):
            copy(tail(sums, j * apart), weights_of(layer, out, j), layer.per_unit)
        sums = tail(sums, whole_rows(layer.n_units) * apart)


@kernel
def _scale(x: Vector, factor: Lanes, out: Vector, count: int) -> None:
    whole = count // OCTET
    for k in range(whole):
        in_octets(out)[k] = factor * in_octets(x)[k]
    for k in range(whole * OCTET, count):
        out[k] = factor * x[k]


@kernel
def write_row(net: Net, x: Vector, z: Vector, delta: Vector, out: Vector) -> None:
    """`layers.write_rows` for one pattern, with a unit's weights across the lanes."""
    for depth in range(net.n_layers):
        layer = layer_of(net, depth)
        inputs = units_below(layer, z) if depth else x
        for j in range(layer.n_units):
            own, d = weights_of(layer, out, j), units_of(layer, delta)[j]
            own[0] = d
            _scale(inputs, d, tail(own, 1), layer.n_inputs)
            _scale(x, d, tail(own, 1 + layer.n_inputs), shortcuts_of(net, layer))
