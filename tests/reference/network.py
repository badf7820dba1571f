"""A fully connected network on a flat weight vector: each unit's bias, then its weights."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import expit, log_softmax, softmax


def activate(name, slope, a):
    match name:
        case "logistic":
            return expit(slope * a)
        case "tanh":
            return np.tanh(slope * a)
        case "linear":
            return a
        case "relu":
            return np.maximum(a, 0.0)
        case "softsign":
            return a / (1 + np.abs(a))
        case "softmax":
            return softmax(a, axis=-1)
    raise ValueError(name)


def derivative(name, slope, a):
    """The derivative of an activation that acts on each unit alone."""
    z = activate(name, slope, a)
    match name:
        case "logistic":
            return slope * z * (1 - z)
        case "tanh":
            return slope * (1 - z * z)
        case "linear":
            return np.ones_like(a)
        case "relu":
            return (a > 0).astype(float)
        case "softsign":
            return 1 / (1 + np.abs(a)) ** 2
    raise ValueError(name)


def with_bias(z):
    return np.column_stack([np.ones(len(z)), z])


@dataclass(frozen=True)
class Net:
    """`sizes` runs from inputs to outputs. `x` and `y` hold one pattern a row."""

    sizes: tuple[int, ...]
    activation: str = "logistic"
    output_activation: str = "logistic"
    slope: float = 1.0

    @property
    def n_weights(self):
        return sum((below + 1) * units for below, units in pairwise(self.sizes))

    def layers(self, w):
        """Views of `w`, one matrix a layer: a row for each unit, the bias in column 0."""
        matrices, start = [], 0
        for below, units in pairwise(self.sizes):
            end = start + units * (below + 1)
            matrices.append(w[start:end].reshape(units, below + 1))
            start = end
        return matrices

    def trace(self, w, x):
        """Each layer's summed inputs, and the signals from `x` to the outputs."""
        names = [self.activation] * (len(self.sizes) - 2) + [self.output_activation]
        sums, signals = [], [np.asarray(x, dtype=float)]
        for name, matrix in zip(names, self.layers(w), strict=True):
            sums.append(with_bias(signals[-1]) @ matrix.T)
            signals.append(activate(name, self.slope, sums[-1]))
        return sums, signals

    def forward(self, w, x):
        return self.trace(w, x)[1][-1]

    def jacobian(self, w, x):
        """Outputs by weights. Row `p * outputs + i` is output `i` of pattern `p`."""
        sums, signals = self.trace(w, x)
        out, rows = signals[-1], []
        for i, unit in enumerate(np.eye(self.sizes[-1])):
            if self.output_activation == "softmax":
                delta = out[:, [i]] * (unit - out)
            else:
                delta = unit * derivative(self.output_activation, self.slope, sums[-1])
            rows.append(self._backpropagate(w, sums, signals, delta))
        return np.stack(rows, axis=1).reshape(-1, self.n_weights)

    def loss(self, w, x, y, decay=0.0):
        """SSE, or twice the summed cross-entropy for softmax, plus `decay * sum(w^2)`."""
        sums, signals = self.trace(w, x)
        if self.output_activation == "softmax":
            error = -2 * np.sum(y * log_softmax(sums[-1], axis=-1))
        else:
            error = np.sum((y - signals[-1]) ** 2)
        return error + decay * (w @ w)

    def downhill(self, w, x, y, decay=0.0):
        """Minus half the gradient of `loss`. Each row of a softmax's targets sums to 1."""
        sums, signals = self.trace(w, x)
        delta = y - signals[-1]
        if self.output_activation != "softmax":
            delta = delta * derivative(self.output_activation, self.slope, sums[-1])
        return self._backpropagate(w, sums, signals, delta).sum(axis=0) - decay * w

    def _backpropagate(self, w, sums, signals, delta):
        """From derivatives by the output units' sums to derivatives by weights, a row a pattern."""
        blocks = []
        for layer, matrix in reversed(list(enumerate(self.layers(w)))):
            outer = delta[:, :, None] * with_bias(signals[layer])[:, None, :]
            blocks.insert(0, outer.reshape(len(delta), -1))
            if layer > 0:
                gain = derivative(self.activation, self.slope, sums[layer - 1])
                delta = (delta @ matrix[:, 1:]) * gain
        return np.hstack(blocks)
