"""Forward and backward through the layers, for one pattern or for a tile of them.

`z` and `delta` hold a number for each unit above the inputs, layer after layer.
"""

from typing import Annotated, Any

from fastnn.lanes import Lanes, Scratch, Size, Vector, fill, fma, fold, kernel
from fastnn.lanes.elementary import clamp
from fastnn.lanes.primitives import IntTuple, tail, two_fit, unstack
from fastnn.lanes.structs import Static
from fastnn.network.activations import activate, argument_form, times_derivative
from fastnn.network.shape import SOFTMAX

PER_UNIT = Size(lambda shape: shape.n_units)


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
def kind_of(net: Net, layer: int) -> int:
    return net.output_activation if layer == net.n_layers - 1 else net.activation


@kernel
def _each_pair(work: Any, context: Any, units: int, values: Vector) -> None:
    """`work(context, j, i)` on two units, which share loads and hide each other's waits.

    An odd unit is its own partner, as all are where registers are short. LLVM drops the repeat.
    """
    paired = units & -2 if two_fit(values[0]) else 0
    for j in range(0, paired, 2):
        work(context, j, j + 1)
    for j in range(paired, units):
        work(context, j, j)


@kernel
def weighted_sums(
    w: Vector, other: Vector, inputs: Vector, below: int, like: Vector
) -> tuple[Lanes, Lanes]:
    left, right = fill(like, w[0]), fill(like, other[0])
    for k in range(below):
        left, right = fma(w[k + 1], inputs[k], left), fma(other[k + 1], inputs[k], right)
    return left, right


@kernel
def _arguments(context: tuple[Vector, Vector, int, Vector, Lanes, float], j: int, i: int) -> None:
    w, inputs, below, z, scale, limit = context
    own, other = tail(w, j * (below + 1)), tail(w, i * (below + 1))
    left, right = weighted_sums(own, other, inputs, below, z)
    z[j], z[i] = clamp(left * scale, limit), clamp(right * scale, limit)


@kernel
def _forward_layer(net: Net, layer: int, w: Vector, inputs: Vector, z: Vector) -> None:
    below, units = net.sizes[layer], net.sizes[layer + 1]
    scale, limit = argument_form(kind_of(net, layer), net.slope)
    _each_pair(_arguments, (w, inputs, below, z, scale, limit), units, z)
    activate(kind_of(net, layer), z, units)


@kernel
def forward_above(net: Net, w: Vector, z: Vector) -> None:
    """From the first layer's outputs up."""
    for layer in range(1, net.n_layers):
        w = tail(w, (net.sizes[layer - 1] + 1) * net.sizes[layer])
        _forward_layer(net, layer, w, z, tail(z, net.sizes[layer]))
        z = tail(z, net.sizes[layer])


@kernel
def forward(net: Net, w: Vector, x: Vector, z: Vector) -> None:
    _forward_layer(net, 0, w, x, z)
    forward_above(net, w, z)


@kernel
def _deltas(context: tuple[Net, int, Vector, Vector, Vector], k: int, i: int) -> None:
    net, layer, w, z, delta = context
    below, slope = net.sizes[layer], net.slope
    above = tail(delta, below)
    left, right = w[k + 1] * above[0], w[i + 1] * above[0]
    for j in range(1, net.sizes[layer + 1]):
        row = tail(w, j * (below + 1) + 1)
        left, right = fma(row[k], above[j], left), fma(row[i], above[j], right)
    delta[k] = times_derivative(net.activation, slope, z, k, left)
    if i != k:
        delta[i] = times_derivative(net.activation, slope, z, i, right)


@kernel
def backpropagate(net: Net, w: Vector, z: Vector, delta: Vector) -> None:
    """From derivatives by the outputs, in `delta`, to those by each unit's summed input."""
    w, z, delta = tail(w, net.n_weights), outputs_of(net, z), outputs_of(net, delta)
    for i in range(net.n_outputs):
        delta[i] = times_derivative(net.output_activation, net.slope, z, i, delta[i])
    for layer in range(net.n_layers - 1, 0, -1):
        below, units = net.sizes[layer], net.sizes[layer + 1]
        w, z, delta = tail(w, -(below + 1) * units), tail(z, -below), tail(delta, -below)
        _each_pair(_deltas, (net, layer, w, z, delta), below, z)


@kernel
def differentiate_output(net: Net, w: Vector, z: Vector, delta: Vector, output: int) -> None:
    """`backpropagate` from one output."""
    out, top = outputs_of(net, z), outputs_of(net, delta)
    for i in range(net.n_outputs):
        top[i] = 1.0 if i == output else 0.0
        if net.output_activation == SOFTMAX:
            top[i] = out[output] * (top[i] - out[i])
    backpropagate(net, w, z, delta)


@kernel
def _add_gradients(context: tuple[Vector, Vector, int, Vector], j: int, i: int) -> None:
    delta, inputs, below, out = context
    own, other = tail(out, j * (below + 1)), tail(out, i * (below + 1))
    left, right = delta[j], delta[i]
    own[0], other[0] = fold(own[0], left, 1.0), fold(other[0], right, 1.0)
    for k in range(below):
        x = inputs[k]
        own[k + 1], other[k + 1] = fold(own[k + 1], left, x), fold(other[k + 1], right, x)


@kernel
def add_layer_gradient(delta: Vector, units: int, inputs: Vector, below: int, out: Vector) -> None:
    _each_pair(_add_gradients, (delta, inputs, below, out), units, delta)


@kernel
def add_gradient(net: Net, x: Vector, z: Vector, delta: Vector, out: Vector) -> None:
    """Add each pattern's derivatives by the weights to `out`."""
    add_layer_gradient(delta, net.sizes[1], x, net.n_inputs, out)
    for layer in range(1, net.n_layers):
        below = net.sizes[layer]
        out, delta = tail(out, (net.sizes[layer - 1] + 1) * below), tail(delta, below)
        add_layer_gradient(delta, net.sizes[layer + 1], z, below, out)
        z = tail(z, below)


@kernel
def _each_in_layer(
    use: Any, context: Any, first: int, delta: Vector, units: int, inputs: Vector, below: int
) -> int:
    for j in range(units):
        d = delta[j]
        use(context, first, d)
        for k in range(below):
            use(context, first + k + 1, d * inputs[k])
        first += below + 1
    return first


@kernel
def each_derivative(net: Net, x: Vector, z: Vector, delta: Vector, use: Any, context: Any) -> None:
    """Call the kernel function `use(context, k, derivative)` for each weight `k`."""
    first = _each_in_layer(use, context, 0, delta, net.sizes[1], x, net.n_inputs)
    for layer in range(1, net.n_layers):
        below, units = net.sizes[layer], net.sizes[layer + 1]
        delta = tail(delta, below)
        first = _each_in_layer(use, context, first, delta, units, z, below)
        z = tail(z, below)


@kernel
def _write(rows: tuple[Vector, int, int], k: int, derivative: Lanes) -> None:
    out, apart, step = rows
    unstack(out, k * step, apart, derivative)


@kernel
def write_rows(
    net: Net, x: Vector, z: Vector, delta: Vector, out: Vector, apart: int, step: int
) -> None:
    """Store each pattern's derivatives by the weights: rows begin `apart`, entries `step` apart."""
    each_derivative(net, x, z, delta, _write, (out, apart, step))
