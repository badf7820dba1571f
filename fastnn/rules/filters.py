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

from fastnn.lanes import TILE, Lanes, Scratch, Size, Vector, any_lane, fma, kernel, select, sqrt
from fastnn.lanes.functions import long_dot
from fastnn.lanes.primitives import scalar, stack, tail, unstack
from fastnn.network import Shape
from fastnn.network.shape import padded
from fastnn.rules.definition import PerWeight, Rule, Update
from fastnn.rules.least_squares import (
    Linearised,
    evaluate_residuals,
    factorise,
    form_matrix,
    in_form,
    row_count,
    solve,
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
# Up to so many rows a weight, eliminating them is less work than updating P for each.
GRAM_REACH, MOST_GRAM_ROWS = 2.5, 1000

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


ROWS = Size(lambda shape: DELAY * padded(shape.n_weights))


class State:
    covariance: Triangle
    owed: Annotated[Vector, ROWS]
    """The latest rows' corrections `v`. `P` is `covariance` less each `v v'`."""
    moved: PerWeight
    """`w - w0`."""
    h: Annotated[Vector, ROWS, Scratch]
    errors: Annotated[Vector, Size(lambda shape: DELAY), Scratch]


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


@kernel
def absorb(at: Trial, p: Params, s: State, row: int) -> None:
    """Filter one row, whose place in `owed` holds `covariance * h`."""
    c, length = correction_share(p), whole_tiles(at.n)
    h, u = tail(s.h, row * length), tail(s.owed, row * length)
    for earlier in range(row):
        owed = tail(s.owed, earlier * length)
        overlap = long_dot(owed, h, at.n)
        for k in range(0, at.n, TILE):
            unstack(u, k, 1, fma(stack(owed, k, 1), -overlap, stack(u, k, 1)))
    q, nu = long_dot(h, u, at.n), s.errors[row] - long_dot(h, s.moved, at.n)
    end_trial(at, q < LEAST_Q, DIVERGED)
    gain = select(q < LEAST_Q, 0.0, nu / (1.0 + q))
    root = select(q < LEAST_Q, 0.0, sqrt(c / fma(c, q, 1.0)))
    for k in range(0, at.n, TILE):
        tile = stack(u, k, 1)
        unstack(s.moved, k, 1, fma(tile, gain, stack(s.moved, k, 1)))
        unstack(u, k, 1, tile * root)


@kernel
def learn(at: Trial, p: Params, s: State) -> None:
    """`at.w` stays at the linearisation point, so rows can wait and share a pass over P."""
    outputs, length, visit = at.tiles.net.n_outputs, whole_tiles(at.n), scalar(at.visit)
    noisy = any_lane(p.process_noise > 0.0)
    relinearises = p.linearize == PATTERN or visit == at.train.count - 1
    forward_pattern(at)
    for output in range(outputs):
        last = (visit * outputs + output) % DELAY
        s.errors[last] = output_gradient(at, output, tail(s.h, last * length))
        if last == DELAY - 1 or (output == outputs - 1 and (noisy or relinearises)):
            first = max(last - output, 0) if noisy or p.linearize == PATTERN else 0
            h, u = tail(s.h, first * length), tail(s.owed, first * length)
            multiply(s.covariance, at.n, h, u, last + 1 - first)
            for row in range(first, last + 1):
                absorb(at, p, s, row)
        if last == DELAY - 1:
            add_outer_products(s.covariance, at.n, -1.0, s.owed, DELAY)
    if relinearises:
        for k in range(at.n):
            at.w[k] += s.moved[k]
            s.moved[k] = 0.0
    if noisy:
        add_to_diagonal(s.covariance, at.n, p.process_noise)


class WholeEpoch:
    linear: Linearised


@kernel
def whole_epoch(at: Trial, p: Params, s: WholeEpoch) -> None:
    """The same epoch without `P`, where it starts afresh from one linearisation."""
    form_matrix(at, p, s)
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
    heavy=True,
)
BY_EPOCH = Update(WholeEpoch, evaluate=evaluate_residuals, step=whole_epoch)


def plan(settings: Settings, shape: Shape) -> Update:
    afresh = (settings["linearize"], settings["covariance"]) == ("epoch", "reset")
    if afresh and settings["process_noise"] == 0:
        rows, n = shape.n_rows, shape.n_weights
        if settings["gamma"] == math.inf:  # the order of the rows is moot
            return in_form(BY_EPOCH, shape, is_gram=rows <= n)
        if settings["order"] == "given" and rows <= max(n, min(GRAM_REACH * n, MOST_GRAM_ROWS)):
            return in_form(BY_EPOCH, shape, is_gram=True)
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
