"""The Hessian times a direction, exactly, by Pearlmutter's method.

A *rate* is a value's derivative as the weights move along the direction. Rates run forward and
backward through the layers just as the values do.
"""

from typing import Annotated

from fastnn.lanes import Lanes, Scratch, Vector, clear, fill, fma, fold, kernel
from fastnn.lanes.primitives import Tiles, tail
from fastnn.network.activations import bend, times_derivative
from fastnn.network.layers import (
    PER_UNIT,
    Net,
    add_gradient,
    backpropagate,
    kind_of,
    outputs_of,
    weighted_sums,
)
from fastnn.network.passes import Pass, TiledRows, inputs_of, measure_tile
from fastnn.network.shape import SOFTMAX


class Rates:
    sums: Annotated[Tiles, PER_UNIT, Scratch]
    z: Annotated[Tiles, PER_UNIT, Scratch]
    delta: Annotated[Tiles, PER_UNIT, Scratch]


@kernel
def _forward(net: Net, w: Vector, direction: Vector, x: Vector, z: Vector, rates: Rates) -> None:
    first = 0
    for layer in range(net.n_layers):
        below, units = net.sizes[layer], net.sizes[layer + 1]
        for j in range(first, first + units):
            if layer:
                rate = weighted_sums(direction, direction, tail(z, first - below), below, z)[0]
                for k in range(below):
                    rate = fma(w[k + 1], rates.z[first - below + k], rate)
            else:
                rate = weighted_sums(direction, direction, x, below, z)[0]
            rates.sums[j] = rate
            rates.z[j] = times_derivative(kind_of(net, layer), net.slope, z, j, rate)
            w, direction = tail(w, below + 1), tail(direction, below + 1)
        first += units
    if net.output_activation == SOFTMAX:
        out, out_rates, mean = outputs_of(net, z), outputs_of(net, rates.z), fill(z, 0.0)
        for i in range(net.n_outputs):
            mean = fma(out[i], out_rates[i], mean)
        for i in range(net.n_outputs):
            out_rates[i] = out[i] * (out_rates[i] - mean)


@kernel
def _set_delta_rate(run: Pass, rates: Rates, kind: int, unit: int, pull_rate: Lanes) -> None:
    """A delta is a pull from above times `g'`, and both of them move."""
    slope = run.net.slope
    turning = run.delta[unit] * bend(kind, slope, run.z[unit]) * rates.sums[unit]
    rates.delta[unit] = times_derivative(kind, slope, run.z, unit, pull_rate) + turning


@kernel
def _backward(
    run: Pass, w: Vector, direction: Vector, live: Lanes, rates: Rates, out: Vector
) -> None:
    """Fill the deltas' rates, and add to `out` what comes from the rates of each layer's inputs."""
    net = run.net
    first, start = net.n_units - net.n_outputs, net.n_weights
    for j in range(first, net.n_units):
        _set_delta_rate(run, rates, net.output_activation, j, -rates.z[j] * live)
    for layer in range(net.n_layers - 1, 0, -1):
        below, units = net.sizes[layer], net.sizes[layer + 1]
        start -= (below + 1) * units
        for k in range(below):
            source, pull_rate = first - below + k, fill(live, 0.0)
            for j in range(units):
                link, delta = start + j * (below + 1) + k + 1, run.delta[first + j]
                pull_rate = fma(w[link], rates.delta[first + j], pull_rate)
                pull_rate = fma(direction[link], delta, pull_rate)
                out[link] = fold(out[link], delta, rates.z[source])
            _set_delta_rate(run, rates, net.activation, source, pull_rate)
        first -= below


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
