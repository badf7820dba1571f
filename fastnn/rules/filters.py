"""H2, H-infinity and extended Kalman learning: one filter with three sets of defaults.

With `c = 1 - 1 / gamma^2`, for each pattern and each of its outputs:

    H  = the output's gradient at the linearisation point w0
    nu = target - output(w0) - H (w - w0)
    u  = P H';  q = H u
    w += u * nu / (1 + q)
    P -= c * u u' / (1 + c * q)

The defaults of `h2` and `hinf` for `p0`, `linearize` and `covariance` are fitted to the table of
Nishiyama and Watanabe, who do not give them. `ekf` is Singhal and Wu's (1988).
"""

import math
from typing import Annotated

from fastnn.lanes import Lanes, any_lane, clear, copy, dot, fma, kernel, select, sqrt
from fastnn.network import Shape
from fastnn.rules.definition import PerWeight, Rule, Update, WorkPerWeight
from fastnn.rules.least_squares import Linearised, factorise, linearise, solve, uses_gram
from fastnn.rules.parameters import Choice, Number, Positive, Settings
from fastnn.rules.symmetric import Triangle, add_to_diagonal, clear_triangle, update_and_multiply
from fastnn.rules.trial import (
    DIVERGED,
    Trial,
    end_trial,
    evaluate_loss,
    forward_pattern,
    output_gradient,
)

EPOCH, PATTERN = range(2)
RESET, KEEP = range(2)
# q cannot be negative. Below this it is no longer rounding: P has broken down.
LEAST_Q = -1e-3

P0 = "initial variance of each weight"
GAMMA = "H-infinity bound; inf is the Kalman filter"
NOISE = "added to P's diagonal after each pattern"


class Params:
    p0: Annotated[Lanes, Positive(12.0, P0, tune=(0.01, 1000))]
    gamma: Annotated[Lanes, Number(math.inf, GAMMA, low=1, includes_high=True, special=math.inf)]
    process_noise: Annotated[Lanes, Number(0.0, NOISE, special=0.0)]
    linearize: Annotated[
        int, Choice(("epoch", "pattern"), "w0 is the weights at the start of each")
    ]
    covariance: Annotated[int, Choice(("reset", "keep"), "P at the start of each epoch")]
    order: Annotated[int, Choice(("given", "shuffled"), "order of the patterns")]


class State:
    covariance: Triangle
    owed: PerWeight
    """`P` is really `covariance - owed owed'`: the subtraction shares the next product's pass."""
    origin: WorkPerWeight
    h: WorkPerWeight
    u: WorkPerWeight


@kernel
def correction_share(p: Params) -> Lanes:
    return 1.0 - 1.0 / (p.gamma * p.gamma)


@kernel
def reset(at: Trial, p: Params, s: State) -> None:
    clear_triangle(s.covariance, at.n)
    add_to_diagonal(s.covariance, at.n, p.p0)
    clear(s.owed, at.n)


@kernel
def begin_epoch(at: Trial, p: Params, s: State) -> None:
    if p.covariance == RESET:
        reset(at, p, s)
    copy(at.w, s.origin, at.n)


@kernel
def learn(at: Trial, p: Params, s: State) -> None:
    c = correction_share(p)
    if p.linearize == PATTERN:
        copy(at.w, s.origin, at.n)
    forward_pattern(at, s.origin)
    for output in range(at.tiles.net.n_outputs):
        nu = output_gradient(at, s.origin, output, s.h)
        if p.linearize == EPOCH or output > 0:
            for k in range(at.n):
                nu = fma(s.h[k], s.origin[k] - at.w[k], nu)
        update_and_multiply(s.covariance, at.n, -1.0, s.owed, s.h, s.u)
        q = dot(s.h, s.u, at.n)
        end_trial(at, q < LEAST_Q, DIVERGED)
        gain = select(q < LEAST_Q, 0.0, nu / (1.0 + q))
        root = select(q < LEAST_Q, 0.0, sqrt(c / fma(c, q, 1.0)))
        for k in range(at.n):
            at.w[k] = fma(s.u[k], gain, at.w[k])
            s.owed[k] = s.u[k] * root
    if any_lane(p.process_noise > 0.0):
        add_to_diagonal(s.covariance, at.n, p.process_noise)


class WholeEpoch:
    linear: Linearised


@kernel
def whole_epoch(at: Trial, p: Params, s: WholeEpoch) -> None:
    """The same epoch without `P`, where it starts afresh from one linearisation."""
    ridge = 1.0 / p.p0
    least_pivot = factorise(at, s.linear, ridge, correction_share(p))
    end_trial(at, least_pivot * p.p0 < 1.0 + LEAST_Q, DIVERGED)
    solve(at, s.linear, ridge)
    for k in range(at.n):
        at.w[k] += s.linear.step[k]


BY_PATTERN = Update(
    State, start=reset, evaluate=evaluate_loss, step=begin_epoch, learn=learn, jacobian=True
)
BY_EPOCH = Update(WholeEpoch, evaluate=linearise, step=whole_epoch)


def plan(settings: Settings, shape: Shape) -> Update:
    afresh = (settings["linearize"], settings["covariance"]) == ("epoch", "reset")
    if afresh and settings["process_noise"] == 0:
        order_is_moot = settings["gamma"] == math.inf
        if order_is_moot or (uses_gram(shape) and settings["order"] == "given"):
            return BY_EPOCH
    return BY_PATTERN


H2 = Rule("h2", "H2 learning: a Kalman filter, reset each epoch", Params, plan, least_squares=True)
HINF = H2.variant("hinf", "H-infinity learning", gamma={"default": 1.7, "tune": (1.05, 10)})
EKF = H2.variant(
    "ekf",
    "the extended Kalman filter",
    p0={"default": 10.0},
    process_noise={"default": 0.1, "tune": (1e-6, 1)},
    linearize={"default": "pattern"},
    covariance={"default": "keep"},
    order={"default": "shuffled"},
)
