"""The forward pass, the loss and their derivatives, on NumPy arrays.

`w` is one weight vector, or a stack of them with shape (many, weights), which runs in lanes. The
same kernels train the networks, so the numbers are those that a trial sees.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from fastnn.array_types import Floats
from fastnn.errors import InputError
from fastnn.lanes import TILE, Lanes, Size, Vector, dot, fma, kernel, select
from fastnn.lanes.primitives import tail, unstack
from fastnn.network.curvature import Rates, downhill_rate
from fastnn.network.layers import differentiate_output, outputs_of, write_rows
from fastnn.network.line import Line, draw_line, measure_on_line
from fastnn.network.passes import gradient_pass, inputs_of, measure, measure_tile, objective
from fastnn.network.shape import Network, Shape, padded
from fastnn.network.stacks import Evaluation, pass_fields, run_stack
from fastnn.network.tables import prefixed, rows_fields

ROWS_AT_ONCE = 1024


class _Loss(Evaluation):
    decay: Lanes
    loss: Lanes


class _Descent(_Loss):
    downhill: Annotated[Vector, Size(lambda shape: shape.n_weights)]
    descends: int


class _Section(_Loss):
    direction: Annotated[Vector, Size(lambda shape: shape.n_weights)]
    line: Line
    t: Lanes


class _Curvature(Evaluation):
    direction: Annotated[Vector, Size(lambda shape: shape.n_weights)]
    result: Annotated[Vector, Size(lambda shape: shape.n_weights)]
    rates: Rates


class _Outputs(Evaluation):
    result: Annotated[Vector, Size(lambda shape: padded(shape.n_patterns) * shape.n_outputs)]


class _Jacobian(Evaluation):
    result: Annotated[Vector, Size(lambda s: padded(s.n_patterns) * s.n_outputs * s.n_weights)]


@kernel
def _add_decay(run: _Loss) -> None:
    error, length2 = objective(run.tiles), dot(run.w, run.w, run.tiles.net.n_weights)
    run.loss = select(run.decay != 0.0, fma(run.decay, length2, error), error)


@kernel
def _descend(run: _Descent) -> None:
    if run.descends:
        gradient_pass(run.tiles, run.w, run.rows, run.downhill)
    else:
        measure(run.tiles, run.w, run.rows)
    _add_decay(run)


@kernel
def _section(run: _Section) -> None:
    draw_line(run.tiles, run.line, run.w, run.direction, run.rows)
    for k in range(run.tiles.net.n_weights):
        run.w[k] = fma(run.t, run.direction[k], run.w[k])
    if run.line.is_kept:
        measure_on_line(run.tiles, run.line, run.t, run.w, run.rows)
    else:
        measure(run.tiles, run.w, run.rows)
    _add_decay(run)


@kernel
def _curvature(run: _Curvature) -> None:
    downhill_rate(run.tiles, run.w, run.direction, run.rows, run.rates, run.result)


@kernel
def _outputs(run: _Outputs) -> None:
    net = run.tiles.net
    for tile in range(run.rows.n_tiles):
        measure_tile(run.tiles, run.w, run.rows, tile)
        for i in range(net.n_outputs):
            place = tile * TILE * net.n_outputs + i
            unstack(run.result, place, net.n_outputs, outputs_of(net, run.tiles.z)[i])


@kernel
def _jacobian(run: _Jacobian) -> None:
    net = run.tiles.net
    for tile in range(run.rows.n_tiles):
        measure_tile(run.tiles, run.w, run.rows, tile)
        x, z, delta = inputs_of(net, run.rows, tile), run.tiles.z, run.tiles.delta
        for i in range(net.n_outputs):
            differentiate_output(net, run.w, z, delta, i)
            rows = tail(run.result, (tile * TILE * net.n_outputs + i) * net.n_weights)
            write_rows(net, x, z, delta, rows, net.n_outputs * net.n_weights, 1)


def _matrix(values: ArrayLike, columns: int, name: str, network: Network) -> Floats:
    matrix = np.atleast_2d(np.asarray(values, np.float64))
    if matrix.ndim != 2 or matrix.shape[1] != columns or not len(matrix):
        raise InputError(
            f"{name} has shape {np.shape(values)}, but a {network} network needs rows of {columns}"
        )
    return matrix


def _run(
    body: Any, frame: type, network: Network, x: ArrayLike, y: ArrayLike | None, output: str,
    inputs: dict[str, Any],
) -> Floats:  # fmt: skip
    x = _matrix(x, network.sizes[0], "x", network)
    n_outputs = network.sizes[-1]
    y = np.zeros((len(x), n_outputs)) if y is None else _matrix(y, n_outputs, "y", network)
    if len(x) != len(y):
        raise InputError(f"x has {len(x)} rows, but y has {len(y)}")
    shape = Shape(network, len(x))
    shared = pass_fields(shape) | prefixed("rows", rows_fields(x, y, shape.dtype))
    if output == "downhill":
        shared["descends"] = 1
    inputs = inputs | {"w": _matrix(inputs["w"], network.n_weights, "w", network)}
    return run_stack(body, frame, shape, shared, inputs, [output])[0]


def _by_rows(
    body: Any, frame: type, network: Network, w: ArrayLike, x: ArrayLike, slope: Any, each: int
) -> Floats:
    """Axes (weight vector, pattern, `each` numbers), made a bounded number of rows at a time."""
    x = _matrix(x, network.sizes[0], "x", network)
    pieces = []
    for start in range(0, len(x), ROWS_AT_ONCE):
        rows = x[start : start + ROWS_AT_ONCE]
        piece = _run(body, frame, network, rows, None, "result", {"w": w, "tiles.net.slope": slope})
        pieces.append(piece.reshape(len(piece), -1, each)[:, : len(rows)])
    return np.concatenate(pieces, axis=1)


def _like(w: ArrayLike, results: Floats) -> Any:
    return results[0] if np.ndim(w) == 1 else results


def forward(network: Network, w: ArrayLike, x: ArrayLike, slope: ArrayLike = 1.0) -> Floats:
    """The outputs, with shape (patterns, outputs)."""
    return _like(w, _by_rows(_outputs, _Outputs, network, w, x, slope, network.sizes[-1]))


def jacobian(network: Network, w: ArrayLike, x: ArrayLike, slope: float = 1.0) -> Floats:
    """The outputs' derivatives by the weights. Row `p * outputs + i` is pattern `p`, output `i`."""
    n = network.n_weights
    rows = _by_rows(_jacobian, _Jacobian, network, w, x, slope, network.sizes[-1] * n)
    return _like(w, rows.reshape(len(rows), -1, n))


