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
from dataclasses import replace
from typing import Annotated

from fastnn.lanes import TILE, Lanes, Size, Vector, any_lane, copy, fma, kernel, select, sqrt
from fastnn.lanes.faces import scalar, stack, tail, unstack
from fastnn.lanes.functions import long_dot
from fastnn.network import Shape
from fastnn.network.shape import padded
from fastnn.rules.definition import Rule, Update, WorkPerWeight
from fastnn.rules.least_squares import (
    Linearised,
    factorise,
    is_matrix_bound,
    linearise,
    row_count,
    solve,
    uses_gram,
)
from fastnn.rules.parameters import Choice, Depends, Number, Positive, Settings
from fastnn.rules.symmetric import (
    Triangle,
    add_outer_products,
    add_to_diagonal,
    clear_triangle,
    multiply,
    whole_tiles,
)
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
# Corrections to P wait until there are this many, so that it is rewritten less often.
DELAY = 8

# A whole epoch from one linearisation is a ridge step, and J'J outgrows a fixed ridge.
VARIANCE = Depends(
    "12, or 2400 / patterns if that is less", lambda _, shape: min(12, 2400 / shape.n_patterns)
)
P0 = "initial variance of each weight"
GAMMA = "H-infinity bound; inf is the Kalman filter"
NOISE = "added to P's diagonal after each pattern"


class Params:
    p0: Annotated[Lanes, Positive(VARIANCE, P0, tune=(0.01, 1000))]
    gamma: Annotated[Lanes, Number(math.inf, GAMMA, low=1, includes_high=True, special=math.inf)]
    process_noise: Annotated[Lanes, Number(0.0, NOISE, special=0.0)]
    linearize: Annotated[
        int, Choice(("epoch", "pattern"), "w0 is the weights at the start of each")
    ]
    covariance: Annotated[int, Choice(("reset", "keep"), "P at the start of each epoch")]
    order: Annotated[int, Choice(("given", "shuffled"), "order of the patterns")]


class State:
    covariance: Triangle
    owed: Annotated[Vector, Size(lambda shape: DELAY * padded(shape.n_weights))]
    """The latest rows' corrections `v`. `P` is `covariance` less each `v v'`."""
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


@kernel
def begin_epoch(at: Trial, p: Params, s: State) -> None:
    if p.covariance == RESET:
        reset(at, p, s)
    else:
        add_outer_products(s.covariance, at.n, -1.0, s.owed, row_count(at) % DELAY)
    copy(at.w, s.origin, at.n)


@kernel
def times_covariance(at: Trial, s: State, waiting: int) -> None:
    """`u = P h`."""
    multiply(s.covariance, at.n, s.h, s.u)
    for row in range(waiting):
        owed = tail(s.owed, row * whole_tiles(at.n))
        overlap = long_dot(owed, s.h, at.n)
        for k in range(0, at.n, TILE):
            unstack(s.u, k, 1, fma(stack(owed, k, 1), -overlap, stack(s.u, k, 1)))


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
        waiting = (scalar(at.visit) * at.tiles.net.n_outputs + output) % DELAY
        times_covariance(at, s, waiting)
        q = long_dot(s.h, s.u, at.n)
        end_trial(at, q < LEAST_Q, DIVERGED)
        gain = select(q < LEAST_Q, 0.0, nu / (1.0 + q))
        root = select(q < LEAST_Q, 0.0, sqrt(c / fma(c, q, 1.0)))
        owed = tail(s.owed, waiting * whole_tiles(at.n))
        for k in range(at.n):
            at.w[k] = fma(s.u[k], gain, at.w[k])
            owed[k] = s.u[k] * root
        if waiting == DELAY - 1:
            add_outer_products(s.covariance, at.n, -1.0, s.owed, DELAY)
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
    State,
    start=reset,
    evaluate=evaluate_loss,
    step=begin_epoch,
    learn=learn,
    jacobian=True,
    narrow=True,
)
BY_EPOCH = Update(WholeEpoch, evaluate=linearise, step=whole_epoch)


def plan(settings: Settings, shape: Shape) -> Update:
    afresh = (settings["linearize"], settings["covariance"]) == ("epoch", "reset")
    if afresh and settings["process_noise"] == 0:
        order_is_moot = settings["gamma"] == math.inf
        if order_is_moot or (uses_gram(shape) and settings["order"] == "given"):
            return replace(BY_EPOCH, narrow=is_matrix_bound(shape))
    return BY_PATTERN


H2 = Rule(
    "h2",
    "H2 learning: a Kalman filter, reset each epoch",
    Params,
    plan,
    least_squares=True,
    has_matrix=True,
)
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
