"""Small kernels that evaluate a network once, for `arrays` and for `fastnn.kernels`.

A field whose size depends on the number of rows is scratch and comes last, so it lies at the end of
the frame and moves no other.
"""

from typing import Annotated

from fastnn.lanes import TILE, Lanes, Scratch, Size, Vector, dot, fma, kernel, select
from fastnn.lanes.primitives import tail, unstack
from fastnn.lanes.structs import padded
from fastnn.network.curvature import Rates, downhill_rate
from fastnn.network.layers import differentiate_output, outputs_of, write_rows
from fastnn.network.line import Line, draw_line, measure_on_line
from fastnn.network.passes import gradient_pass, inputs_of, measure, measure_tile, objective
from fastnn.network.stacks import Evaluation

PerWeight = Annotated[Vector, Size(lambda shape: shape.n_weights)]


class Decayed(Evaluation):
    decay: Lanes
    loss: Lanes


class Descent(Decayed):
    descends: int
    """Whether `result`, minus half the gradient without the decay, is wanted beside the loss."""
    result: Annotated[PerWeight, Scratch]


class Section(Decayed):
    direction: PerWeight
    t: Lanes
    probe: PerWeight
    line: Line


class Curvature(Evaluation):
    direction: PerWeight
    result: PerWeight
    rates: Rates


class Outputs(Evaluation):
    result: Annotated[Vector, Scratch, Size(lambda s: padded(s.n_patterns) * s.n_outputs)]


class Jacobian(Evaluation):
    result: Annotated[
        Vector, Scratch, Size(lambda s: padded(s.n_patterns) * s.n_outputs * s.n_weights)
    ]


@kernel
def _add_decay(run: Decayed, w: Vector) -> None:
    error, length2 = objective(run.tiles), dot(w, w, run.tiles.net.n_weights)
    run.loss = select(run.decay != 0.0, fma(run.decay, length2, error), error)


@kernel
def descend(run: Descent) -> None:
    if run.descends:
        gradient_pass(run.tiles, run.w, run.rows, run.result)
    else:
        measure(run.tiles, run.w, run.rows)
    _add_decay(run, run.w)


@kernel
def loss_on_line(run: Section, t: Lanes) -> Lanes:
    """After `draw_line`."""
    for k in range(run.tiles.net.n_weights):
        run.probe[k] = fma(t, run.direction[k], run.w[k])
    if run.line.is_saved:
        measure_on_line(run.tiles, run.line, t, run.probe, run.rows)
    else:
        measure(run.tiles, run.probe, run.rows)
    _add_decay(run, run.probe)
    return run.loss


@kernel
def section(run: Section) -> None:
    draw_line(run.tiles, run.line, run.w, run.direction, run.rows)
    loss_on_line(run, run.t)


@kernel
def curvature(run: Curvature) -> None:
    downhill_rate(run.tiles, run.w, run.direction, run.rows, run.rates, run.result)


@kernel
def store_outputs(run: Outputs, tile: int) -> None:
    """Those of a tile that has just run forward."""
    net = run.tiles.net
    for i in range(net.n_outputs):
        place = tile * TILE * net.n_outputs + i
        unstack(run.result, place, net.n_outputs, outputs_of(net, run.tiles.z)[i])


@kernel
def outputs(run: Outputs) -> None:
    for tile in range(run.rows.n_tiles):
        measure_tile(run.tiles, run.w, run.rows, tile)
        store_outputs(run, tile)


@kernel
def jacobian(run: Jacobian) -> None:
    net = run.tiles.net
    for tile in range(run.rows.n_tiles):
        measure_tile(run.tiles, run.w, run.rows, tile)
        x, z, delta = inputs_of(net, run.rows, tile), run.tiles.z, run.tiles.delta
        for i in range(net.n_outputs):
            differentiate_output(net, run.w, z, delta, i)
            rows = tail(run.result, (tile * TILE * net.n_outputs + i) * net.n_weights)
            write_rows(net, x, z, delta, rows, net.n_outputs * net.n_weights, 1)