def loss(
    network: Network, w: ArrayLike, x: ArrayLike, y: ArrayLike, slope: float = 1.0, decay: float = 0
) -> Any:
    """SSE (under softmax, twice the cross-entropy of one-hot `y`), plus `decay * sum(w^2)`."""
    inputs = {"w": w, "tiles.net.slope": slope, "decay": decay}
    return _like(w, _run(_descend, _Descent, network, x, y, "loss", inputs)[:, 0])


def section(
    network: Network, w: ArrayLike, direction: ArrayLike, t: ArrayLike, x: ArrayLike, y: ArrayLike,
    slope: float = 1.0, decay: float = 0.0,
) -> Floats:  # fmt: skip
    """`loss` at `w + t * direction` for each `t`, rounded as in a trial's line search."""
    inputs = {"w": w, "tiles.net.slope": slope, "decay": decay}
    if np.size(t) > 1 and not (np.ndim(w) == 1 and np.shape(direction) == np.shape(w)):
        raise InputError("w and direction must be vectors of the same length")
    inputs |= {"direction": direction, "t": np.reshape(t, (-1, 1))}
    return _run(_section, _Section, network, x, y, "loss", inputs)[:, 0]


def gradient(
    network: Network, w: ArrayLike, x: ArrayLike, y: ArrayLike, slope: float = 1.0, decay: float = 0
) -> Floats:
    """The gradient of `loss`."""
    inputs = {"w": w, "tiles.net.slope": slope}
    downhill = _run(_descend, _Descent, network, x, y, "downhill", inputs)
    return 2 * (decay * np.asarray(w) - _like(w, downhill))


def hessian(
    network: Network, w: ArrayLike, x: ArrayLike, y: ArrayLike, slope: float = 1.0, decay: float = 0
) -> Floats:
    """The second derivatives of `loss` at one weight vector. A ReLU at its kink counts as off."""
    identity = np.eye(network.n_weights)
    inputs = {"w": w, "tiles.net.slope": slope, "direction": identity}
    rates = _run(_curvature, _Curvature, network, x, y, "result", inputs)
    return 2 * decay * identity - (rates + rates.T)
