"""The Hessian times a direction, exactly, by Pearlmutter's method.

A *rate* is a value's derivative as the weights move along the direction. Rates run forward and
backward through the layers just as the values do.
"""

from typing import Annotated

from fastnn.lanes import Lanes, Scratch, Vector, clear, fill, fma, fold, kernel
from fastnn.lanes.values import Tiles
from fastnn.network.activations import bend, times_derivative
from fastnn.network.layers import (
    PER_UNIT,
    Net,
    add_gradient,
    backpropagate,
    couple_outputs,
    layer_of,
    outputs_of,
    top_layer,
    units_below,
    units_of,
    weighted_sums,
    weights_of,
)
from fastnn.network.passes import Pass, TiledRows, inputs_of, measure_tile
from fastnn.network.shape import Layer


class Rates:
    sums: Annotated[Tiles, PER_UNIT, Scratch]
    z: Annotated[Tiles, PER_UNIT, Scratch]
    delta: Annotated[Tiles, PER_UNIT, Scratch]


@kernel
def _forward(net: Net, w: Vector, direction: Vector, x: Vector, z: Vector, rates: Rates) -> None:
    for depth in range(net.n_layers):
        layer = layer_of(net, depth)
        for j in range(layer.n_units):
            unit, along = layer.first_unit + j, weights_of(layer, direction, j)
            if depth:
                rate = weighted_sums(along, along, units_below(layer, z), layer.n_inputs, z)[0]
                for k in range(layer.n_inputs):
                    rate = fma(weights_of(layer, w, j)[k + 1], units_below(layer, rates.z)[k], rate)
            else:
                rate = weighted_sums(along, along, x, layer.n_inputs, z)[0]
            rates.sums[unit] = rate
            rates.z[unit] = times_derivative(layer.activation, net.slope, z[unit], rate)
    couple_outputs(net, z, rates.z)


@kernel
def _set_delta_rate(run: Pass, rates: Rates, layer: Layer, j: int, pull_rate: Lanes) -> None:
    """A delta is a pull from above times `g'`, and both of them move."""
    slope, unit = run.net.slope, layer.first_unit + j
    turning = run.delta[unit] * bend(layer.activation, slope, run.z[unit]) * rates.sums[unit]
    rates.delta[unit] = times_derivative(layer.activation, slope, run.z[unit], pull_rate) + turning


@kernel
def _backward(
    run: Pass, w: Vector, direction: Vector, live: Lanes, rates: Rates, out: Vector
) -> None:
    """Fill the deltas' rates, and add to `out` what comes from the rates of each layer's inputs."""
    net = run.net
    for j in range(net.n_outputs):
        _set_delta_rate(run, rates, top_layer(net), j, -outputs_of(net, rates.z)[j] * live)
    for depth in range(net.n_layers - 1, 0, -1):
        layer = layer_of(net, depth)
        for k in range(layer.n_inputs):
            pull_rate = fill(live, 0.0)
            for j in range(layer.n_units):
                delta, delta_rate = units_of(layer, run.delta)[j], units_of(layer, rates.delta)[j]
                pull_rate = fma(weights_of(layer, w, j)[k + 1], delta_rate, pull_rate)
                pull_rate = fma(weights_of(layer, direction, j)[k + 1], delta, pull_rate)
                own = weights_of(layer, out, j)
                own[k + 1] = fold(own[k + 1], delta, units_below(layer, rates.z)[k])
            _set_delta_rate(run, rates, layer_of(net, depth - 1), k, pull_rate)


@kernel
def downhill_rate(
    run: Pass, w: Vector, direction: Vector, rows: TiledRows, rates: Rates, out: Vector
) -> None:
    """`out` becomes minus half the Hessian times `direction`."""
    net = run.net
    clear(out, net.n_weights)
    for tile in range(rows.n_tiles):
        x = inputs_of(net, rows, tile)
        measure_tile(run, w, rows, tile)
        backpropagate(net, w, run.z, run.delta)
        _forward(net, w, direction, x, run.z, rates)
        _backward(run, w, direction, rows.live[tile], rates, out)
        add_gradient(net, x, run.z, rates.delta, out)
