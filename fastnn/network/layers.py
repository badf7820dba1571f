"""Forward and backward through the layers, for one pattern or for a tile of them.

`z` and `delta` hold a number for each unit above the inputs, layer after layer.
"""

from typing import Annotated

from fastnn.lanes import Lanes, Scratch, Size, Vector, fill, fma, fold, kernel
from fastnn.lanes.faces import IntTuple, tail, unstack
from fastnn.lanes.frames import Static
from fastnn.network.activations import activate, times_derivative
from fastnn.network.shape import SOFTMAX

PER_UNIT = Size(lambda shape: sum(shape.network.sizes[1:]))


class Net:
    slope: Lanes
    sizes: IntTuple
    n_layers: Static
    n_inputs: Static
    n_outputs: Static
    n_units: Static
    n_weights: Static
    activation: Static
    output_activation: Static


class Units:
    z: Annotated[Vector, PER_UNIT, Scratch]
    delta: Annotated[Vector, PER_UNIT, Scratch]


@kernel
def outputs_of(net: Net, values: Vector) -> Vector:
    return tail(values, net.n_units - net.n_outputs)


@kernel
def weighted_sums(net: Net, layer: int, w: Vector, inputs: Vector, z: Vector) -> Vector:
    """Returns the next layer's weights."""
    below, units = net.sizes[layer], net.sizes[layer + 1]
    for j in range(units):
        total = fill(z, w[0])
        for k in range(below):
            total = fma(w[k + 1], inputs[k], total)
        z[j] = total
        w = tail(w, below + 1)
    return w


@kernel
def _forward_layer(net: Net, layer: int, w: Vector, inputs: Vector, z: Vector) -> Vector:
    w = weighted_sums(net, layer, w, inputs, z)
    kind = net.output_activation if layer == net.n_layers - 1 else net.activation
    activate(kind, net.slope, z, net.sizes[layer + 1])
    return w


@kernel
def forward(net: Net, w: Vector, x: Vector, z: Vector) -> None:
    w = _forward_layer(net, 0, w, x, z)
    for layer in range(1, net.n_layers):
        w = _forward_layer(net, layer, w, z, tail(z, net.sizes[layer]))
        z = tail(z, net.sizes[layer])


@kernel
def backpropagate(net: Net, w: Vector, z: Vector, delta: Vector, lowest: int) -> None:
    """From derivatives by the outputs, in `delta`, to those by each unit's summed input."""
    w, z, delta = tail(w, net.n_weights), outputs_of(net, z), outputs_of(net, delta)
    times_derivative(net.output_activation, net.slope, z, delta, net.n_outputs)
    for layer in range(net.n_layers - 1, lowest, -1):
        below, units, above = net.sizes[layer], net.sizes[layer + 1], delta
        w, z, delta = tail(w, -(below + 1) * units), tail(z, -below), tail(delta, -below)
        for k in range(below):
            total = w[k + 1] * above[0]
            for j in range(1, units):
                total = fma(w[j * (below + 1) + k + 1], above[j], total)
            delta[k] = total
        times_derivative(net.activation, net.slope, z, delta, below)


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
    """Add each pattern's derivatives by the weights to `out`, from layer `lowest` (0 or 1) up."""
    if lowest == 0:
        add_layer_gradient(delta, net.sizes[1], x, net.n_inputs, out)
    for layer in range(1, net.n_layers):
        below = net.sizes[layer]
        out, delta = tail(out, (net.sizes[layer - 1] + 1) * below), tail(delta, below)
        add_layer_gradient(delta, net.sizes[layer + 1], z, below, out)
        z = tail(z, below)


@kernel
def _write_layer(
    delta: Vector, units: int, inputs: Vector, below: int, out: Vector, apart: int, step: int
) -> Vector:
    for j in range(units):
        d = delta[j]
        unstack(out, 0, apart, d)
        for k in range(below):
            unstack(out, (k + 1) * step, apart, d * inputs[k])
        out = tail(out, (below + 1) * step)
    return out


@kernel
def write_rows(
    net: Net, x: Vector, z: Vector, delta: Vector, out: Vector, apart: int, step: int
) -> None:
    """Store each pattern's derivatives by the weights: rows begin `apart`, entries `step` apart."""
    out = _write_layer(delta, net.sizes[1], x, net.n_inputs, out, apart, step)
    for layer in range(1, net.n_layers):
        below, units = net.sizes[layer], net.sizes[layer + 1]
        delta = tail(delta, below)
        out = _write_layer(delta, units, z, below, out, apart, step)
        z = tail(z, below)
