"""Activations and their derivatives, applied to a whole layer in place."""

from fastnn.lanes import Lanes, Vector, at_least, fill, fma, kernel, select
from fastnn.lanes.elementary import exp, logistic, tanh
from fastnn.lanes.faces import tile_size, untiled
from fastnn.network.shape import LOGISTIC, RELU, SOFTMAX, SOFTSIGN, TANH


@kernel
def activate(kind: int, slope: Lanes, z: Vector, units: int) -> None:
    # A pattern at a time: a whole tile's temporaries would not fit in the registers.
    each, count = untiled(z), units * tile_size(z)
    if kind == LOGISTIC:
        for j in range(count):
            each[j] = logistic(each[j], slope)
    elif kind == TANH:
        for j in range(count):
            each[j] = tanh(each[j], slope)
    elif kind == RELU:
        for j in range(units):
            z[j] = at_least(z[j], 0.0)
    elif kind == SOFTSIGN:
        for j in range(units):
            z[j] = z[j] / (1.0 + abs(z[j]))
    elif kind == SOFTMAX:
        largest = z[0]
        for j in range(1, units):
            largest = at_least(largest, z[j])
        total = fill(z, 0.0)
        for j in range(units):
            z[j] -= largest
        for j in range(count):
            each[j] = exp(each[j])
        for j in range(units):
            total += z[j]
        share = 1.0 / total
        for j in range(units):
            z[j] *= share


@kernel
def times_derivative(kind: int, slope: Lanes, z: Vector, delta: Vector, units: int) -> None:
    """`delta *= g'`, from the outputs `z`. Softmax has none: cross-entropy cancels it."""
    if kind == LOGISTIC:
        for j in range(units):
            delta[j] *= slope * fma(-z[j], z[j], z[j])
    elif kind == TANH:
        for j in range(units):
            delta[j] *= slope * fma(-z[j], z[j], 1.0)
    elif kind == RELU:
        for j in range(units):
            delta[j] = select(z[j] > 0.0, delta[j], 0.0)
    elif kind == SOFTSIGN:
        for j in range(units):
            room = 1.0 - abs(z[j])
            delta[j] *= room * room
