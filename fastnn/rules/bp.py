"""Backpropagation with momentum (Rumelhart, Hinton and Williams, 1986).

v = eta * sum(H'e) + momentum * v
w += v,  or with nesterov,  w += eta * sum(H'e) + momentum * v
"""

from typing import Annotated

from fastnn.lanes import Lanes, Vector, fill, flush, fma, kernel
from fastnn.network import Shape
from fastnn.network.layers import each_derivative
from fastnn.rules.definition import PerWeight, Rule, Update
from fastnn.rules.extras import STEPPING
from fastnn.rules.parameters import (
    Choice,
    Depends,
    Descent,
    Fraction,
    Mode,
    Order,
    Positive,
    Settings,
)
from fastnn.rules.stepping import over_weights, planner, rows_at_once
from fastnn.rules.trial import (
    Trial,
    backpropagate_pattern,
    evaluate_loss,
    needs_stored_gradient,
    pattern_gradient,
)

MEAN = 1


def default_rate(settings: Settings, shape: Shape) -> float:
    """A summed gradient grows with the rows, and a linear output has the larger curvature."""
    squashed = shape.network.output_activation == "logistic"
    online, rate = (0.1, 2.0) if squashed else (0.001, 0.05)
    if settings["mode"] == "online":
        return online
    rows = rows_at_once(settings, shape)
    if rows < shape.n_patterns:
        rate = min(rate, online * rows)  # a small batch is noisy
    return rate / rows if settings["reduction"] == "sum" else rate


RATE = Depends("from the rows and the output units", default_rate)


class Params(Descent):
    eta: Annotated[Lanes, Positive(RATE, "learning rate", tune=(1e-4, 30))]
    momentum: Annotated[Lanes, Fraction(0.9, "share of the last step kept", tune=(0, 0.98))]
    mode: Mode
    reduction: Annotated[int, Choice(("sum", "mean"), "of the gradient over a batch")]
    order: Order
    EXTRAS = STEPPING


class State:
    velocity: PerWeight


@kernel
def move_weight(motion: tuple[Vector, Vector, Lanes, Lanes], k: int, downhill: Lanes) -> None:
    w, velocity, eta, momentum = motion
    change = flush(fma(eta, downhill, momentum * velocity[k]))
    velocity[k] = change
    w[k] += change


@kernel
def _move_plainly(at: Trial, s: State, rates: tuple[Lanes, Lanes], first: int, end: int) -> None:
    motion = at.w, s.velocity, rates[0], rates[1]
    for k in range(first, end):
        move_weight(motion, k, at.downhill[k])


@kernel
def move(at: Trial, eta: Lanes, p: Params, s: State) -> None:
    over_weights(_move_plainly, at, s, (eta, p.momentum), 0, at.n)


@kernel
def divisor(at: Trial, p: Params, s: State, rows: Lanes) -> Lanes:
    return rows if p.reduction == MEAN else fill(rows, 1.0)


@kernel
def move_layer(
    at: Trial, p: Params, s: State, rows: Lanes, first: int, end: int, rate: Lanes, nesterov: bool
) -> None:
    eta, momentum = rate / rows, p.momentum
    if not nesterov:
        _move_plainly(at, s, (eta, momentum), first, end)
        return
    for k in range(first, end):
        s.velocity[k] = change = flush(fma(eta, at.downhill[k], momentum * s.velocity[k]))
        at.w[k] += fma(eta, at.downhill[k], momentum * change)


@kernel
def step(at: Trial, p: Params, s: State) -> None:
    move(at, p.eta / at.train.count if p.reduction == MEAN else p.eta, p, s)


@kernel
def learn(at: Trial, p: Params, s: State) -> None:
    if needs_stored_gradient(at):
        pattern_gradient(at)
        move(at, p.eta, p, s)
    else:  # the same, without storing the gradient
        backpropagate_pattern(at)
        pattern, motion = at.pattern, (at.w, s.velocity, p.eta, p.momentum)
        each_derivative(at.tiles.net, pattern.x, pattern.z, pattern.delta, move_weight, motion)


UPDATES = {
    "batch": Update(State, step=step),
    "online": Update(State, evaluate=evaluate_loss, learn=learn),
}
RULE = Rule("bp", "backpropagation with momentum", Params, planner(UPDATES, divisor, move_layer))
