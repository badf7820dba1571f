"""The first layer's block of `J'J`, which is most of it, in a fraction of the products.

The entry for weights (j, k) and (j', k') sums over the patterns `(d_j . d_j') * x_k * x_k'`,
where `d_j` holds unit j's delta for each output. Both factors are symmetric, so each pair of units
meets each pair of inputs once, however many outputs there are.
"""

from collections.abc import Callable
from typing import Annotated

from fastnn.lanes import TILE, Scratch, Size, Vector, fill, fma, kernel
from fastnn.lanes.primitives import stack, tail, unstack
from fastnn.lanes.solo import ACROSS
from fastnn.lanes.structs import FromShape, SoloOnly, Static, padded
from fastnn.lanes.team import Portion, is_in
from fastnn.matrices.crosswise import crosswise_length, lay_crosswise
from fastnn.matrices.symmetric import add_to_panel, entry
from fastnn.network import Shape
from fastnn.network.layers import Net, layer_of
from fastnn.network.passes import Pass, cancelled

# Tiles of the Jacobian's rows that are worked out before they are added to `J'J`.
CHUNK_TILES = 16


def chunk_tiles(shape: Shape) -> int:
    """Tiles of patterns in a chunk."""
    return max(CHUNK_TILES // shape.n_outputs, 1)


def _pairs(shape: Shape) -> tuple[int, int]:
    """The numbers of pairs of units and of inputs, the smaller first, padded for `add_to_panel`."""
    layer = shape.network.layers[0]
    few, many = sorted(count * (count + 1) // 2 for count in (layer.per_unit, layer.n_units))
    return few + few % 2, padded(many)


def saving(shape: Shape) -> float:
    """The multiply-adds that this method saves.

    Making a pair's product takes as long as three of them, and placing an entry as twelve.
    """
    (layer, *above), (few, many) = shape.network.layers, _pairs(shape)
    entries = layer.n_weights**2 / 2
    making = 3 * (layer.n_units**2 * shape.n_outputs + layer.per_unit**2) / 2
    saved = shape.n_rows * entries - shape.n_patterns * (few * many + making) - 12 * entries
    return saved if above else 0


def _if_it_pays(amount: Callable[[Shape], int]) -> Callable[[Shape], int]:
    return lambda shape: amount(shape) if saving(shape) > 0 else 0


_length = _if_it_pays(lambda shape: TILE * chunk_tiles(shape) + 1)
_crosswise_length = _if_it_pays(lambda shape: crosswise_length(_pairs(shape)[0], _length(shape)))
_n_sums = _if_it_pays(lambda shape: _pairs(shape)[0] * _pairs(shape)[1])
_n_weights = _if_it_pays(lambda shape: shape.network.layers[0].n_weights)


class FirstLayer:
    n_weights: Annotated[Static, FromShape(_n_weights)]
    """Zero where this method does not pay."""
    length: Annotated[Static, FromShape(_length)]
    """Of a row of `inputs` or `products`, which has a number for each pattern of the chunk."""
    inputs: Annotated[Vector, Scratch, Size(lambda s: s.network.layers[0].per_unit * _length(s))]
    n_held: Annotated[Static, FromShape(lambda shape: _pairs(shape)[0])]
    """The pairs of whichever kind has fewer, units or inputs."""
    products: Annotated[Vector, Scratch, Size(lambda s: (_pairs(s)[0] + ACROSS) * _length(s))]
    """A row for each of those pairs, then a strip of `TILE` rows for pairs of the other kind."""
    crosswise: Annotated[Vector, Scratch, SoloOnly, Size(_crosswise_length)]
    n_sums: Annotated[Static, FromShape(_n_sums)]
    sums: Annotated[Vector, Scratch, Size(_n_sums)]
    """For each strip, a panel: its pairs times the `n_held` others, summed over the patterns."""


@kernel
def hold_inputs(net: Net, block: FirstLayer, x: Vector, tile: int) -> None:
    unstack(block.inputs, TILE * tile, 1, fill(x, 1.0))
    for k in range(net.n_inputs):
        unstack(block.inputs, (k + 1) * block.length + TILE * tile, 1, x[k])


@kernel
def _multiply_rows(
    side: tuple[Vector, int, int, int], a: int, b: int, patterns: int, out: Vector
) -> None:
    """For each pattern, the product of the pair (a, b) of units or of inputs.

    A side is their rows, their number, the distance between rows, and the terms of a product.
    """
    rows, _, apart, terms = side
    ours, theirs = tail(rows, a * apart), tail(rows, b * apart)
    for p in range(0, patterns, TILE):
        total = stack(ours, p, 1) * stack(theirs, p, 1)
        for term in range(1, terms):
            place = term * patterns + p
            total = fma(stack(ours, place, 1), stack(theirs, place, 1), total)
        unstack(out, p, 1, total)


@kernel
def add_chunk(
    run: Pass,
    block: FirstLayer,
    jacobian: tuple[Vector, int],
    patterns: int,
    sums: Vector,
    portion: Portion,
) -> None:
    """Add a chunk's patterns to a portion of the panels of `sums`.

    `jacobian` is its columns and how far apart they begin. That of a bias holds the unit's deltas.
    """
    columns, apart = jacobian
    layer, length, n_held = layer_of(run.net, 0), block.length, block.n_held
    units = columns, layer.n_units, layer.per_unit * apart, run.net.n_outputs
    inputs = block.inputs, layer.per_unit, length, 1
    few, many = (units, inputs) if units[1] < inputs[1] else (inputs, units)
    out = block.products
    for a in range(few[1]):
        for b in range(a + 1):
            _multiply_rows(few, a, b, patterns, out)
            out = tail(out, length)
    held = lay_crosswise(block.products, n_held, length, patterns, block.crosswise)
    strip, made = 0, 0
    for a in range(many[1]):
        if cancelled(run):
            return
        for b in range(a + 1):
            if is_in(portion, strip):
                _multiply_rows(many, a, b, patterns, tail(block.products, (n_held + made) * length))
            made += 1
            if made == TILE or b == many[1] - 1:
                if is_in(portion, strip):
                    panel = tail(sums, strip * TILE * n_held)
                    add_to_panel(
                        panel, 1.0, block.products, n_held, 0, n_held, length, 1, patterns, held
                    )
                strip, made = strip + 1, 0


@kernel
def _place(i: int, j: int) -> int:
    return entry(max(i, j), min(i, j))


@kernel
def spread(net: Net, block: FirstLayer, matrix: Vector) -> None:
    """Store each sum in `matrix`, both at (j, k), (j', k') and at (j, k'), (j', k)."""
    layer = layer_of(net, 0)
    units, inputs = (layer.n_units, layer.per_unit), (layer.per_unit, 1)
    (few, step), (many, stride) = (units, inputs) if units[0] < inputs[0] else (inputs, units)
    pair = 0
    for a in range(many):
        for b in range(a + 1):
            source = (pair & -TILE) * block.n_held + (pair & (TILE - 1))
            for c in range(few):
                for d in range(c + 1):
                    total = block.sums[source]
                    matrix[_place(a * stride + c * step, b * stride + d * step)] = total
                    matrix[_place(a * stride + d * step, b * stride + c * step)] = total
                    source += TILE
            pair += 1
