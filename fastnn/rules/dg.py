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
from fastnn.lanes import Lanes, Scratch, Size, at_least, at_most, clear, fill, fma, kernel
from fastnn.lanes.faces import Tiles, tail
from fastnn.network import Shape
from fastnn.network.activations import times_derivative
from fastnn.network.layers import add_layer_gradient, outputs_of
from fastnn.network.passes import cancelled, inputs_of, measure_tile, sweep_rows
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
    output_slopes: Annotated[Tiles, Size(lambda shape: shape.n_outputs), Scratch]


@kernel
def upper_gradient(at: Trial, p: Any, s: Any) -> None:
    at.gradient_passes += 1
    sweep_rows(at.tiles, at.w, at.train, at.downhill, 1)
    at.loss = at.tiles.sse


@kernel
def aim_hidden_units(at: Trial, p: Params, s: State) -> None:
    """After `measure_tile`: leave `T - z` in the hidden units' `delta`."""
    net, z, delta = at.tiles.net, at.tiles.z, at.tiles.delta
    hidden, errors = net.sizes[1], outputs_of(net, delta)
    upper = tail(at.w, hidden * (net.n_inputs + 1))
    for i in range(net.n_outputs):
        s.output_slopes[i] = 1.0
    times_derivative(
        net.output_activation, net.slope, outputs_of(net, z), s.output_slopes, net.n_outputs
    )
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
            delta[j] = at_most(at_least(fma(total, share, z[j]), lowest), 1.0) - z[j]
        else:
            delta[j] = total * share


@kernel
def step(at: Trial, p: Params, s: State) -> None:
    tiles, net = at.tiles, at.tiles.net
    hidden = net.sizes[1]
    n_lower = hidden * (net.n_inputs + 1)
    for k in range(n_lower, at.n):
        at.w[k] = fma(p.eta, at.downhill[k], at.w[k])
    at.gradient_passes += 1
    clear(at.downhill, n_lower)
    for tile in range(at.train.n_tiles):
        if cancelled(tiles):
            return
        measure_tile(tiles, at.w, at.train, tile)
        aim_hidden_units(at, p, s)
        times_derivative(net.activation, net.slope, tiles.z, tiles.delta, hidden)
        x = inputs_of(net, at.train, tile)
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
