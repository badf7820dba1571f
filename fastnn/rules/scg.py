"""Scaled conjugate gradient (Moller, 1993).

A second gradient, a short way along the direction, gives the curvature there. That, damped as in
Levenberg-Marquardt, sets the step without a line search. A rejected step is an epoch too.
"""

from typing import Annotated

from fastnn.lanes import Lanes, any_lane, copy, dot, fill, fma, is_finite, kernel, only, select
from fastnn.lanes.faces import at_least, sqrt
from fastnn.rules.definition import PerWeight, Rule, Update, WorkPerWeight
from fastnn.rules.parameters import Depends, Descent, Positive
from fastnn.rules.trial import STALLED, Trial, end_trial, gradient_at, loss_at

MIN_DAMPING, MAX_DAMPING = 1e-30, 1e30
SIGMA = Depends("5e-5; 3e-3 in float32", lambda _, s: 5e-5 if s.dtype == "float64" else 3e-3)


class Params(Descent):
    sigma: Annotated[Lanes, Positive(SIGMA, "distance over which the curvature is measured")]
    damping: Annotated[Lanes, Positive(5e-7, "initial damping", tune=(1e-8, 1))]


class State:
    direction: PerWeight
    last_downhill: PerWeight
    nearby_downhill: WorkPerWeight
    damping: Lanes
    curvature: Lanes
    slope: Lanes
    """Along the last direction. 0 makes the next one the steepest."""
    rejected: Lanes
    since_restart: Lanes


@kernel
def start(at: Trial, p: Params, s: State) -> None:
    s.damping = p.damping


@kernel
def new_direction(at: Trial, p: Params, s: State) -> None:
    change = fill(at.w, 0.0)
    for k in range(at.n):
        change = fma(at.downhill[k], at.downhill[k] - s.last_downhill[k], change)
    beta = select((s.since_restart == 0.0) | (s.slope == 0.0), 0.0, change / s.slope)
    for k in range(at.n):
        s.direction[k] = fma(beta, s.direction[k], at.downhill[k])
        s.last_downhill[k] = at.downhill[k]
    distance = p.sigma / sqrt(dot(s.direction, s.direction, at.n))
    for k in range(at.n):
        at.probe[k] = fma(distance, s.direction[k], at.w[k])
    gradient_at(at, at.probe, s.nearby_downhill)
    change = fill(at.w, 0.0)
    for k in range(at.n):
        change = fma(s.direction[k], at.downhill[k] - s.nearby_downhill[k], change)
    s.curvature = change / distance


@kernel
def step(at: Trial, p: Params, s: State) -> None:
    moved = s.rejected == 0.0
    if any_lane(moved):
        new_direction(only(at, moved), p, only(s, moved))
    s.since_restart = select(s.since_restart + 1.0 < at.n, s.since_restart + 1.0, 0.0)
    length2, slope = dot(s.direction, s.direction, at.n), dot(s.direction, at.downhill, at.n)
    delta = fma(s.damping, length2, s.curvature)
    damping = select(delta <= 0.0, 2.0 * (s.damping - delta / length2), s.damping)
    delta = select(delta <= 0.0, -s.curvature, delta)

    distance = slope / delta
    for k in range(at.n):
        at.probe[k] = fma(distance, s.direction[k], at.w[k])
    fall = at.loss - loss_at(at, at.probe)
    ratio = select(is_finite(fall), delta * fall / (slope * slope), -1.0)  # actual over predicted
    level = slope * slope == 0.0
    accepted = (ratio >= 0.0) & ~level
    copy(at.probe, only(at, accepted).w, at.n)

    damping = select(ratio >= 0.75, at_least(damping / 4.0, MIN_DAMPING), damping)
    damping = select(ratio < 0.25, damping + delta * (1.0 - ratio) / length2, damping)
    end_trial(at, select(level, s.slope, 1.0) == 0.0, STALLED)  # even the steepest is level
    s.damping = select(level, s.damping, damping)
    s.slope = select(level, 0.0, slope)
    s.rejected = select(accepted | level, 0.0, fill(slope, 1.0))
    end_trial(at, ~(s.damping < MAX_DAMPING), STALLED)


RULE = Rule(
    "scg",
    "Moller's scaled conjugate gradient",
    Params,
    Update(State, start=start, step=step),
    patience=20,
)
