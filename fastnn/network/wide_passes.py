"""A solo kernel's passes: a wide tile at a time, and shared with any helpers.

A task works out a few wide tiles in its member's own frame. It then waits for its turn, and adds
them to the leader's sums. `run` and `rows` are the `Pass` and the `TiledRows` of `passes`.
"""

from typing import Any

from fastnn.lanes import Vector, fill, kernel
from fastnn.lanes.primitives import peek, tail
from fastnn.lanes.team import await_turn, end_turn, in_frame, share
from fastnn.network import wide
from fastnn.network.answers import with_errors
from fastnn.network.layers import Net, backpropagate, forward, saved_of
from fastnn.network.wide import MOST_HELD, PARTS, Held

LEAST_TASKS = 6


@kernel
def own_pass(run: Any, frame: int) -> Any:
    """The pass of the member that has this frame."""
    mine = in_frame(run, frame)
    if run.team:
        mine.net.slope = run.net.slope
    return mine


@kernel
def _tiles_in_task(run: Any, rows: Any) -> int:
    """Long tasks pass the sums between cores less often, but short ones stay in the cache."""
    held = min(rows.n_tiles // (PARTS * LEAST_TASKS), MOST_HELD) if run.team else 1
    return PARTS * max(held, 1)


@kernel
def share_tiles(run: Any, rows: Any, work: Any, context: Any) -> None:
    """Share out the tasks that `tiles_of` describes."""
    share(run, run.team, (rows.n_tiles - 1) // _tiles_in_task(run, rows) + 1, work, context)


@kernel
def tiles_of(run: Any, rows: Any, task: int) -> tuple[int, int]:
    """Where a task begins and ends, among the tiles of the usual size."""
    length = _tiles_in_task(run, rows)
    first = task * length
    return first, first if peek(run.cancel) else min(first + length, rows.n_tiles)


@kernel
def _add_errors(run: Any, rows: Any, held: Held, first: int, parts: int) -> None:
    """A part at a time, since several outputs take turns in the sums after each."""
    net = run.net
    sums, top = (run.sse, run.max_error, run.other_loss), net.n_units - net.n_outputs
    for part in range(parts):
        wide.narrow(held.z, part, top, net.n_units, run.z)
        if net.is_extended and net.saved_apart:
            wide.narrow(saved_of(net, held.z), part, top, net.n_units, saved_of(net, run.z))
        targets = tail(rows.y, (first + part) * net.n_outputs)
        sums = with_errors(net, run.z, targets, rows.live[first + part], run.delta, sums)
    run.sse, run.max_error, run.other_loss = sums


@kernel
def do_task(prepare: Any, context: Any, task: int, frame: int, adds_gradient: bool) -> None:
    """The kernel function `prepare(context, net, held, first, parts)` works out a wide tile.

    `context` begins with `run` and `rows`.
    """
    run, rows = context[:2]
    mine, (start, end) = own_pass(run, frame), tiles_of(run, rows, task)
    for first in range(start, end, PARTS):
        held = wide.held_in(mine.wide, mine.net, (first - start) // PARTS)
        prepare(context, mine.net, held, first, min(PARTS, end - first))
    await_turn(run.team, task)
    for first in range(start, end, PARTS):
        held = wide.held_in(mine.wide, mine.net, (first - start) // PARTS)
        _add_errors(run, rows, held, first, min(PARTS, end - first))
        if adds_gradient:
            wide.add_gradient(mine.net, held, min(PARTS, end - first), run.wide.sums)
    end_turn(run.team)


@kernel
def _forward(context: Any, net: Net, held: Held, first: int, parts: int) -> None:
    rows, w = context[1:3]
    wide.widen(rows.x, first, parts, net.n_inputs, held.x)
    forward(net, w, held.x, held.z)


@kernel
def _measure_task(context: Any, task: int, frame: int) -> None:
    do_task(_forward, context, task, frame, False)


@kernel
def add_all_errors(run: Any, w: Vector, rows: Any) -> None:
    share_tiles(run, rows, _measure_task, (run, rows, w))


@kernel
def _forward_and_back(context: Any, net: Net, held: Held, first: int, parts: int) -> None:
    _, rows, w, saved, step = context
    _forward(context, net, held, first, parts)
    for part in range(parts if step else 0):
        wide.narrow(held.z, part, 0, step, tail(saved, (first + part) * step))
    wide.widen(rows.y, first, parts, net.n_outputs, held.y)
    wide.widen(rows.live, first, parts, 1, held.live)
    unused = fill(w, 0.0)
    with_errors(net, held.z, held.y, held.live[0], held.delta, (unused, unused, unused))
    backpropagate(net, w, held.z, held.delta)
    wide.lay_inputs_crosswise(net, held)


@kernel
def _gradient_task(context: Any, task: int, frame: int) -> None:
    do_task(_forward_and_back, context, task, frame, True)


@kernel
def sum_gradient(run: Any, w: Vector, rows: Any, downhill: Vector, z: Vector, step: int) -> None:
    wide.clear_gradient(run.wide)
    share_tiles(run, rows, _gradient_task, (run, rows, w, z, step))
    wide.copy_gradient(run.net, run.wide, downhill)


@kernel
def add_wide_tile(run: Any, w: Vector, rows: Any, parts: int) -> None:
    """Add the errors and the gradient of the first `parts` tiles of `rows`, without helpers."""
    held = wide.held_in(run.wide, run.net, 0)
    _forward_and_back((run, rows, w, run.z, 0), run.net, held, 0, parts)
    _add_errors(run, rows, held, 0, parts)
    wide.add_gradient(run.net, held, parts, run.wide.sums)
