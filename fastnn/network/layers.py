"""Forward and backward through the layers, for one pattern or for a tile of them.

`z` and `delta` hold a number for each unit above the inputs, layer after layer.
"""

from typing import Annotated, Any

from fastnn.lanes import Lanes, Scratch, Size, Vector, fill, fma, fold, kernel
from fastnn.lanes.elementary import clamp
from fastnn.lanes.primitives import item, tail, two_fit, unstack
from fastnn.lanes.structs import Static
from fastnn.lanes.values import IntTuple
from fastnn.network.activations import activate, argument_form, couple, times_derivative
from fastnn.network.shape import Layer

PER_UNIT = Size(lambda shape: shape.n_units)
_LAYER_FIELDS = len(Layer._fields)


class Net:
    slope: Lanes
    layers: IntTuple
    """`Network.layers`, end to end."""
    n_layers: Static
    n_inputs: Static
    n_outputs: Static
    n_units: Static
    n_weights: Static
    couples: Static
    """Whether the output units affect each other."""
    loss: Static
    """Its position in `LOSSES`."""
    loss_is_sse: Static


class Units:
    z: Annotated[Vector, PER_UNIT, Scratch]
    delta: Annotated[Vector, PER_UNIT, Scratch]


@kernel
def layer_of(net: Net, depth: int) -> Layer:
    t, at = net.layers, depth * _LAYER_FIELDS
    return Layer(
        item(t, at),
        item(t, at + 1),
        item(t, at + 2),
        item(t, at + 3),
        item(t, at + 4),
        item(t, at + 5),
        item(t, at + 6),
    )


@kernel
def first_layer(net: Net) -> Layer:
    """With the zeros as constants, which saves registers in the hottest loops."""
    row = layer_of(net, 0)
    return Layer(row.n_inputs, row.n_units, row.per_unit, 0, row.n_weights, 0, row.activation)


@kernel
def top_layer(net: Net) -> Layer:
    return layer_of(net, net.n_layers - 1)


@kernel
def weights_of(layer: Layer, w: Vector, unit: int) -> Vector:
    """A unit's part of a vector that has a number for each weight."""
    return tail(w, layer.first_weight + unit * layer.per_unit)


@kernel
def units_of(layer: Layer, values: Vector) -> Vector:
    """A layer's part of a vector that has a number for each unit."""
    return tail(values, layer.first_unit)


@kernel
def units_below(layer: Layer, values: Vector) -> Vector:
    """The same for the layer that feeds this one, which must not be the first."""
    return tail(values, layer.first_unit - layer.n_inputs)


@kernel
def outputs_of(net: Net, values: Vector) -> Vector:
    return tail(values, net.n_units - net.n_outputs)


@kernel
def _each_pair(work: Any, context: Any, units: int, values: Vector) -> None:
    """`work(context, j, i)` on two units at once, which share loads and hide each other's waits.

    A unit without a partner is passed as both, and LLVM drops the repeated work.
    """
    paired = units & -2 if two_fit(values[0]) else 0
    for j in range(0, paired, 2):
        work(context, j, j + 1)
    for j in range(paired, units):
        work(context, j, j)


@kernel
def weighted_sums(
    w: Vector, other: Vector, inputs: Vector, n_inputs: int, like: Vector
) -> tuple[Lanes, Lanes]:
    """The sums of two units, whose weights begin at `w` and at `other`."""
    left, right = fill(like, w[0]), fill(like, other[0])
    for k in range(n_inputs):
        left, right = fma(w[k + 1], inputs[k], left), fma(other[k + 1], inputs[k], right)
    return left, right


@kernel
def _arguments(context: tuple[Layer, Vector, Vector, Vector, Lanes, float], j: int, i: int) -> None:
    layer, w, inputs, z, scale, limit = context
    own, other = weights_of(layer, w, j), weights_of(layer, w, i)
    left, right = weighted_sums(own, other, inputs, layer.n_inputs, z)
    z[j], z[i] = clamp(left * scale, limit), clamp(right * scale, limit)


@kernel
def _forward_layer(net: Net, layer: Layer, w: Vector, inputs: Vector, z: Vector) -> None:
    scale, limit = argument_form(layer.activation, net.slope)
    outputs = units_of(layer, z)
    _each_pair(_arguments, (layer, w, inputs, outputs, scale, limit), layer.n_units, z)
    activate(layer.activation, outputs, layer.n_units)


@kernel
def forward_above(net: Net, w: Vector, z: Vector) -> None:
    """From the first layer's outputs up."""
    for depth in range(1, net.n_layers):
        layer = layer_of(net, depth)
        _forward_layer(net, layer, w, units_below(layer, z), z)


