"""fastnn's kernels as `@njit` functions, for use in your own Numba code.

    net = kernels.network((2, 4, 1), activation="tanh", output_activation="linear")
    outputs = kernels.forward(net, w, x)
    result = kernels.trainer("cg:beta=0.4", net, goal="sse=0.01")(starts, x, y)

They call the machine code that a sweep runs, so they give its bits. They share no state, and so
work inside `prange`.
"""

from fastnn.kernels.description import Net, network
from fastnn.kernels.evaluating import forward, gradient, jacobian, loss, v_line_search
from fastnn.kernels.training import Trials, trainer
from fastnn.rules.trial import CAPPED, CONVERGED, DIVERGED, STALLED

__all__ = [
    "CAPPED",
    "CONVERGED",
    "DIVERGED",
    "STALLED",
    "Net",
    "Trials",
    "forward",
    "gradient",
    "jacobian",
    "loss",
    "network",
    "trainer",
    "v_line_search",
]
