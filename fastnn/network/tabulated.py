"""Outputs of networks whose first layer's sums are read from tables, and not multiplied out."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike

from fastnn.array_types import Floats, Integers
from fastnn.lanes import TILE, Scratch, Size, Vector, fill, fma, kernel
from fastnn.lanes.elementary import clamp
from fastnn.lanes.primitives import stack, unstack
from fastnn.lanes.structs import padded
from fastnn.lanes.values import IntArray, RealArray
from fastnn.network.evaluations import Outputs, store_outputs
from fastnn.network.layers import activate_layer, first_layer, forward_above
from fastnn.network.shape import Network, Shape
from fastnn.network.stacks import pass_fields, run_stack


@dataclass(frozen=True)
class _TabulatedShape(Shape):
    n_lines: int = 0


def _line_length(shape: Shape) -> int:
    return padded(shape.network.sizes[1])


class _Tabulated(Outputs):
    lines: Annotated[Vector, Size(lambda shape: shape.n_lines * _line_length(shape))]
    """Each has a number for every unit of the first layer."""
    sums: Annotated[Vector, Size(lambda shape: TILE * _line_length(shape)), Scratch]
    n_tables: int
    line_numbers: IntArray
    """For each row and table. `fractions` say how far the row lies toward the next line."""
    fractions: RealArray


@kernel
def _add_up_lines(run: _Tabulated, row: int, length: int, place: int) -> None:
    for j in range(0, length, TILE):
        low = high = fill(stack(run.lines, 0, 1), 0.0)
        for k in range(row * run.n_tables, (row + 1) * run.n_tables):
            at, fraction = run.line_numbers[k] * length + j, run.fractions[k]
            low = fma(stack(run.lines, at, 1), 1.0 - fraction, low)
            high = fma(stack(run.lines, at + length, 1), fraction, high)
        unstack(run.sums, place * length + j, 1, low + high)


@kernel
def _tabulated_outputs(run: _Tabulated) -> None:
    net, z, first = run.tiles.net, run.tiles.z, first_layer(run.tiles.net)
    length = (first.n_units + TILE - 1) & -TILE
    scale, limit = net.argument_form(first.activation, net.slope)
    for tile in range(run.rows.n_tiles):
        for place in range(TILE):
            _add_up_lines(run, min(tile * TILE + place, run.rows.count - 1), length, place)
        for j in range(first.n_units):
            z[j] = clamp(stack(run.sums, j, length) * scale, limit)
        activate_layer(net, first, z)
        forward_above(net, run.w, run.rows.x, z)
        store_outputs(run, tile)


def forward(
    network: Network, w: Floats, lines: Floats, line_numbers: Integers, fractions: Floats
) -> Floats:
    """With axes (network, row, output), for networks without shortcuts.

    `lines` has the axes (network, line, unit), and the last two arguments (row, table). A unit's
    sum is the total, over the tables, of the numbers between two neighbouring lines.
    """
    (count, n_lines, n_units), (n_rows, n_tables) = lines.shape, fractions.shape
    assert not network.shortcuts and 0 <= line_numbers.min() <= line_numbers.max() < n_lines - 1
    shape = _TabulatedShape(network, n_rows, n_lines=n_lines)
    shared = pass_fields(shape) | {
        "rows.count": n_rows,
        "rows.n_tiles": shape.n_tiles,
        "n_tables": n_tables,
        "line_numbers": np.ascontiguousarray(line_numbers, np.int64),
        "fractions": np.ascontiguousarray(fractions, np.float64),
    }
    whole_tiles = np.pad(lines, [(0, 0), (0, 0), (0, -n_units % TILE)]).reshape(count, -1)
    inputs: dict[str, ArrayLike] = {"w": w, "tiles.net.slope": 1.0, "lines": whole_tiles}
    (found,) = run_stack(_tabulated_outputs, _Tabulated, shape, shared, inputs, ["result"])
    return found.reshape(count, -1, shape.n_outputs)[:, :n_rows]
