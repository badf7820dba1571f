"""The linear models that a network has to beat."""

import numpy as np

from fastnn.array_types import Floats

_ROWS_AT_ONCE = 2**15
_RIDGE = 1e-6


def least_squares(x: Floats, y: Floats, new_x: Floats) -> Floats:
    """Fit `y` to `x` and a constant, and predict the rows `new_x`."""
    centre, spread = _standardiser(x)
    level, inputs = y.mean(axis=0), x.shape[1]
    # A running QR factor holds all that least squares needs, without a copy of a large table.
    factor = np.empty((0, inputs + y.shape[1]))
    for start in range(0, len(x), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        block = np.hstack([(x[rows] - centre) / spread, y[rows] - level])
        factor = np.asarray(np.linalg.qr(np.vstack([factor, block]), mode="r"))
    slopes = np.linalg.lstsq(factor[:, :inputs], factor[:, inputs:], rcond=1e-10)[0]
    return (new_x - centre) @ (slopes / spread[:, None]) + level


def linear_discriminant(x: Floats, classes: np.ndarray, new_x: Floats, n_classes: int) -> Floats:
    """Fit Fisher's discriminant to the class numbers, and give their probabilities for `new_x`."""
    centre, spread = _standardiser(x)
    x = (x - centre) / spread
    present, member, counts = np.unique(classes, return_inverse=True, return_counts=True)
    means = np.array([x[member == number].mean(axis=0) for number in range(len(present))])
    x -= means[member]
    # The ridge keeps an input that separates the classes perfectly, which has no scatter.
    scatter = x.T @ x / len(x) + _RIDGE * np.eye(x.shape[1])
    slopes = np.linalg.solve(scatter, means.T)
    offsets = np.log(counts) - (means.T * slopes).sum(axis=0) / 2
    scores = (new_x - centre) @ (slopes / spread[:, None]) + offsets
    odds = np.zeros((len(new_x), n_classes))
    odds[:, present] = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _standardiser(x: Floats) -> tuple[Floats, Floats]:
    span = np.ptp(x, axis=0)
    return x.mean(axis=0), np.where(span > 0, span, 1.0)
