"""The training rows in each lane's own order: one at a time, or as the tiles of mini-batches."""

from typing import Annotated

from fastnn.engine.lane import READY, Loop, passes_made
from fastnn.engine.stopping import is_at_goal
from fastnn.lanes import TILE, Scratch, Size, Vector, any_lane, clear, copy, fill, kernel
from fastnn.lanes.primitives import (
    exchange,
    gather,
    gather_tile,
    high_bits,
    mix,
    mix_lanes,
    only,
    select,
    tail,
    unstack,
    untiled,
)
from fastnn.lanes.solo import WIDE_TILE, for_layout, is_solo
from fastnn.lanes.structs import SoloOnly
from fastnn.lanes.values import Tiles
from fastnn.network import wide
from fastnn.network.layers import add_gradient, backpropagate, forward
from fastnn.network.passes import (
    add_errors_of,
    begin_pass,
    cancelled,
    measure,
    measure_tile,
    objective,
)
from fastnn.network.wide import PARTS
from fastnn.network.wide_passes import add_wide_tile
from fastnn.rules.trial import add_decay, with_decay


class Gathered:
    rows: Annotated[
        Tiles, Size(lambda shape: shape.network.sizes[0] + shape.n_outputs + 1), Scratch
    ]
    """A tile of a mini-batch: the inputs, the targets and the rows' weights."""
    x: Annotated[Tiles, Size(lambda shape: PARTS * shape.network.sizes[0]), Scratch, SoloOnly]
    y: Annotated[Tiles, Size(lambda shape: PARTS * shape.n_outputs), Scratch, SoloOnly]
    live: Annotated[Tiles, Size(lambda shape: PARTS), Scratch, SoloOnly]
    """These three hold a wide tile's worth, as `TiledRows` would."""


@kernel
def _is_weighted(loop: Loop) -> int:
    """1 if a row ends with its weight."""
    return loop.at.pattern.is_weighted if loop.at.tiles.net.is_extended else 0


@kernel
def _row_length(loop: Loop) -> int:
    net = loop.at.tiles.net
    return net.n_inputs + net.n_outputs + _is_weighted(loop)


@kernel
def order_patterns(loop: Loop) -> None:
    """Fisher and Yates, from scratch each epoch: the order needs no memory of the last."""
    if loop.shuffled:
        order, length = loop.order, _row_length(loop)
        key = mix_lanes(mix_lanes(fill(loop.trial, mix(loop.seed, 1)), loop.trial), loop.at.epoch)
        for i in range(loop.n_visits):
            order[i] = high_bits(high_bits(mix_lanes(key, i), 32) * (i + 1), 32)
        for i in range(loop.n_visits):
            exchange(order, i, i * length)


@kernel
def _read_pattern(loop: Loop, visit: int, first: int, out: Vector, count: int, step: int) -> None:
    """`count` numbers of this visit's row of `patterns`, from column `first` on, `step` apart."""
    if loop.shuffled:
        rows = loop.order[visit]
        for k in range(count):
            out[k * step] = gather(loop.patterns, rows, first + k)
    else:
        row = visit * _row_length(loop)
        for k in range(count):
            out[k * step] = loop.patterns[row + first + k]


@kernel
def show_pattern(loop: Loop, visit: int) -> None:
    net, pattern = loop.at.tiles.net, loop.at.pattern
    loop.at.visit = fill(loop.at.visit, visit)
    _read_pattern(loop, visit, 0, pattern.x, net.n_inputs, 1)
    _read_pattern(loop, visit, net.n_inputs, pattern.y, net.n_outputs + _is_weighted(loop), 1)


@kernel
def _gather_rows(loop: Loop, first: int, end: int, out: Vector) -> None:
    """A tile of the visits from `first` on. In place of those from `end` on, a row of weight 0."""
    length, patterns, order = _row_length(loop), loop.patterns, loop.order
    if loop.shuffled and length >= TILE:
        for column in range(0, length, TILE):
            k = min(column, length - TILE)  # the last columns are read twice, not beyond the row
            for place in range(TILE):
                numbers = gather_tile(patterns, order, min(first + place, end - 1), k)
                unstack(out, k * TILE + place, TILE, numbers)
    else:
        for place in range(TILE):
            _read_pattern(loop, min(first + place, end - 1), 0, tail(out, place), length, TILE)
    for place in range(TILE):
        if first + place >= end or not _is_weighted(loop):
            out[(length - _is_weighted(loop)) * TILE + place] = 1.0 if first + place < end else 0.0


