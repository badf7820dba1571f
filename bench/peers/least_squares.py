"""SciPy's `least_squares` with an analytic Jacobian. An epoch is one Jacobian."""

from contextlib import suppress
from functools import partial

import numpy as np
from scipy.optimize import least_squares

from bench.peers import one_by_one
from bench.task import Entry, Runner, Task
from tests.reference.network import Net, activate


def enter(task: Task) -> Entry | None:
    if task.rule != "lm":
        return None
    # MINPACK refuses fewer residuals than weights.
    tall = task.patterns[1].size >= one_by_one.reference_net(task).n_weights
    methods = ("lm", "trf") if tall else ("trf",)
    return Entry({method: partial(_build, task, method) for method in methods}, None)


class _Done(Exception):
    """MINPACK has no callback, so the residuals end the fit by raising."""


class _Fit:
    def __init__(self, net: Net, x: np.ndarray, y: np.ndarray, max_epochs: int, goal: float):
        self.net, self.x, self.y, self.max_epochs, self.goal = net, x, y, max_epochs, goal
        self.kinds = [net.activation] * (len(net.sizes) - 2) + [net.output_activation]
        self.epochs, self.best_sse, self.w = 0, np.inf, None

    def residuals(self, w: np.ndarray) -> np.ndarray:
        self.w, self.signals = w.copy(), [self.x]
        for kind, layer in zip(self.kinds, self.net.layers(w), strict=True):
            sums = self.signals[-1] @ layer[:, 1:].T + layer[:, 0]
            self.signals.append(activate(kind, self.net.slope, sums))
        residuals = (self.signals[-1] - self.y).ravel()
        sse = residuals @ residuals
        if sse < self.best_sse:
            self.best_sse, self.best = sse, self.w
            if sse < self.goal or self.epochs >= self.max_epochs:
                raise _Done
        return residuals

    def jacobian(self, w: np.ndarray) -> np.ndarray:
        if not np.array_equal(w, self.w):
            self.residuals(w)
        self.epochs += 1
        rows = np.empty((*self.y.shape, len(w)))
        delta, end = np.eye(self.y.shape[1]), len(w)  # Axes: pattern, output, unit.
        for i, layer in reversed(list(enumerate(self.net.layers(w)))):
            delta = delta * self._gain(self.kinds[i], self.signals[i + 1])[:, None, :]
            block = rows[:, :, end - layer.size : end].reshape(*self.y.shape, *layer.shape)
            block[..., 0] = delta
            np.multiply(delta[..., None], self.signals[i][:, None, None, :], out=block[..., 1:])
            end -= layer.size
            if i:
                delta = delta @ layer[:, 1:]
        return rows.reshape(-1, len(w))

    def _gain(self, kind: str, z: np.ndarray) -> np.ndarray:
        if kind == "linear":
            return np.ones_like(z)
        return self.net.slope * (z * (1 - z) if kind == "logistic" else 1 - z * z)


def _build(task: Task, method: str) -> Runner:
    net, (x, y) = one_by_one.reference_net(task), task.patterns

    def train(w: np.ndarray, max_epochs: int, goal: float) -> tuple[int, np.ndarray]:
        fit = _Fit(net, x, y, max_epochs, goal)
        with suppress(_Done):
            least_squares(fit.residuals, w, fit.jacobian, method=method, x_scale=1.0)
        return fit.epochs, fit.best

    return one_by_one.runner(task, train)
