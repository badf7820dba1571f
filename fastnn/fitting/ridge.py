"""Ridge regression: a network with no hidden layer, whose best weights need no training."""

import numpy as np

from fastnn.array_types import Floats


def solve(x: Floats, y: Floats, weights: Floats, penalties: Floats) -> Floats:
    """A weight vector for each penalty on the mean squared error. Biases have none."""
    shares = weights / weights.sum()
    centre, level = shares @ x, shares @ y
    scaled = (x - centre) * np.sqrt(shares)[:, None]
    wanted, ridge = ((y - level) * np.sqrt(shares)[:, None]).T, penalties[:, None, None]
    if x.shape[1] <= len(x):
        spreads, axes = np.linalg.eigh(scaled.T @ scaled)
        slopes = (wanted @ scaled @ axes / (spreads.clip(0) + ridge)) @ axes.T
    else:  # the rows' own products make the smaller matrix
        spreads, axes = np.linalg.eigh(scaled @ scaled.T)
        slopes = (wanted @ axes / (spreads.clip(0) + ridge)) @ axes.T @ scaled
    biases = level - slopes @ centre
    return np.concatenate([biases[..., None], slopes], axis=-1).reshape(len(penalties), -1)