@kernel
def _sum_batch(loop: Loop, gathered: Gathered, first: int, end: int) -> None:
    at, tiles, net, rows = loop.at, loop.at.tiles, loop.at.tiles.net, gathered.rows
    clear(at.downhill, at.n)
    for visit in range(first, end, TILE):
        if cancelled(tiles):
            return
        _gather_rows(loop, visit, end, untiled(rows))
        forward(net, at.w, rows, tiles.z)
        targets = tail(rows, net.n_inputs)
        add_errors_of(tiles, tiles.z, targets, targets[net.n_outputs])
        backpropagate(net, at.w, tiles.z, tiles.delta)
        add_gradient(net, rows, tiles.z, tiles.delta, at.downhill)


@kernel
def _sum_batch_wide(loop: Loop, gathered: Gathered, first: int, end: int) -> None:
    at, tiles, net, rows = loop.at, loop.at.tiles, loop.at.tiles.net, gathered.rows
    wide.clear_gradient(tiles.wide)
    for visit in range(first, end, WIDE_TILE):
        if cancelled(tiles):
            return
        parts = min((end - visit + TILE - 1) // TILE, PARTS)
        for part in range(parts):
            _gather_rows(loop, visit + part * TILE, end, untiled(rows))
            copy(rows, tail(gathered.x, part * net.n_inputs), net.n_inputs)
            copy(tail(rows, net.n_inputs), tail(gathered.y, part * net.n_outputs), net.n_outputs)
            gathered.live[part] = rows[net.n_inputs + net.n_outputs]
        add_wide_tile(tiles, at.w, gathered, parts)
    wide.copy_gradient(net, tiles.wide, at.downhill)


@kernel
def batch_gradient(loop: Loop, gathered: Gathered, first: int, end: int) -> None:
    """Fill `at.downhill` from these visits, with their share of the decay. Their errors add up."""
    at = loop.at
    at.visit = fill(at.visit, first)
    for_layout(at.w, _sum_batch, _sum_batch_wide)(loop, gathered, first, end)
    if at.freezes or any_lane(at.decay != 0.0):
        add_decay(at, at.decay * (end - first) / at.train.count, at.w, at.downhill)


@kernel
def evaluate_sparingly(loop: Loop) -> bool:
    """Before an epoch of mini-batches. Returns whether the errors are those of a whole pass.

    Such a pass would add half to the epoch's cost. So between a trial's two ends its loss is the
    one that the last epoch's batches added up, and the pass stops once no lane can be at its goal.
    A pass that only a record or a neighbour needs changes nothing in the trial.
    """
    at, tiles, ready = loop.at, loop.at.tiles, loop.phase == READY
    running = objective(tiles)
    if loop.goal[0] > 0:
        at.forward_passes += 1
    at_an_end = (at.epoch == 0) | (at.epoch >= loop.max_epochs)
    at_an_end |= passes_made(at) >= loop.max_passes
    if not loop.goal[0] > 0:
        only(at, at_an_end).forward_passes += 1
    is_wanted = any_lane(ready & (at_an_end | (at.epoch == loop.next_record)))
    is_wanted |= loop.goal_is_loss != 0  # a user's loss may be negative, so its sum may yet fall
    at.loss = running
    begin_pass(tiles)
    at_once = is_solo(at.w) and is_wanted  # only a whole pass takes wide tiles
    if at_once:
        measure(tiles, at.w, at.train)
    for tile in range(0 if at_once else at.train.n_tiles):
        if cancelled(tiles) or not (is_wanted or any_lane(ready & is_at_goal(loop))):
            return False
        measure_tile(tiles, at.w, at.train, tile)
    at.loss = select(at_an_end, with_decay(at, at.w), running)
    return True
