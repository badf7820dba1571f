"""What a rule sees of a trial, and the evaluations that it can ask for.

Every whole pass over the training rows goes through here and is counted.
"""

from typing import Annotated, Any

from fastnn.lanes import (
    EpochScratch,
    Ints,
    Lanes,
    Mask,
    Scratch,
    Size,
    Vector,
    any_lane,
    dot,
    fma,
    kernel,
)
from fastnn.lanes.primitives import active, fill, only, select, sqrt
from fastnn.lanes.solo import for_layout, is_solo
from fastnn.lanes.structs import FromShape, Static
from fastnn.network import wide
from fastnn.network.answers import answer_of
from fastnn.network.layers import (
    Net,
    Units,
    backpropagate,
    differentiate_output,
    forward,
    layer_of,
    outputs_of,
    write_rows,
)
from fastnn.network.passes import Pass, TiledRows, gradient_pass, measure, objective

PENDING, CONVERGED, CAPPED, DIVERGED, STALLED, EARLY_STOPPED = range(6)
PER_WEIGHT = Size(lambda shape: shape.n_weights, is_padded=True)
_IF_FREEZING = Size(lambda shape: shape.n_weights * shape.freezes)


class Pattern(Units):
    """The pattern that a rule with `learn` is being shown."""

    x: Annotated[Vector, Size(lambda shape: shape.network.sizes[0]), Scratch]
    y: Annotated[Vector, Size(lambda shape: shape.n_outputs + shape.is_weighted), Scratch]
    """The targets, and then the row's weight if `is_weighted`."""
    is_weighted: Annotated[Static, FromShape(lambda shape: shape.is_weighted)]


class Trial:
    w: Annotated[Vector, PER_WEIGHT]
    n: Static
    """The number of weights."""
    freezes: Annotated[Static, FromShape(lambda shape: shape.freezes)]
    free: Annotated[Vector, _IF_FREEZING]
    """Where some weights are frozen: 0 for those, and 1 for the rest."""
    first_w: Annotated[Vector, _IF_FREEZING]
    downhill: Annotated[Vector, PER_WEIGHT, EpochScratch]
    """Minus half the gradient of the loss: `sum(H'e) - decay * w`."""
    loss: Annotated[Lanes, EpochScratch]
    """At `w`: the network's loss, plus `decay * sum(w^2)`."""
    probe: Annotated[Vector, PER_WEIGHT, EpochScratch]
    """Weights to be judged. `w` must stay put until the judge accepts."""
    decay: Lanes
    gradient_tol: Lanes
    epoch: Ints
    visit: Annotated[Ints, Scratch]
    """In `learn`: how many patterns came before this one in the epoch."""
    forward_passes: Ints
    gradient_passes: Ints
    jacobian_passes: Ints
    verdict: Ints
    restless_until: Ints
    """Up to this epoch, one that changes nothing is no fixed point."""
    random_key: Ints
    train: TiledRows
    tiles: Pass
    pattern: Pattern


@kernel
def end_trial(at: Trial, lanes: Mask, status: int) -> None:
    """Give up as `STALLED` or `DIVERGED`, at the next test for stopping."""
    only(at, lanes).verdict = fill(at.verdict, status)


@kernel
def keep_going(at: Trial, lanes: Mask) -> None:
    """Later epochs will differ from this one, so it is no stall if this one changes nothing."""
    only(at, lanes).restless_until = at.epoch + 1


@kernel
def epoch_of(at: Trial) -> Lanes:
    """The epochs before this step. A trial does not stall in an epoch that asks for it."""
    keep_going(at, active(at))
    return fill(at.w, at.epoch)


@kernel
def layer_count(at: Trial) -> int:
    return at.tiles.net.n_layers


@kernel
def layer_bounds(at: Trial, depth: int) -> tuple[int, int]:
    """The weights of a layer, counted from 0 at the inputs, are `range(*layer_bounds(...))`."""
    layer = layer_of(at.tiles.net, depth)
    return layer.first_weight, layer.first_weight + layer.n_weights


@kernel
def freedom(at: Trial, k: int) -> Lanes:
    """0 if weight `k` is frozen, and otherwise 1."""
    return at.free[k] if at.freezes else fill(at.w, 1.0)


@kernel
def leave_out_frozen(at: Trial, derivatives: Vector) -> None:
    for k in range(at.n * at.freezes):
        derivatives[k] = select(at.free[k] == 0.0, 0.0, derivatives[k])


@kernel
def restore_frozen(at: Trial) -> None:
    """For rules that move weights whose gradient is 0."""
    for k in range(at.n * at.freezes):
        at.w[k] = select(at.free[k] == 0.0, at.first_w[k], at.w[k])


