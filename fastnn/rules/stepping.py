"""What `bp` and `adam` share: rates by layer, decoupled decay, and the choice of an update."""

from collections.abc import Callable
from typing import Any

from fastnn.errors import InputError
from fastnn.lanes import Lanes, any_lane, at_most, fill, fma, kernel, select
from fastnn.lanes.octets import OCTET
from fastnn.lanes.solo import for_layout, with_octets
from fastnn.network import Shape
from fastnn.rules.definition import MiniBatchUpdate, Update
from fastnn.rules.extras import Stepping
from fastnn.rules.parameters import Settings
from fastnn.rules.trial import (
    Trial,
    evaluate_loss,
    freedom,
    layer_bounds,
    layer_count,
    pattern_gradient,
)


def rows_at_once(settings: Settings, shape: Shape) -> int:
    """The rows behind each update."""
    if settings["mode"] == "online":
        return 1
    return int(min(settings.get("batch", shape.n_patterns), shape.n_patterns))


@kernel
def _one_by_one(work: Any, at: Trial, s: Any, context: Any, first: int, end: int) -> None:
    work(at, s, context, first, end)


@kernel
def _by_octets(work: Any, at: Trial, s: Any, context: Any, first: int, end: int) -> None:
    low, high = (first + OCTET - 1) // OCTET, end // OCTET
    work(with_octets(at), with_octets(s), context, low, high)
    head = min(low * OCTET, end)
    for rest in ((first, head), (max(high * OCTET, head), end)):
        work(at, s, context, rest[0], rest[1])


@kernel
def over_weights(work: Any, at: Trial, s: Any, context: Any, first: int, end: int) -> None:
    """Call `work(at, s, context, first, end)`, which treats each of those weights on its own.

    In a solo kernel, most reach it as octets. After few rows, that is most of the time.
    """
    for_layout(at.w, _one_by_one, _by_octets)(work, at, s, context, first, end)


@kernel
def _shrink(at: Trial, first: int, end: int, share: Lanes) -> None:
    shrinks = share != 0.0
    if any_lane(shrinks):
        for k in range(first, end):
            at.w[k] = select(shrinks, fma(-share * freedom(at, k), at.w[k], at.w[k]), at.w[k])


@kernel
def layer_rate(at: Trial, p: Any, depth: int) -> Lanes:
    return select(p.rates[depth] > 0.0, p.rates[depth] * p.pace, p.eta)


def planner(
    plain: dict[str, Update], begin: Callable[..., Any], move: Callable[..., None]
) -> Callable[[Settings, Shape], Update]:
    """The plan of a rule that has an update for each mode, which serves while no extra is named.

    With extras, `begin(at, p, s, rows)` opens an update from the summed gradient of so many rows.
    Its result goes to `move(at, p, s, begun, first, end, rate, nesterov)` for each layer's weights.
    """

    @kernel
    def move_layer(at: Trial, s: Any, context: Any, first: int, end: int) -> None:
        p, begun, rate = context
        _shrink(at, first, end, rate * p.weight_decay)
        move(at, p, s, begun, first, end, rate, p.nesterov != 0)

    @kernel
    def update(at: Trial, p: Stepping, s: Any, rows: Lanes) -> None:
        begun = begin(at, p, s, rows)
        for depth in range(layer_count(at)):
            first, end = layer_bounds(at, depth)
            over_weights(move_layer, at, s, (p, begun, layer_rate(at, p, depth)), first, end)

    @kernel
    def step(at: Trial, p: Stepping, s: Any) -> None:
        update(at, p, s, fill(at.w, at.train.count))

    @kernel
    def learn_pattern(at: Trial, p: Stepping, s: Any) -> None:
        pattern_gradient(at)
        update(at, p, s, fill(at.w, 1.0))

    @kernel
    def learn_batch(at: Trial, p: Stepping, s: Any) -> None:
        update(at, p, s, at_most(at.train.count - fill(at.w, at.visit), p.batch))

    state = plain["batch"].state
    extended = {
        "batch": Update(state, step=step),
        "online": Update(state, evaluate=evaluate_loss, learn=learn_pattern),
    }
    in_batches = MiniBatchUpdate(state, learn=learn_batch)

    def plan(settings: Settings, shape: Shape) -> Update:
        if "batch" in settings and settings["mode"] == "online":
            raise InputError("mode=online takes one row at a time, so leave out it or batch")
        if settings.get("batch", shape.n_patterns) < shape.n_patterns:
            return in_batches
        return (extended if settings["has_extras"] else plain)[settings["mode"]]

    return plan
