"""Activations and their derivatives.

A unit's sum is first scaled and clamped into the activation's *argument*, where the sum is made.
The costly rest is the same in every lane, and runs a register at a time, its constants at hand.
"""

import math

from fastnn.lanes import Lanes, Vector, at_least, fill, fma, kernel, select, sign
from fastnn.lanes.elementary import LOG2_E, exp, largest_power, logistic_of_power, tanh_of_power
from fastnn.lanes.primitives import called_kernel, in_registers
from fastnn.network.shape import LOGISTIC, RELU, SOFTMAX, SOFTSIGN, TANH


@kernel
def argument_form(kind: int, slope: Lanes) -> tuple[Lanes, float]:
    """The scale and the limit that turn a sum into an argument."""
    if kind <= TANH:
        return slope * (-LOG2_E if kind == LOGISTIC else 2.0 * LOG2_E), largest_power(slope)
    return fill(slope, 1.0), math.inf


@called_kernel
def _exponentiate(kind: int, z: Vector, units: int) -> None:
    each, count = in_registers(z, units)
    if kind == LOGISTIC:
        for j in range(count):
            each[j] = logistic_of_power(each[j])
    elif kind == TANH:
        for j in range(count):
            each[j] = tanh_of_power(each[j])
    else:
        for j in range(count):
            each[j] = exp(each[j])


@kernel
def activate(kind: int, z: Vector, units: int) -> None:
    """Turn a layer's arguments into its outputs."""
    if kind <= TANH:
        _exponentiate(kind, z, units)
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
        _exponentiate(kind, z, units)
        for j in range(units):
            total += z[j]
        share = 1.0 / total
        for j in range(units):
            z[j] *= share


@kernel
def times_derivative(kind: int, slope: Lanes, z: Vector, unit: int, x: Lanes) -> Lanes:
    """`x * g'`, from the unit's output. Softmax has none: cross-entropy cancels it."""
    if kind == LOGISTIC:
        return x * (slope * fma(-z[unit], z[unit], z[unit]))
    if kind == TANH:
        return x * (slope * fma(-z[unit], z[unit], 1.0))
    if kind == RELU:
        return select(z[unit] > 0.0, x, 0.0)
    if kind == SOFTSIGN:
        room = 1.0 - abs(z[unit])
        return x * (room * room)
    return x


@kernel
def bend(kind: int, slope: Lanes, z: Lanes) -> Lanes:
    """`g'' / g'`, from the unit's output."""
    if kind == LOGISTIC:
        return slope * fma(z, -2.0, 1.0)
    if kind == TANH:
        return slope * (-2.0 * z)
    if kind == SOFTSIGN:
        return 2.0 * (z - sign(z))
    return fill(z, 0.0)
