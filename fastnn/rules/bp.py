"""Backpropagation with momentum (Rumelhart, Hinton and Williams, 1986).

v = eta * sum(H'e) + momentum * v
w += v
"""

from typing import Annotated

from fastnn.lanes import Lanes, flush, fma, kernel
from fastnn.network import Shape
from fastnn.rules.definition import PerWeight, Rule, Update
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
from fastnn.rules.trial import Trial, evaluate_loss, pattern_gradient

MEAN = 1


def default_rate(settings: Settings, shape: Shape) -> float:
    """A summed gradient grows with the rows, and a linear output has the larger curvature."""
    squashed = shape.network.output_activation == "logistic"
    if settings["mode"] == "online":
        return 0.1 if squashed else 0.001
    rate = 2.0 if squashed else 0.05
    return rate / shape.n_patterns if settings["reduction"] == "sum" else rate


RATE = Depends("from the rows and the output units", default_rate)


class Params(Descent):
    eta: Annotated[Lanes, Positive(RATE, "learning rate", tune=(1e-4, 30))]
    momentum: Annotated[Lanes, Fraction(0.9, "share of the last step kept", tune=(0, 0.98))]
    mode: Mode
    reduction: Annotated[int, Choice(("sum", "mean"), "of the gradient over a batch")]
    order: Order


class State:
    velocity: PerWeight


@kernel
def move(at: Trial, eta: Lanes, momentum: Lanes, s: State) -> None:
    for k in range(at.n):
        velocity = flush(fma(eta, at.downhill[k], momentum * s.velocity[k]))
        s.velocity[k] = velocity
        at.w[k] += velocity


@kernel
def step(at: Trial, p: Params, s: State) -> None:
    move(at, p.eta / at.train.count if p.reduction == MEAN else p.eta, p.momentum, s)


@kernel
def learn(at: Trial, p: Params, s: State) -> None:
    pattern_gradient(at)
    move(at, p.eta, p.momentum, s)


UPDATES = {
    "batch": Update(State, step=step),
    "online": Update(State, evaluate=evaluate_loss, learn=learn),
}
RULE = Rule(
    "bp", "backpropagation with momentum", Params, lambda settings, _: UPDATES[settings["mode"]]
)
