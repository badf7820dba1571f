"""The equal-interval V-shaped three-point line search, as one state machine for each lane.

Step out from `t` by `a`, and turn round if that is uphill. Double `a` while the loss falls, halve
it once to even the V, then begin again with a tenth of it, until it is below `alpha_solv`.
"""

import math
from typing import Annotated, Any

from fastnn.lanes import Lanes, Mask, any_lane, at_most, fill, fma, is_finite, kernel, only, select
from fastnn.lanes.primitives import active
from fastnn.network import Shape
from fastnn.network.layers import layer_of
from fastnn.network.line import Line, draw_line, measure_on_line, saved_tiles
from fastnn.rules.definition import PerWeight
from fastnn.rules.parameters import Descent, Positive
from fastnn.rules.trial import STALLED, Trial, end_trial, loss_at, with_decay

STEPPING_OUT, TURNED, DOUBLING, EVENING = 0.0, 1.0, 2.0, 3.0
MAX_ROUNDS = 100.0
# A loss from the line's saved sums differs in its last bits from that of a whole pass. At a minimum
# the search would go on finding falls that are only rounding, so such setbacks are counted, and
# enough of them stall the trial. A loss below `REAL_FALL` times the lowest resets the count.
MAX_SETBACKS, REAL_FALL = 10.0, 1 - 1e-12


class SearchParams(Descent):
    alpha0: Annotated[Lanes, Positive(1e-5, "first step of the line search")]
    alpha_solv: Annotated[Lanes, Positive(1e-3, "the search ends with a step below this")]
    alpha_ceil: Annotated[Lanes, Positive(1e20, "a step above this means there is no minimum")]


class Search:
    t: Lanes
    """The lowest point so far."""
    height: Lanes
    """The loss there."""
    a: Lanes
    """The step from there to the point that is tried next."""
    stage: Lanes
    rounds: Lanes


class Searching:
    """The state of a rule that searches along `direction`."""

    direction: PerWeight
    search: Search
    line: Line
    lowest: Lanes
    """The lowest loss that a whole pass has given."""
    setbacks: Lanes
    """Searches since the last real fall that raised the loss, or whose fall did not show."""


@kernel
def begin_search(search: Search, p: SearchParams, loss: Lanes) -> None:
    search.t = search.rounds = fill(loss, 0.0)
    search.stage = fill(loss, STEPPING_OUT)
    search.height = select(is_finite(loss), loss, math.inf)
    search.a = p.alpha0


@kernel
def advance(search: Search, p: SearchParams, loss: Lanes) -> Mask:
    """Take in the loss at `t + a`. Returns the lanes whose `t` is final."""
    stage, a = search.stage, search.a
    loss = select(is_finite(loss), loss, math.inf)
    lower = loss < search.height
    flat = (stage == STEPPING_OUT) & (loss == search.height)
    t = select(lower | flat, search.t + a, search.t)

    turn = (stage == STEPPING_OUT) & ~lower
    double = lower & (stage != EVENING)
    even = (stage == DOUBLING) & ~lower
    refine = ~(turn | double | even)
    rounds = select(refine, search.rounds + 1.0, search.rounds)
    settled = refine & (((abs(a) < p.alpha_solv) & (t != 0.0)) | (rounds >= MAX_ROUNDS))
    unbounded = double & (abs(a + a) > p.alpha_ceil)

    search.t, search.rounds = t, rounds
    search.height = select(lower, loss, search.height)
    search.a = select(turn, -a, select(double, a + a, select(even, 0.5 * a, abs(a) / 10.0)))
    after_miss = select(even, EVENING, fill(a, STEPPING_OUT))
    search.stage = select(turn, TURNED, select(double, DOUBLING, after_miss))
    return flat | settled | unbounded


@kernel
def _count_setbacks(at: Trial, s: Searching) -> None:
    lowest = select(at.epoch == 0, math.inf, s.lowest)
    misled = (at.loss > lowest) | ((at.loss == lowest) & (s.search.height < lowest))
    setbacks = select(misled, s.setbacks + 1.0, s.setbacks)
    s.setbacks = select(at.loss < lowest * REAL_FALL, 0.0, setbacks)
    s.lowest = at_most(at.loss, lowest)
    end_trial(at, s.setbacks >= MAX_SETBACKS, STALLED)


@kernel
def search_along_direction(at: Trial, p: SearchParams, s: Searching) -> None:
    """The end of a rule's `step`. `measure` and `judge` then carry the search out."""
    if s.line.is_saved:
        draw_line(at.tiles, s.line, at.w, s.direction, at.train)
        _count_setbacks(at, s)
    begin_search(s.search, p, at.loss)


@kernel
def measure(at: Trial, p: Any, s: Searching) -> Lanes:
    """The loss at `t + a`."""
    t, net = s.search.t + s.search.a, at.tiles.net
    # The line's saved sums stand in for the first layer's weights, which only a decay still reads.
    skips = s.line.is_saved and not any_lane(at.decay != 0.0)
    for k in range(layer_of(net, 0).n_weights if skips else 0, at.n):
        at.probe[k] = fma(t, s.direction[k], at.w[k])
    if not s.line.is_saved:
        return loss_at(at, at.probe)
    at.forward_passes += 1
    measure_on_line(at.tiles, s.line, t, at.probe, at.train)
    return with_decay(at, at.probe)


@kernel
def judge(at: Trial, p: SearchParams, s: Searching, loss: Lanes) -> Mask:
    done = advance(s.search, p, loss) & active(at)
    if any_lane(done):
        w, t = only(at, done).w, s.search.t
        for k in range(at.n):
            w[k] = fma(t, s.direction[k], w[k])
    return done


def _spared(shape: Shape) -> int:
    """The multiply-adds of a pass that the line's saved sums spare."""
    inputs, units = shape.network.sizes[:2]
    return shape.n_patterns * inputs * units if saved_tiles(shape) else 0


def probe_cost(shape: Shape) -> float:
    """The multiply-adds of `measure`."""
    return shape.pass_cost - _spared(shape)


def turn_cost(shape: Shape) -> float:
    """The cost of a gradient and of saving the line's sums, in probes."""
    return 1 + (2 * shape.n_patterns * shape.n_weights + 3 * _spared(shape)) / probe_cost(shape)
