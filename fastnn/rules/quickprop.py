"""Quickprop (Fahlman, 1988).

Each weight jumps to the vertex of the parabola through its last two gradients, by at most `mu`
times its last step. A plain gradient step starts it off, and helps while it still goes downhill.

This is the update alone, on the true gradient. Fahlman's program also adds an offset to the
logistic's derivative, can stretch errors by atanh and divide the rate by a unit's fan-in, and has a
threshold below which it takes momentum steps. So his counts of epochs do not carry over.
"""

from typing import Annotated

from fastnn.lanes import Lanes, flush, fma, kernel, select, sign
from fastnn.rules.definition import PerWeight, Rule, Update
from fastnn.rules.parameters import Depends, Descent, Positive
from fastnn.rules.trial import Trial

RATE = Depends(
    "from the output units",
    lambda _, shape: 2.0 if shape.network.output_activation == "logistic" else 0.1,
)


class Params(Descent):
    eta: Annotated[Lanes, Positive(RATE, "learning rate, over the patterns", tune=(0.001, 100))]
    mu: Annotated[Lanes, Positive(1.75, "largest growth of a step", tune=(1, 3))]


class State:
    last_step: PerWeight
    last_downhill: PerWeight


@kernel
def step(at: Trial, p: Params, s: State) -> None:
    rate, limit = p.eta / at.train.count, p.mu / (1.0 + p.mu)
    for k in range(at.n):
        g, last_g, last = at.downhill[k], s.last_downhill[k], s.last_step[k]
        way = sign(last)
        too_far = way * g >= way * last_g * limit
        jump = last * select(too_far, p.mu, g / (last_g - g))
        jump = flush(select((way == 0.0) | (way * g > 0.0), fma(rate, g, jump), jump))
        s.last_step[k], s.last_downhill[k] = jump, g
        at.w[k] += jump


RULE = Rule(
    "quickprop",
    "Fahlman's quickprop update, on the true gradient",
    Params,
    Update(State, step=step),
)
