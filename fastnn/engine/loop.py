"""The one trial loop. It runs until it is paused, and all its state is in the caller's memory."""

import math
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
)
from fastnn.engine.patterns import (
    Gathered,
    batch_gradient,
    evaluate_sparingly,
    order_patterns,
    show_pattern,
)
from fastnn.engine.state import ABSENT
from fastnn.engine.stopping import outcome
from fastnn.lanes import Lanes, Mask, Vector, any_lane, fill, kernel, only, select
from fastnn.lanes.primitives import (
    active,
    as_vector,
    count_lanes,
    lane_bits,
    lowest_bit,
    one_lane,
    peek,
)
from fastnn.network import passes
from fastnn.network.passes import begin_pass, cancelled, hold_first_layer
from fastnn.rules.definition import MiniBatchUpdate, Update, nothing
from fastnn.rules.trial import PENDING, Trial, restore_frozen


@kernel
def _stop(loop: Loop, carried: Vector, is_measured: bool) -> Mask:
    """Record and hand in what is due, and return the lanes whose trials have ended."""
    ready = loop.phase == READY
    status = outcome(only(loop, ready), carried)
    ended = ready & (status != PENDING)
    if not is_measured and any_lane(ended):
        passes.measure(loop.at.tiles, loop.at.w, loop.at.train)
    due = (ready & (loop.at.epoch == loop.next_record)) | (ended & (loop.next_record < NEVER))
    bits = lane_bits(due)
    for k in range(loop.n_state if bits else 0):
        place = loop.state_places[k]
        loop.state[k] = fill(loop.at.w, math.nan) if place == ABSENT else carried[place]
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
def _accept(at: Trial, p: Any, s: Any, loss: Lanes) -> Mask:
    return active(at)


@kernel
def _take_trials(run: Any, vacant: Mask, is_dry: bool) -> bool:
    """Begin a trial in each vacant lane. Returns whether the parcels have run dry."""
    loop = run.loop
    bits = lane_bits(vacant & (loop.slot + 1 < loop.claim_end) if is_dry else vacant)
    while bits:
        me = one_lane(run, lowest_bit(bits))
        if claim(me.loop):
            begin(me.loop, as_vector(me.p), as_vector(me.s))
        else:
            is_dry = True
        bits &= bits - 1
    return is_dry


@kernel
def _whose_turn(loop: Loop, judges: bool, idle: int) -> tuple[Mask, int]:
    """The lanes that take a turn now, and how long lanes have idled since the last.

    Lanes end their searches at different times, and a turn costs the same however few take it. So
    they wait for each other, and the longer the dearer a turn is.
    """
    waiting = (loop.phase == READY) | (loop.phase == GOING)
    busy = count_lanes(loop.phase != VACANT)  # also brings a GPU's warp back in step
    if judges:
        idle += 100 * count_lanes(waiting)
        if count_lanes(loop.phase == PROBING) and idle < loop.wait * busy:
            return waiting & ~waiting, idle
    return waiting, 0


@cache
def trial_loop(update: Update, params: type) -> tuple[Callable[[Any], None], type]:
    """The loop of one rule, and the struct that it runs on.

    A *turn* evaluates the weights, tests for stopping and takes a step. A rule with a judge then
    probes until the judge accepts. Without one, all lanes move together and no store needs a mask:
    a vacant lane just trains on, unheeded, until it is refilled.
    """
    in_batches = isinstance(update, MiniBatchUpdate)
    parts = {"p": params, "s": update.state, "loop": Loop}
    struct = type(
        "Run", (), {"__annotations__": parts | ({"tile": Gathered} if in_batches else {})}
    )
    start, evaluate, step = update.start, update.evaluate, update.step
    learn, propose, judge = update.learn or nothing, update.propose, update.judge or _accept
    learns, judges, jacobian = update.learn is not None, update.judge is not None, update.jacobian
    measure, heavy = update.measure, update.heavy

    @kernel
    def refill(run: Any, is_dry: bool) -> bool:
        vacant = run.loop.phase == VACANT
        is_dry = _take_trials(run, vacant, is_dry)
        begun = vacant & (run.loop.phase == READY)
        if any_lane(begun):
            new = only(run, begun)
            hold_first_layer(new.loop.at.tiles, new.loop.at.w, new.loop.at.train)
            start(new.loop.at, new.p, new.s)
        return is_dry

    @kernel
    def evaluate_and_test(run: Any) -> Mask:
        """Returns the lanes whose trials have ended."""
        now = only(run, run.loop.phase == READY) if judges or heavy else run
        restore_frozen(now.loop.at)
        evaluate(now.loop.at, now.p, now.s)
        return _stop(now.loop, as_vector(now.s), True)

    @kernel
    def test_between_batches(run: Any) -> Mask:
        restore_frozen(run.loop.at)
        return _stop(run.loop, as_vector(run.s), evaluate_sparingly(run.loop))

    @kernel
    def learn_each_pattern(run: Any) -> None:
        loop, at = run.loop, run.loop.at
        order_patterns(loop)
        for visit in range(loop.n_visits):
            if cancelled(at.tiles):
                return
            show_pattern(loop, visit)
            learn(at, run.p, run.s)
        if jacobian:
            at.jacobian_passes += 1
        else:
            at.gradient_passes += 1

    @kernel
    def learn_each_batch(run: Any) -> None:
        loop, at, first = run.loop, run.loop.at, 0
        order_patterns(loop)
        begin_pass(at.tiles)
        while first < loop.n_visits and not cancelled(at.tiles):
            end = min(first + run.p.batch, loop.n_visits)
            batch_gradient(loop, run.tile, first, end)
            learn(at, run.p, run.s)
            first = end
        at.gradient_passes += 1

    test = test_between_batches if in_batches else evaluate_and_test
    learn_from_rows = learn_each_batch if in_batches else learn_each_pattern

    @kernel
    def take_step(run: Any, going: Mask) -> None:
        loop, now = run.loop, only(run, going) if judges else run
        loop.turns += 1
        only(loop, going).useful_turns += 1
        step(now.loop.at, now.p, now.s)
        if learns:
            learn_from_rows(now)
        now.loop.at.epoch += 1
        if judges or heavy:
            only(loop, going).phase = fill(loop.phase, PROBING if judges else READY)

    @kernel
    def probe(run: Any) -> None:
        now = only(run, run.loop.phase == PROBING)
        at = now.loop.at
        run.loop.probes += 1
        now.loop.useful_probes += 1
        propose(at, now.p, now.s)
        accepted = judge(at, now.p, now.s, measure(at, now.p, now.s))
        now.loop.phase = select(accepted, READY, run.loop.phase)

    @kernel
    def train(run: Any) -> None:
        loop, is_dry, idle = run.loop, False, 0
        for _ in range(loop.control[BUDGET]):
            if peek(loop.pause):
                return
            if any_lane(loop.phase == VACANT):
                is_dry = refill(run, is_dry)
                if is_dry and loop.control[MORE]:
                    loop.pause[0] = 1  # the host has more trials: do not let the lanes drain
                    return
                if not any_lane(loop.phase != VACANT):
                    return
            waiting, idle = _whose_turn(loop, judges, idle)
            going = waiting & ~test(run) if any_lane(waiting) else waiting
            if heavy and count_lanes(waiting & ~going):
                # A heavy step should not run with empty lanes, so refill them first.
                only(loop, going).phase = fill(loop.phase, GOING)
                idle = NEVER
                continue
            if any_lane(going):
                take_step(run, going)
            if judges and count_lanes(loop.phase == PROBING) and any_lane(loop.phase == PROBING):
                probe(run)

    return train, struct
