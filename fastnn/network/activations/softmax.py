"""`exp(sum)`, as a share of the layer's total. Cross-entropy cancels its derivative."""

from fastnn.lanes import Vector, at_least, dot, fill, kernel
from fastnn.lanes.elementary import exp
from fastnn.lanes.functions import on_each
from fastnn.network.activations.definition import Activation
from fastnn.network.losses import cross_entropy

exponentiate = on_each(exp)


@kernel
def activate(z: Vector, units: int) -> None:
    largest, total = z[0], fill(z, 0.0)
    for j in range(1, units):
        largest = at_least(largest, z[j])
    for j in range(units):
        z[j] -= largest
    exponentiate(z, units)
    for j in range(units):
        total += z[j]
    share = 1.0 / total
    for j in range(units):
        z[j] *= share


@kernel
def couple(z: Vector, x: Vector, units: int) -> None:
    mean = dot(z, x, units)
    for j in range(units):
        x[j] = z[j] * (x[j] - mean)


ACTIVATION = Activation(
    "softmax",
    (0.0, 1.0),
    activate=activate,
    couple=couple,
    onnx=lambda graph, z: graph.apply("Softmax", z),
    loss=cross_entropy.LOSS,
)
