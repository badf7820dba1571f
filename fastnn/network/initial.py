"""Initial weights: a function of the seed, the trial's number and the weight's, and nothing else.

These run on a frame of one lane, when a trial begins.
"""

import numpy as np
from numpy.typing import NDArray

from fastnn.lanes import Lanes, Vector, dot, fill, fma, kernel, sqrt
from fastnn.lanes.elementary import exp, log
from fastnn.lanes.primitives import RealArray, any_lane, mix, tail
from fastnn.network.layers import Net
from fastnn.network.shape import LOGISTIC, RANGES, TANH, Network

INITIALISERS = ("uniform", "normal", "glorot", "nguyen-widrow", "given")
UNIFORM, NORMAL, GLOROT, NGUYEN_WIDROW, GIVEN = range(len(INITIALISERS))


class SpanFit:
    """What Nguyen and Widrow's weights are fitted to."""

    is_used: int
    spans: RealArray
    """For each input and hidden unit: the middle of its values, and 2 over their range."""


@kernel
def _uniform(like: Lanes, key: int, counter: int) -> Lanes:
    """In (-1, 1), symmetric, and never 0."""
    return fill(like, (mix(key, counter) >> 10) | 1) * 2.0**-53


@kernel
def _normal(like: Lanes, key: int) -> Lanes:
    """Marsaglia's polar method."""
    counter = 0
    while True:
        u, v = _uniform(like, key, counter), _uniform(like, key, counter + 1)
        radius = fma(u, u, v * v)
        if any_lane(radius < 1.0):
            return u * sqrt(-2.0 * log(radius) / radius)
        counter += 2


@kernel
def _glorot(w: Vector, below: int, units: int) -> None:
    w[0] = 0.0
    for k in range(1, below + 1):
        w[k] *= sqrt(6.0 / fill(w, below + units))


@kernel
def _nguyen_widrow(w: Vector, below: int, units: int) -> None:
    """For a tanh unit whose inputs span [-1, 1]."""
    length = 0.7 * exp(log(fill(w, units)) / fill(w, below))
    gain = length / sqrt(dot(tail(w, 1), tail(w, 1), below))
    w[0] *= length
    for k in range(1, below + 1):
        w[k] *= gain


@kernel
def _fit_to_spans(w: Vector, below: int, spans: RealArray, first: int, steepness: Lanes) -> None:
    """Make the unit as steep over its own inputs as a tanh unit over inputs that span [-1, 1]."""
    for k in range(below):
        w[k + 1] *= spans[2 * (first + k) + 1]
        w[0] = fma(-w[k + 1], spans[2 * (first + k)], w[0])
    for k in range(below + 1):
        w[k] /= steepness


@kernel
def initialise(
    net: Net, w: Vector, kind: int, scale: Lanes, scaling: SpanFit, seed: int, trial: int
) -> None:
    key = mix(mix(seed, 0), trial)
    for k in range(net.n_weights):
        w[k] = scale * (_normal(scale, mix(key, k)) if kind == NORMAL else _uniform(scale, key, k))
    if kind < GLOROT:
        return
    # The activation's derivative at 0.
    steepness = net.slope if net.activation <= TANH else fill(w, 1.0)
    if net.activation == LOGISTIC:
        steepness *= 0.25
    first = 0
    for layer in range(net.n_layers):
        below, units = net.sizes[layer], net.sizes[layer + 1]
        for _ in range(units):
            if kind == GLOROT:
                _glorot(w, below, units)
            elif layer == net.n_layers - 1:
                for k in range(below + 1):
                    w[k] *= 0.5
            else:
                _nguyen_widrow(w, below, units)
                if scaling.is_used:
                    _fit_to_spans(w, below, scaling.spans, first, steepness)
            w = tail(w, below + 1)
        first += below


def spans(network: Network, x: NDArray[np.float64]) -> NDArray[np.float64]:
    """The table of `SpanFit.spans`. An unbounded unit counts as spanning [-1, 1]."""
    reach = RANGES[network.activation]
    hidden = np.tile(reach if np.isfinite(reach).all() else (-1, 1), (sum(network.hidden), 1))
    low, high = np.vstack([np.column_stack([x.min(axis=0), x.max(axis=0)]), hidden]).T / 2
    return np.column_stack([high + low, 1 / np.where(high > low, high - low, np.inf)])
