"""A lane's bookkeeping: taking the next trial, recording its steps and handing in its result.

The functions here run on a frame of one lane.
"""

from typing import Annotated

from fastnn.lanes import Ints, Lanes, Size, Vector, clear, fill, kernel
from fastnn.lanes.primitives import (
    DoubleArray,
    IntArray,
    IntVector,
    RealArray,
    fetch_and_add,
    int_array,
    mix,
    moved,
    scalar,
)
from fastnn.lanes.structs import Static
from fastnn.network.initial import GIVEN, SpanFit, initialise
from fastnn.network.passes import TiledRows
from fastnn.rules.trial import CONVERGED, Trial

# A lane is READY for the test for stopping, and once it has passed, is GOING on to its step.
VACANT, READY, GOING, PROBING = range(4)
NEVER = 2**62
# Entries of `Loop.control`, which the host sets between calls.
HEAD, CLAIM, MORE, BUDGET = range(4)
SETTINGS = ("slope", "init", "init_scale", "decay", "gradient_tol")
"""The start of a member's row of settings. The rule's own numbers follow."""
OWN_SETTINGS = len(SETTINGS)


class Page:
    """Trials waiting to run, with room for their results. Pages form a linked list."""

    taken: int
    """Changes under the kernel, so it is read at the page's address and not as a field."""
    next: int
    first: int
    size: int
    member: IntArray
    trial: IntArray
    starts: RealArray
    counts: IntArray
    sse: RealArray
    weights: RealArray


class Loop:
    at: Trial
    phase: Ints
    trial: Ints
    page_address: Ints
    slot: Ints
    claim_end: Ints
    page: Page

    goal: RealArray
    """One number, for the SSE or for the largest error."""
    goal_is_max_error: Static
    max_epochs: int
    max_passes: int

    last_loss: Lanes
    snapshot_epoch: Ints
    state_epoch: Ints
    """When the weights, and the state, were last copied to `snapshot`."""
    snapshot: Annotated[Vector, Size(lambda shape: shape.n_weights + shape.n_carried)]
    n_carried: Static

    validation: TiledRows
    patience: int
    validation_loss: Lanes
    best_loss: Lanes
    best_epoch: Ints
    best_w: Annotated[Vector, Size(lambda shape: shape.n_weights * shape.validates)]

    order: Annotated[IntVector, Size(lambda shape: shape.n_visits)]
    """Where each pattern of this epoch starts in `patterns`."""
    n_visits: Static
    shuffled: Static
    patterns: RealArray

    next_record: Ints
    steps: Ints
    log_used: Ints
    log: DoubleArray
    log_capacity: Static
    log_row: int
    record_trials: int
    record_every: int
    record_weights: int
    record_decay: int
    record_validation_sse: int

    settings: RealArray
    n_params: Static
    seed: int
    scaling: SpanFit
    control: IntArray
    pause: IntArray
    wait: int
    """Probes that each lane may idle for between turns, in hundredths."""
    turns: Ints
    probes: Ints
    useful_turns: Ints
    useful_probes: Ints


@kernel
def claim(me: Loop) -> bool:
    """Move on to the lane's next trial. Taking several at once keeps threads off one counter."""
    if scalar(me.slot) + 1 < scalar(me.claim_end):
        me.slot += 1
        return True
    address, amount = me.control[HEAD], me.control[CLAIM]
    while address != 0:
        page = moved(me.page, address)
        if int_array(address)[0] < page.size:
            slot = fetch_and_add(int_array(address), amount)
            if slot < page.size:
                me.page_address = fill(me.slot, address)
                me.slot = fill(me.slot, slot)
                me.claim_end = fill(me.slot, min(slot + amount, page.size))
                return True
        address = page.next
    return False


@kernel
def begin(me: Loop, params: Vector, carried: Vector) -> None:
    at, page, slot = me.at, moved(me.page, scalar(me.page_address)), scalar(me.slot)
    trial, row = page.trial[slot], page.member[slot] * (OWN_SETTINGS + me.n_params)
    at.tiles.net.slope = fill(params, me.settings[row])
    at.decay = fill(params, me.settings[row + 3])
    at.gradient_tol = fill(params, me.settings[row + 4])
    for k in range(me.n_params):
        params[k] = me.settings[row + OWN_SETTINGS + k]
    kind = int(me.settings[row + 1])
    if kind == GIVEN:
        for k in range(at.n):
            at.w[k] = page.starts[slot * at.n + k]
    else:
        scale = fill(params, me.settings[row + 2])
        initialise(at.tiles.net, at.w, kind, scale, me.scaling, me.seed, trial)
    clear(carried, me.n_carried)

    zero = fill(me.slot, 0)
    at.epoch = at.forward_passes = at.gradient_passes = at.jacobian_passes = zero
    at.verdict = me.steps = me.best_epoch = zero
    me.last_loss = fill(params, -1.0)
    me.snapshot_epoch = me.state_epoch = zero + NEVER
    me.next_record = zero if trial < me.record_trials else zero + NEVER
    me.trial = zero + trial
    me.phase = zero + READY


@kernel
def shuffle(me: Loop, row_length: int) -> None:
    """Fisher and Yates, from scratch each epoch: the order needs no memory of the last."""
    key = mix(mix(mix(me.seed, 1), scalar(me.trial)), scalar(me.at.epoch))
    for i in range(me.n_visits):
        j = (((mix(key, i) >> 32) & 0xFFFFFFFF) * (i + 1)) >> 32
        me.order[i] = me.order[j]
        me.order[j] = i * row_length


@kernel
def passes_made(at: Trial) -> Ints:
    return at.forward_passes + at.gradient_passes + at.jacobian_passes


@kernel
def record(me: Loop, lane: int) -> None:
    at, log = me.at, me.log
    row = (lane * me.log_capacity + scalar(me.log_used)) * me.log_row
    log[row] = moved(me.page, scalar(me.page_address)).first + scalar(me.slot)
    log[row + 1] = scalar(at.epoch)
    log[row + 2] = scalar(passes_made(at))
    log[row + 3] = scalar(at.tiles.sse)
    if me.validation.count > 0:
        log[row + 4] = scalar(me.validation_loss)
    if me.record_decay:
        log[row + 4 + (me.validation.count > 0)] = scalar(at.decay)
    if me.record_weights:
        for k in range(at.n):
            log[row + me.log_row - at.n + k] = scalar(at.w[k])
    me.steps += 1
    me.next_record += me.record_every
    me.log_used += 1
    if scalar(me.log_used) == me.log_capacity:
        me.pause[0] = 1


@kernel
def finish(me: Loop) -> None:
    at, page, slot = me.at, moved(me.page, scalar(me.page_address)), scalar(me.slot)
    status = scalar(at.verdict)
    goes_back = me.patience > 0 and status != CONVERGED
    w = me.best_w if goes_back else at.w
    for k in range(at.n):
        page.weights[slot * at.n + k] = scalar(w[k])
    page.sse[slot] = scalar(at.tiles.sse)
    page.counts[slot] = status
    page.counts[slot + page.size] = scalar(at.epoch)
    page.counts[slot + 2 * page.size] = scalar(at.forward_passes)
    page.counts[slot + 3 * page.size] = scalar(at.gradient_passes)
    page.counts[slot + 4 * page.size] = scalar(at.jacobian_passes)
    page.counts[slot + 5 * page.size] = scalar(me.best_epoch if goes_back else at.epoch)
    page.counts[slot + 6 * page.size] = scalar(me.steps)
    me.phase = fill(me.phase, VACANT)
