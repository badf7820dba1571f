"""Nesterov's accelerated gradient, in the form that needs only the gradient at the weights.

v = momentum * v + eta * g
w += momentum * v + eta * g
"""

from typing import Annotated

from fastnn.lanes import Lanes, flush, fma, kernel
from fastnn.rules.definition import PerWeight, Rule, Update
from fastnn.rules.parameters import Descent, Fraction, Positive
from fastnn.rules.trial import Trial


class Params(Descent):
    eta: Annotated[Lanes, Positive(2.0, "learning rate, over the patterns", tune=(0.01, 30))]
    momentum: Annotated[Lanes, Fraction(0.9, "share of the last step kept", tune=(0, 0.98))]


class State:
    velocity: PerWeight


@kernel
def step(at: Trial, p: Params, s: State) -> None:
    rate = p.eta / at.train.count
    for k in range(at.n):
        push = rate * at.downhill[k]
        s.velocity[k] = flush(fma(p.momentum, s.velocity[k], push))
        at.w[k] += fma(p.momentum, s.velocity[k], push)


RULE = Rule("nesterov", "Nesterov's accelerated gradient", Params, Update(State, step=step))