@kernel
def forward(net: Net, w: Vector, x: Vector, z: Vector) -> None:
    _forward_layer(net, first_layer(net), w, x, z)
    forward_above(net, w, z)


@kernel
def _deltas_below(
    context: tuple[Layer, int, Lanes, Vector, Vector, Vector], k: int, i: int
) -> None:
    layer, activation, slope, w, z, delta = context
    above, weights = units_of(layer, delta), weights_of(layer, w, 0)
    left, right = weights[k + 1] * above[0], weights[i + 1] * above[0]
    for j in range(1, layer.n_units):
        weights = weights_of(layer, w, j)
        left, right = fma(weights[k + 1], above[j], left), fma(weights[i + 1], above[j], right)
    z, delta = units_below(layer, z), units_below(layer, delta)
    delta[k] = times_derivative(activation, slope, z[k], left)
    if i != k:
        delta[i] = times_derivative(activation, slope, z[i], right)


@kernel
def through_outputs(net: Net, z: Vector, delta: Vector) -> None:
    """From derivatives by the outputs, in `delta`, to those by the output units' sums."""
    activation, z, delta = top_layer(net).activation, outputs_of(net, z), outputs_of(net, delta)
    for i in range(net.n_outputs):
        delta[i] = times_derivative(activation, net.slope, z[i], delta[i])


@kernel
def backpropagate(net: Net, w: Vector, z: Vector, delta: Vector) -> None:
    """From derivatives by the outputs, in `delta`, to those by every unit's sum."""
    through_outputs(net, z, delta)
    for depth in range(net.n_layers - 1, 0, -1):
        layer, activation = layer_of(net, depth), layer_of(net, depth - 1).activation
        _each_pair(_deltas_below, (layer, activation, net.slope, w, z, delta), layer.n_inputs, z)


@kernel
def couple_outputs(net: Net, z: Vector, values: Vector) -> None:
    """Where output units affect each other, multiply their `values` by the layer's Jacobian."""
    if net.couples:
        outputs, own = outputs_of(net, z), outputs_of(net, values)
        couple(top_layer(net).activation, outputs, own, net.n_outputs)


@kernel
def differentiate_output(net: Net, w: Vector, z: Vector, delta: Vector, output: int) -> None:
    """`backpropagate` from one output."""
    for i in range(net.n_outputs):
        outputs_of(net, delta)[i] = 1.0 if i == output else 0.0
    couple_outputs(net, z, delta)
    backpropagate(net, w, z, delta)


@kernel
def _add_gradients(context: tuple[Layer, Vector, Vector, Vector], j: int, i: int) -> None:
    layer, inputs, delta, out = context
    own, other = weights_of(layer, out, j), weights_of(layer, out, i)
    left, right = delta[j], delta[i]
    own[0], other[0] = fold(own[0], left, 1.0), fold(other[0], right, 1.0)
    for k in range(layer.n_inputs):
        x = inputs[k]
        own[k + 1], other[k + 1] = fold(own[k + 1], left, x), fold(other[k + 1], right, x)


@kernel
def add_layer_gradient(layer: Layer, inputs: Vector, delta: Vector, out: Vector) -> None:
    _each_pair(_add_gradients, (layer, inputs, units_of(layer, delta), out), layer.n_units, delta)


@kernel
def add_gradient(net: Net, x: Vector, z: Vector, delta: Vector, out: Vector) -> None:
    """Add each pattern's derivatives by the weights to `out`."""
    add_layer_gradient(first_layer(net), x, delta, out)
    for depth in range(1, net.n_layers):
        layer = layer_of(net, depth)
        add_layer_gradient(layer, units_below(layer, z), delta, out)


@kernel
def _each_in_layer(layer: Layer, inputs: Vector, delta: Vector, use: Any, context: Any) -> None:
    bias = layer.first_weight
    for j in range(layer.n_units):
        d = units_of(layer, delta)[j]
        use(context, bias, d)
        for k in range(layer.n_inputs):
            use(context, bias + k + 1, d * inputs[k])
        bias += layer.per_unit


@kernel
def each_derivative(net: Net, x: Vector, z: Vector, delta: Vector, use: Any, context: Any) -> None:
    """Call the kernel function `use(context, k, derivative)` for each weight `k`."""
    _each_in_layer(first_layer(net), x, delta, use, context)
    for depth in range(1, net.n_layers):
        layer = layer_of(net, depth)
        _each_in_layer(layer, units_below(layer, z), delta, use, context)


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
