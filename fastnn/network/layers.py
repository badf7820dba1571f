"""Forward and backward through the layers, for one pattern or for a tile of them.

`z` and `delta` hold a number for each unit above the inputs, layer after layer.
"""

from typing import Annotated

from fastnn.lanes import Lanes, Scratch, Size, Vector, fill, fma, fold, kernel
from fastnn.lanes.faces import IntArray, tail, unstack
from fastnn.network.activations import activate, times_derivative
from fastnn.network.shape import SOFTMAX

PER_UNIT = Size(lambda shape: sum(shape.network.sizes[1:]))


class Net:
    slope: Lanes
    sizes: IntArray
    n_layers: int
    n_inputs: int
    n_outputs: int
    n_units: int
    n_weights: int
    activation: int
    output_activation: int


class Units:
    z: Annotated[Vector, PER_UNIT, Scratch]
    delta: Annotated[Vector, PER_UNIT, Scratch]


@kernel
def outputs_of(net: Net, values: Vector) -> Vector:
    return tail(values, net.n_units - net.n_outputs)


@kernel
def _weighted_sums(w: Vector, inputs: Vector, below: int, z: Vector, units: int) -> None:
    for j in range(units):
        total = fill(z, w[0])
        for k in range(below):
            total = fma(w[k + 1], inputs[k], total)
        z[j] = total
        w = tail(w, below + 1)


@kernel
def forward(net: Net, w: Vector, x: Vector, z: Vector) -> None:
    for layer in range(net.n_layers):
        below, units = net.sizes[layer], net.sizes[layer + 1]
        if layer == 0:
            _weighted_sums(w, x, below, z, units)
        else:
            _weighted_sums(w, tail(z, -below), below, z, units)
        kind = net.output_activation if layer == net.n_layers - 1 else net.activation
        activate(kind, net.slope, z, units)
        w, z = tail(w, (below + 1) * units), tail(z, units)


@kernel
def backpropagate(net: Net, w: Vector, z: Vector, delta: Vector, lowest: int) -> None:
    """From derivatives by the outputs, in `delta`, to those by each unit's summed input."""
    w, z, delta = tail(w, net.n_weights), tail(z, net.n_units), tail(delta, net.n_units)
    kind = net.output_activation
    for layer in range(net.n_layers - 1, lowest - 1, -1):
        below, units = net.sizes[layer], net.sizes[layer + 1]
        w, z, delta = tail(w, -(below + 1) * units), tail(z, -units), tail(delta, -units)
        times_derivative(kind, net.slope, z, delta, units)
        kind = net.activation
        if layer > lowest:
            for k in range(below):
                total = w[k + 1] * delta[0]
                for j in range(1, units):
                    total = fma(w[j * (below + 1) + k + 1], delta[j], total)
                delta[k - below] = total


@kernel
def differentiate_output(net: Net, w: Vector, z: Vector, delta: Vector, output: int) -> None:
    """`backpropagate` from one output."""
    out, top = outputs_of(net, z), outputs_of(net, delta)
    for i in range(net.n_outputs):
        top[i] = 1.0 if i == output else 0.0
        if net.output_activation == SOFTMAX:
            top[i] = out[output] * (top[i] - out[i])
    backpropagate(net, w, z, delta, 0)


@kernel
def add_layer_gradient(delta: Vector, units: int, inputs: Vector, below: int, out: Vector) -> None:
    for j in range(units):
        d = delta[j]
        out[0] = fold(out[0], d, 1.0)
        for k in range(below):
            out[k + 1] = fold(out[k + 1], d, inputs[k])
        out = tail(out, below + 1)


@kernel
def add_gradient(net: Net, x: Vector, z: Vector, delta: Vector, out: Vector, lowest: int) -> None:
    """Add each pattern's derivatives by the weights to `out`, from layer `lowest` up."""
    for layer in range(net.n_layers):
        below, units = net.sizes[layer], net.sizes[layer + 1]
        if layer >= lowest:
            if layer == 0:
                add_layer_gradient(delta, units, x, below, out)
            else:
                add_layer_gradient(delta, units, tail(z, -below), below, out)
        out, z, delta = tail(out, (below + 1) * units), tail(z, units), tail(delta, units)


@kernel
def _write_layer(
    delta: Vector, units: int, inputs: Vector, below: int, out: Vector, stride: int
) -> None:
    for j in range(units):
        d = delta[j]
        unstack(out, 0, stride, d)
        for k in range(below):
            unstack(out, k + 1, stride, d * inputs[k])
        out = tail(out, below + 1)


@kernel
def write_rows(net: Net, x: Vector, z: Vector, delta: Vector, out: Vector, stride: int) -> None:
    """Store each pattern's derivatives by the weights in a row of its own, `stride` apart."""
    for layer in range(net.n_layers):
        below, units = net.sizes[layer], net.sizes[layer + 1]
        if layer == 0:
            _write_layer(delta, units, x, below, out, stride)
        else:
            _write_layer(delta, units, tail(z, -below), below, out, stride)
        out, z, delta = tail(out, (below + 1) * units), tail(z, units), tail(delta, units)
