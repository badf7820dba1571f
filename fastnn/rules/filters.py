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

from fastnn.lanes import TILE, EpochScratch, Lanes, Size, Vector, any_lane, fma, kernel, select
from fastnn.lanes.functions import long_dot
from fastnn.lanes.primitives import in_tiles, scalar, sqrt
from fastnn.matrices.covariance import LargeCovariance
from fastnn.network import Shape
from fastnn.rules.definition import PerWeight, Rule, Update
from fastnn.rules.least_squares import (
    Linearised,
    evaluate_residuals,
    factorise,
    form_matrix,
    has_gram_form,
    in_form,
    row_count,
    solve,
)
from fastnn.rules.parameters import Choice, Depends, Number, Positive, Settings
from fastnn.rules.symmetric import (
    SLOTS,
    Covariance,
    correct,
    row_in,
    settle,
    submit_row,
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
# With at most this many rows for each weight, and this many in all, eliminating the Gram matrix
# is less work than updating P row by row.
GRAM_REACH, LARGE_GRAM_REACH, MOST_GRAM_ROWS = 2.5, 1.75, 1000
# With more, the matrices of a vector of trials outgrow the cache.
MOST_SMALL_WEIGHTS = 176

# An epoch from one linearisation is a step with the ridge 1 / p0. J'J grows with the patterns, so
# the ridge must grow too if it is to hold the step back.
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
    P: Covariance
    moved: PerWeight
    """`w - w0`. `at.w` itself stays at `w0`, so that a row can wait for those after it."""
    errors: Annotated[Vector, Size(lambda shape: SLOTS), EpochScratch]
    """`target - output(w0)`, for the row in each of `P`'s slots."""


class LargeState(State):
    P: LargeCovariance  # type: ignore[assignment]


@kernel
def correction_share(p: Params) -> Lanes:
    return 1.0 - 1.0 / (p.gamma * p.gamma)


@kernel
def reset(at: Trial, p: Params, s: State) -> None:
    s.P.clear(s.P.stored, at.n)
    s.P.add_to_diagonal(s.P.stored, at.n, p.p0)


@kernel
def begin_epoch(at: Trial, p: Params, s: State) -> None:
    if p.covariance == RESET:
        reset(at, p, s)
    else:
        settle(s.P, at.n, row_count(at) % SLOTS)


@kernel
def filter_row(context: tuple[Trial, Params, State], slot: int, h: Vector, u: Vector) -> None:
    """The formula, given `H` and `u = P H'`."""
    at, p, s = context
    c = correction_share(p)
    q = s.P.dot(h, u, at.n)
    nu = s.errors[slot] - long_dot(h, s.moved, at.n)
    broken = q < LEAST_Q
    end_trial(at, broken, DIVERGED)
    gain = select(broken, 0.0, nu / (1.0 + q))
    root = select(broken, 0.0, sqrt(c / fma(c, q, 1.0)))
    correct(u, at.n, s.moved, gain, root)  # w += gain * u;  P -= root^2 * u u'


@kernel
def move_w0(at: Trial, s: State) -> None:
    """The last tile's padding is left alone, since the lane's next trial would inherit a NaN."""
    w, moved = in_tiles(at.w), in_tiles(s.moved)
    for k in range(at.n // TILE):
        w[k], moved[k] = w[k] + moved[k], 0.0
    for k in range(at.n & -TILE, at.n):
        at.w[k], s.moved[k] = at.w[k] + s.moved[k], 0.0


@kernel
def learn(at: Trial, p: Params, s: State) -> None:
    """Rows wait in `P`, but must be filtered before `w0` moves or noise is added."""
    outputs, visit = at.tiles.net.n_outputs, scalar(at.visit)
    noisy = any_lane(p.process_noise > 0.0)
    relinearises = p.linearize == PATTERN or visit == at.train.count - 1
    forward_pattern(at)
    for output in range(outputs):
        slot = (visit * outputs + output) % SLOTS
        s.errors[slot] = output_gradient(at, output, row_in(s.P, at.n, slot))
        waiting = output if noisy or p.linearize == PATTERN else slot
        is_urgent = output == outputs - 1 and (noisy or relinearises)
        submit_row(s.P, at.n, slot, waiting, is_urgent, filter_row, (at, p, s))
    if relinearises:
        move_w0(at, s)
    if noisy:
        s.P.add_to_diagonal(s.P.stored, at.n, p.process_noise)


class WholeEpoch:
    linear: Linearised


@kernel
def whole_epoch(at: Trial, p: Params, s: WholeEpoch) -> None:
    """Where `P` is reset and `w0` holds for the epoch, one elimination filters all the rows."""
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
LARGE_BY_PATTERN = replace(BY_PATTERN, state=LargeState, has_octets=True)
BY_EPOCH = Update(WholeEpoch, evaluate=evaluate_residuals, step=whole_epoch)


def plan(settings: Settings, shape: Shape) -> Update:
    is_large = shape.n_weights > MOST_SMALL_WEIGHTS and shape.numerics_version > 3
    afresh = (settings["linearize"], settings["covariance"]) == ("epoch", "reset")
    if afresh and settings["process_noise"] == 0:
        rows, n = shape.n_rows, shape.n_weights
        if settings["gamma"] == math.inf:  # then the order of the rows does not matter
            return in_form(BY_EPOCH, shape, is_gram=rows <= n)
        reach = LARGE_GRAM_REACH if is_large else GRAM_REACH
        are_few = rows <= max(n, min(reach * n, MOST_GRAM_ROWS))
        if settings["order"] == "given" and are_few and has_gram_form(shape):
            return in_form(BY_EPOCH, shape, is_gram=True)
    return LARGE_BY_PATTERN if is_large else BY_PATTERN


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
