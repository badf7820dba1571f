"""Initial weights: a function of the seed, the trial's number and the weight's, and nothing else.

These run on a frame of one lane, when a trial begins.
"""

from fastnn.lanes import Lanes, Vector, dot, fill, fma, kernel, sqrt
from fastnn.lanes.elementary import exp, log
from fastnn.lanes.faces import any_lane, mix, tail
from fastnn.network.layers import Net

INITIALISERS = ("uniform", "normal", "glorot", "nguyen-widrow", "given")
UNIFORM, NORMAL, GLOROT, NGUYEN_WIDROW, GIVEN = range(len(INITIALISERS))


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
def initialise(net: Net, w: Vector, kind: int, scale: Lanes, seed: int, trial: int) -> None:
    key = mix(mix(seed, 0), trial)
    for k in range(net.n_weights):
        w[k] = scale * (_normal(scale, mix(key, k)) if kind == NORMAL else _uniform(scale, key, k))
    if kind >= GLOROT:
        for layer in range(net.n_layers):
            below, units = net.sizes[layer], net.sizes[layer + 1]
            for _ in range(units):
                if kind == GLOROT:
                    bias, gain = fill(w, 0.0), sqrt(6.0 / fill(w, below + units))
                elif layer == net.n_layers - 1:
                    bias = gain = fill(w, 0.5)
                else:
                    bias = 0.7 * exp(log(fill(w, units)) / fill(w, below))
                    gain = bias / sqrt(dot(tail(w, 1), tail(w, 1), below))
                w[0] = fma(w[0], bias, 0.0)
                for k in range(1, below + 1):
                    w[k] *= gain
                w = tail(w, below + 1)