@kernel
def free_length2(at: Trial, w: Vector) -> Lanes:
    """`sum(w^2)` over the weights that are not frozen."""
    if not at.freezes:
        return dot(w, w, at.n)
    total = fill(w, 0.0)
    for k in range(at.n):
        total = fma(w[k] * at.free[k], w[k], total)
    return total


@kernel
def with_decay(at: Trial, w: Vector) -> Lanes:
    """The loss at `w`, after a pass there."""
    loss, decays = objective(at.tiles), at.decay != 0.0
    if any_lane(decays):
        loss = select(decays, fma(at.decay, free_length2(at, w), loss), loss)
    return loss


@kernel
def add_decay(at: Trial, decay: Lanes, w: Vector, downhill: Vector) -> None:
    """Finish a gradient: add the decay's pull, and leave out the frozen weights."""
    decays = decay != 0.0
    if any_lane(decays):
        for k in range(at.n):
            downhill[k] = select(decays, fma(-decay, w[k], downhill[k]), downhill[k])
    leave_out_frozen(at, downhill)


@kernel
def loss_at(at: Trial, w: Vector) -> Lanes:
    at.forward_passes += 1
    measure(at.tiles, w, at.train)
    return with_decay(at, w)


@kernel
def loss_at_probe(at: Trial, p: Any, s: Any) -> Lanes:
    return loss_at(at, at.probe)


@kernel
def gradient_at(at: Trial, w: Vector, downhill: Vector) -> Lanes:
    """Fill `downhill`, which must be scratch, and return the loss."""
    at.gradient_passes += 1
    gradient_pass(at.tiles, w, at.train, downhill)
    add_decay(at, at.decay, w, downhill)
    return with_decay(at, w)


@kernel
def check_gradient(at: Trial) -> None:
    if any_lane(at.gradient_tol > 0.0):
        length2 = dot(at.downhill, at.downhill, at.n)
        end_trial(at, length2 < at.gradient_tol * at.gradient_tol, STALLED)


@kernel
def evaluate_loss(at: Trial, p: Any, s: Any) -> None:
    at.loss = loss_at(at, at.w)


@kernel
def evaluate_gradient(at: Trial, p: Any, s: Any) -> None:
    at.loss = gradient_at(at, at.w, at.downhill)
    check_gradient(at)


@kernel
def forward_pattern(at: Trial) -> None:
    forward(at.tiles.net, at.w, at.pattern.x, at.pattern.z)


@kernel
def _row_weight(at: Trial) -> Lanes:
    pattern = at.pattern
    return pattern.y[at.tiles.net.n_outputs] if pattern.is_weighted else fill(at.w, 1.0)


@kernel
def backpropagate_pattern(at: Trial) -> None:
    net, pattern = at.tiles.net, at.pattern
    forward_pattern(at)
    out, errors = outputs_of(net, pattern.z), outputs_of(net, pattern.delta)
    for i in range(net.n_outputs):
        if net.is_extended and not net.loss_is_sse:
            derivative = net.loss_function(net.loss, answer_of(net, pattern.z, pattern.y, i))[1]
            errors[i] = -derivative * _row_weight(at)
        else:
            errors[i] = pattern.y[i] - out[i]
    backpropagate(net, at.w, pattern.z, pattern.delta)


@kernel
def _write_row(net: Net, x: Vector, z: Vector, delta: Vector, out: Vector) -> None:
    write_rows(net, x, z, delta, out, 0, 1)


@kernel
def _write_derivatives(at: Trial, out: Vector) -> None:
    """Of the current pattern, after it has run backward."""
    write = for_layout(at.w, _write_row, wide.write_row)
    write(at.tiles.net, at.pattern.x, at.pattern.z, at.pattern.delta, out)


@kernel
def pattern_gradient(at: Trial) -> None:
    """Fill `at.downhill` from the current pattern alone, with its share of the decay."""
    backpropagate_pattern(at)
    _write_derivatives(at, at.downhill)
    if at.freezes or any_lane(at.decay != 0.0):
        add_decay(at, at.decay / at.train.count, at.w, at.downhill)


@kernel
def needs_stored_gradient(at: Trial) -> bool:
    """Whether `pattern_gradient` is needed, or quicker than using each derivative as it comes."""
    return is_solo(at.w) or at.freezes != 0 or any_lane(at.decay != 0.0)


@kernel
def output_gradient(at: Trial, output: int, row: Vector) -> Lanes:
    """After `forward_pattern`: one output's gradient into `row`. Returns its error.

    Both are times the root of the row's weight.
    """
    net, pattern = at.tiles.net, at.pattern
    differentiate_output(net, at.w, pattern.z, pattern.delta, output)
    _write_derivatives(at, row)
    leave_out_frozen(at, row)
    error = pattern.y[output] - outputs_of(net, pattern.z)[output]
    if net.is_extended and pattern.is_weighted:
        root = sqrt(_row_weight(at))
        for k in range(at.n):
            row[k] *= root
        error *= root
    return error
