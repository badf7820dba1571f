"""Adam (Kingma and Ba, 2015), on the mean gradient of a batch or on one pattern's.

m = beta1 * m + (1 - beta1) * g
v = beta2 * v + (1 - beta2) * g^2
w += eta * m / (sqrt(v) + epsilon),  with m and v corrected for their start at 0

With nesterov, `m` is replaced by the value that it would have if `g` came once more (Dozat, 2016).
"""

from typing import Annotated, Any

from fastnn.lanes import Lanes, fill, flush, fma, kernel, sqrt
from fastnn.network import Shape
from fastnn.rules.definition import PerWeight, Rule, Update
from fastnn.rules.extras import STEPPING
from fastnn.rules.parameters import Depends, Descent, Fraction, Mode, Order, Positive, Settings
from fastnn.rules.stepping import over_weights, planner, rows_at_once
from fastnn.rules.trial import Trial, evaluate_loss, pattern_gradient


def default_rate(settings: Settings, shape: Shape) -> float:
    """The fewer the rows behind an update, the noisier it is."""
    rows = rows_at_once(settings, shape)
    if settings["mode"] == "batch" and rows == shape.n_patterns:
        return 0.02
    return min(0.003 * rows**0.25, 0.02)


RATE = Depends("0.02; down to 0.003 for smaller batches", default_rate)


class Params(Descent):
    eta: Annotated[Lanes, Positive(RATE, "learning rate", tune=(1e-4, 3))]
    beta1: Annotated[Lanes, Fraction(0.9, "memory of the mean gradient", tune=(0, 0.98))]
    beta2: Annotated[Lanes, Fraction(0.999, "memory of its square")]
    epsilon: Annotated[Lanes, Positive(1e-8, "guards the division")]
    mode: Mode
    order: Order
    EXTRAS = STEPPING


class State:
    mean: PerWeight
    square: PerWeight
    mean_share: Lanes
    """`1 - beta1^updates`."""
    square_share: Lanes


@kernel
def begin(at: Trial, p: Params, s: State, rows: Lanes) -> tuple[Lanes, Lanes]:
    """Count an update. Returns the gradient's scale, and the root that corrects `v`."""
    s.mean_share = fma(p.beta1, s.mean_share, 1.0 - p.beta1)
    s.square_share = fma(p.beta2, s.square_share, 1.0 - p.beta2)
    return 1.0 / rows, sqrt(s.square_share)


@kernel
def move(
    at: Trial, p: Params, s: State, begun: tuple[Lanes, Lanes], first: int, end: int, eta: Lanes,
    nesterov: bool,
) -> None:  # fmt: skip
    (scale, root), beta1, beta2 = begun, p.beta1, p.beta2
    rate, guard = eta * root / s.mean_share, p.epsilon * root
    to_mean, to_square = (1.0 - beta1) * scale, (1.0 - beta2) * scale * scale
    ahead = beta1 * s.mean_share / fma(beta1, s.mean_share, 1.0 - beta1) if nesterov else beta1
    for k in range(first, end):
        g = at.downhill[k]
        mean = flush(fma(to_mean, g, beta1 * s.mean[k]))
        square = flush(fma(to_square * g, g, beta2 * s.square[k]))
        s.mean[k], s.square[k] = mean, square
        if nesterov:
            mean = fma(to_mean, g, ahead * mean)
        at.w[k] = fma(rate, mean / (sqrt(square) + guard), at.w[k])


@kernel
def _move_plainly(at: Trial, s: State, context: tuple[Params, Any], first: int, end: int) -> None:
    p, begun = context
    move(at, p, s, begun, first, end, p.eta, False)


@kernel
def step(at: Trial, p: Params, s: State) -> None:
    over_weights(_move_plainly, at, s, (p, begin(at, p, s, fill(p.eta, at.train.count))), 0, at.n)


@kernel
def learn(at: Trial, p: Params, s: State) -> None:
    pattern_gradient(at)
    over_weights(_move_plainly, at, s, (p, begin(at, p, s, fill(p.eta, 1.0))), 0, at.n)


UPDATES = {
    "batch": Update(State, step=step),
    "online": Update(State, evaluate=evaluate_loss, learn=learn),
}
RULE = Rule("adam", "Adam", Params, planner(UPDATES, begin, move))
