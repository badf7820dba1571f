"""The one trial loop. It runs until it is paused, and all its state is in the caller's memory."""

from collections.abc import Callable
from functools import cache
from typing import Any

from fastnn.engine.lane import (
    BUDGET,
    GOING,
    MORE,
    NEVER,
    PROBING,
    READY,
    VACANT,
    Loop,
    begin,
    claim,
    finish,
    record,
    shuffle,
)
from fastnn.engine.stopping import outcome
from fastnn.lanes import Lanes, Mask, Vector, any_lane, fill, kernel, only, select
from fastnn.lanes.primitives import (
    active,
    count_lanes,
    gather,
    lane_bits,
    lowest_bit,
    one_lane,
    peek,
)
from fastnn.lanes.structs import Alias
from fastnn.network.passes import cancelled
from fastnn.rules.definition import Update, nothing
from fastnn.rules.trial import PENDING, Trial


@kernel
def _stop(loop: Loop, carried: Vector) -> Mask:
    """Record and hand in what is due, and return the lanes whose trials have ended."""
    ready = loop.phase == READY
    status = outcome(only(loop, ready), carried)
    ended = ready & (status != PENDING)
    due = (ready & (loop.at.epoch == loop.next_record)) | (ended & (loop.next_record < NEVER))
    bits = lane_bits(due)
    while bits:
        record(one_lane(loop, lowest_bit(bits)), lowest_bit(bits))
        bits &= bits - 1
    bits = lane_bits(ended)
    if bits:
        loop.at.verdict = status
    while bits:
        finish(one_lane(loop, lowest_bit(bits)))
        bits &= bits - 1
    return ended


@kernel
def _order_patterns(loop: Loop, going: Mask) -> None:
    row_length = loop.at.tiles.net.n_inputs + loop.at.tiles.net.n_outputs
    bits = lane_bits(going) if loop.shuffled else 0
    while bits:
        shuffle(one_lane(loop, lowest_bit(bits)), row_length)
        bits &= bits - 1


@kernel
def _show_pattern(loop: Loop, visit: int) -> None:
    net, pattern = loop.at.tiles.net, loop.at.pattern
    loop.at.visit = fill(loop.at.visit, visit)
    if loop.shuffled:
        rows = loop.order[visit]
        for k in range(net.n_inputs + net.n_outputs):
            pattern.x[k] = gather(loop.patterns, rows, k)  # `y` follows `x`
    else:
        for k in range(net.n_inputs + net.n_outputs):
            pattern.x[k] = loop.patterns[visit * (net.n_inputs + net.n_outputs) + k]


@kernel
def _accept(at: Trial, p: Any, s: Any, loss: Lanes) -> Mask:
    return active(at)


@cache
def trial_loop(update: Update, params: type) -> tuple[Callable[[Any], None], type]:
    """The loop of one rule, and the frame that it runs on."""
    own = {"params": Alias, "p": params, "carried": Alias, "s": update.state, "loop": Loop}
    frame = type("Run", (), {"__annotations__": own})
    start, evaluate, step = update.start, update.evaluate, update.step
    learn, propose, judge = update.learn or nothing, update.propose, update.judge or _accept
    learns, judges, jacobian = update.learn is not None, update.judge is not None, update.jacobian
    measure, heavy = update.measure, update.heavy

    @kernel
    def train(run: Any) -> None:
        loop = run.loop
        dry, idle = False, 0
        for _ in range(loop.control[BUDGET]):
            if peek(loop.pause):
                return
            vacant = loop.phase == VACANT
            if any_lane(vacant):
                bits = lane_bits(vacant & (loop.slot + 1 < loop.claim_end) if dry else vacant)
                fresh = bits != 0
                while bits:
                    me = one_lane(run, lowest_bit(bits))
                    if claim(me.loop):
                        begin(me.loop, me.params, me.carried)
                    else:
                        dry = True
                    bits &= bits - 1
                if fresh:
                    new = only(run, vacant & (loop.phase == READY))
                    start(new.loop.at, new.p, new.s)
                if dry and loop.control[MORE]:
                    loop.pause[0] = 1  # the host has more trials: do not let the lanes drain
                    return
                if not any_lane(loop.phase != VACANT):
                    return

            # Lanes end their searches at different times, and a turn costs the same however few
            # take it. So they wait for each other, and the longer the dearer a turn is.
            waiting = (loop.phase == READY) | (loop.phase == GOING)
            busy = count_lanes(loop.phase != VACANT)  # also brings a GPU's warp back in step
            if judges:
                idle += 100 * count_lanes(waiting)
                probing = count_lanes(loop.phase == PROBING)
                if probing and idle < loop.wait * busy:
                    waiting &= ~waiting
                else:
                    idle = 0

            going = waiting
            if any_lane(waiting):
                # Where all lanes move together no store needs a mask: a vacant lane only trains
                # on, unheeded, until it is refilled.
                now = only(run, loop.phase == READY) if judges or heavy else run
                evaluate(now.loop.at, now.p, now.s)
                going &= ~_stop(now.loop, now.carried)
            if heavy and count_lanes(waiting & ~going):
                only(loop, going).phase = fill(loop.phase, GOING)
                idle = NEVER
                continue

            if any_lane(going):
                now = only(run, going) if judges else run
                at = now.loop.at
                loop.turns += 1
                only(loop, going).useful_turns += 1
                step(at, now.p, now.s)
                if learns:
                    _order_patterns(loop, going)
                    for visit in range(loop.n_visits):
                        if cancelled(at.tiles):
                            return
                        _show_pattern(loop, visit)
                        learn(at, now.p, now.s)
                    if jacobian:
                        at.jacobian_passes += 1
                    else:
                        at.gradient_passes += 1
                at.epoch += 1
                if judges or heavy:
                    only(loop, going).phase = fill(loop.phase, PROBING if judges else READY)

            if judges and count_lanes(loop.phase == PROBING) and any_lane(loop.phase == PROBING):
                now = only(run, loop.phase == PROBING)
                at = now.loop.at
                loop.probes += 1
                now.loop.useful_probes += 1
                propose(at, now.p, now.s)
                accepted = judge(at, now.p, now.s, measure(at, now.p, now.s))
                now.loop.phase = select(accepted, READY, loop.phase)

    return train, frame
