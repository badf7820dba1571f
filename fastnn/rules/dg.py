"""Dual gradient descent (Choi, Lee and Park), for one hidden layer.

    1. One step of backpropagation on the upper weights.
    2. With s_ij = g'(output i) * w_ij, a target for each hidden unit and pattern:
       T_j = z_j + mean_i(e_i * s_ij / (s_ij^2 + 1e-12)), clipped to the unit's range   (newton)
       T_j = z_j + mean_i(e_i * s_ij)                                                   (product)
    3. One step on the lower weights, toward those targets.

The guard and the clip are fitted: the paper has neither. Its authors filed patents on the method
in 2006 (US 7,734,555 and KR 100820723), whose status has not been checked.
"""

import math
from typing import Annotated, Any

from fastnn.errors import InputError
from fastnn.lanes import Lanes, Scratch, Size, Vector, at_least, at_most, clear, fill, fma, kernel
from fastnn.lanes.primitives import Tiles, tail
from fastnn.network import Shape
from fastnn.network.activations import times_derivative
from fastnn.network.layers import add_layer_gradient, forward, forward_above, outputs_of
from fastnn.network.passes import add_errors, begin_pass, cancelled, inputs_of
from fastnn.network.saved_outputs import SavedOutputs, outputs_in
from fastnn.network.shape import LOGISTIC, RANGES
from fastnn.rules.definition import Rule, Update
from fastnn.rules.parameters import Choice, Depends, Positive, Settings
from fastnn.rules.trial import Trial

NEWTON = 0
GUARD = 1e-12


def default_rate(settings: Settings, shape: Shape) -> float:
    return (45.0 if shape.network.output_activation == "logistic" else 0.4) / shape.n_patterns


RATE = Depends("from the rows and the output units", default_rate)


class Params:
    eta: Annotated[Lanes, Positive(RATE, "learning rate", tune=(1e-4, 30))]
    hidden_target: Annotated[int, Choice(("newton", "product"), "how hidden targets are set")]


class State:
    kept: SavedOutputs
    """From `upper_gradient`. The hidden units' outputs still hold after the upper weights move."""
    output_slopes: Annotated[Tiles, Size(lambda shape: shape.n_outputs), Scratch]


@kernel
def upper_gradient(at: Trial, p: Any, s: State) -> None:
    tiles, net = at.tiles, at.tiles.net
    hidden, errors = net.sizes[1], outputs_of(net, tiles.delta)
    upper = tail(at.downhill, hidden * (net.n_inputs + 1))
    at.gradient_passes += 1
    begin_pass(tiles)
    clear(at.downhill, at.n)
    for tile in range(at.train.n_tiles):
        if cancelled(tiles):
            return
        z = outputs_in(s.kept, tile)
        forward(net, at.w, inputs_of(net, at.train, tile), z)
        add_errors(tiles, z, at.train, tile)
        for i in range(net.n_outputs):
            errors[i] = times_derivative(net.output_activation, net.slope, z, hidden + i, errors[i])
        add_layer_gradient(errors, net.n_outputs, z, hidden, upper)
    at.loss = tiles.sse


@kernel
def aim_hidden_units(at: Trial, p: Params, s: State, z: Vector) -> None:
    """After `add_errors`: leave `(T - z) * g'` in the hidden units' `delta`."""
    net, delta = at.tiles.net, at.tiles.delta
    hidden, errors = net.sizes[1], outputs_of(net, delta)
    upper = tail(at.w, hidden * (net.n_inputs + 1))
    for i in range(net.n_outputs):
        one = fill(z, 1.0)
        s.output_slopes[i] = times_derivative(net.output_activation, net.slope, z, hidden + i, one)
    share = 1.0 / fill(at.w, net.n_outputs)
    lowest = 0.0 if net.activation == LOGISTIC else -1.0
    for j in range(hidden):
        total = fill(z, 0.0)
        for i in range(net.n_outputs):
            slope = s.output_slopes[i] * upper[i * (hidden + 1) + j + 1]
            if p.hidden_target == NEWTON:
                slope /= fma(slope, slope, GUARD)
            total = fma(errors[i], slope, total)
        if p.hidden_target == NEWTON:
            total = at_most(at_least(fma(total, share, z[j]), lowest), 1.0) - z[j]
        else:
            total *= share
        delta[j] = times_derivative(net.activation, net.slope, z, j, total)


@kernel
def step(at: Trial, p: Params, s: State) -> None:
    tiles, net = at.tiles, at.tiles.net
    hidden = net.sizes[1]
    n_lower = hidden * (net.n_inputs + 1)
    for k in range(n_lower, at.n):
        at.w[k] = fma(p.eta, at.downhill[k], at.w[k])
    at.gradient_passes += 1
    for tile in range(at.train.n_tiles):
        if cancelled(tiles):
            return
        x, z = inputs_of(net, at.train, tile), outputs_in(s.kept, tile)
        if s.kept.step:
            forward_above(net, at.w, z)
        else:
            forward(net, at.w, x, z)
        add_errors(tiles, z, at.train, tile)
        aim_hidden_units(at, p, s, z)
        add_layer_gradient(tiles.delta, hidden, x, net.n_inputs, at.downhill)
    for k in range(n_lower):
        at.w[k] = fma(p.eta, at.downhill[k], at.w[k])


def plan(settings: Settings, shape: Shape) -> Update:
    network = shape.network
    if len(network.hidden) != 1:
        raise InputError(f"dg needs exactly one hidden layer, which a {network} network lacks")
    if settings["hidden_target"] == "newton" and RANGES[network.activation][1] == math.inf:
        raise InputError(
            f"dg cannot clip its targets to {network.activation} units; "
            "use logistic, tanh or softsign, or dg:hidden_target=product"
        )
    return Update(State, evaluate=upper_gradient, step=step)


RULE = Rule("dg", "dual gradient descent", Params, plan, least_squares=True)
