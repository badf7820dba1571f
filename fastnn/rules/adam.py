"""Adam (Kingma and Ba, 2015), on the mean gradient of a batch or on one pattern's.

m = beta1 * m + (1 - beta1) * g
v = beta2 * v + (1 - beta2) * g^2
w += eta * m / (sqrt(v) + epsilon),  with m and v corrected for their start at 0
"""

from typing import Annotated

from fastnn.lanes import Lanes, fill, flush, fma, kernel, sqrt
from fastnn.rules.definition import PerWeight, Rule, Update
from fastnn.rules.parameters import Depends, Descent, Fraction, Mode, Order, Positive
from fastnn.rules.trial import Trial, evaluate_loss, pattern_gradient

RATE = Depends(
    "0.02; online 0.003", lambda settings, _: 0.02 if settings["mode"] == "batch" else 0.003
)


class Params(Descent):
    eta: Annotated[Lanes, Positive(RATE, "learning rate", tune=(1e-4, 3))]
    beta1: Annotated[Lanes, Fraction(0.9, "memory of the mean gradient", tune=(0, 0.98))]
    beta2: Annotated[Lanes, Fraction(0.999, "memory of its square")]
    epsilon: Annotated[Lanes, Positive(1e-8, "guards the division")]
    mode: Mode
    order: Order


class State:
    mean: PerWeight
    square: PerWeight
    mean_share: Lanes
    """`1 - beta1^updates`."""
    square_share: Lanes


@kernel
def move(at: Trial, p: Params, s: State, scale: Lanes) -> None:
    s.mean_share = fma(p.beta1, s.mean_share, 1.0 - p.beta1)
    s.square_share = fma(p.beta2, s.square_share, 1.0 - p.beta2)
    root = sqrt(s.square_share)
    rate, guard = p.eta * root / s.mean_share, p.epsilon * root
    to_mean, to_square = (1.0 - p.beta1) * scale, (1.0 - p.beta2) * scale * scale
    for k in range(at.n):
        g = at.downhill[k]
        mean = flush(fma(to_mean, g, p.beta1 * s.mean[k]))
        square = flush(fma(to_square * g, g, p.beta2 * s.square[k]))
        s.mean[k], s.square[k] = mean, square
        at.w[k] = fma(rate, mean / (sqrt(square) + guard), at.w[k])


@kernel
def step(at: Trial, p: Params, s: State) -> None:
    move(at, p, s, 1.0 / fill(p.eta, at.train.count))


@kernel
def learn(at: Trial, p: Params, s: State) -> None:
    pattern_gradient(at)
    move(at, p, s, fill(p.eta, 1.0))


UPDATES = {
    "batch": Update(State, step=step),
    "online": Update(State, evaluate=evaluate_loss, learn=learn),
}
RULE = Rule("adam", "Adam", Params, lambda settings, _: UPDATES[settings["mode"]])
