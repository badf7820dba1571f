"""The function of the weights that a configuration descends."""

from dataclasses import dataclass, replace

import numpy as np

from fastnn.array_types import Floats
from fastnn.network import Network, arrays

_VALUES_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False)
class Objective:
    """The loss on the rows `x` and `y`. `w` is one weight vector, or one a row."""

    network: Network
    x: Floats
    y: Floats
    slope: float = 1.0
    decay: float = 0.0

    @property
    def name(self) -> str:
        error = self.network.loss.title
        return f"{error} with decay" if self.decay else error

    def loss(self, w: Floats) -> Floats:
        return np.asarray(arrays.loss(self.network, w, self.x, self.y, self.slope, self.decay))

    def gradient(self, w: Floats) -> Floats:
        return np.asarray(arrays.gradient(self.network, w, self.x, self.y, self.slope, self.decay))

    def hessian(self, w: Floats) -> Floats:
        return arrays.hessian(self.network, w, self.x, self.y, self.slope, self.decay)

    @property
    def mean_name(self) -> str:
        return self.network.loss.mean_title

    def mean_error(self, w: Floats) -> Floats:
        """Without the decay, and so comparable between parts of different sizes."""
        return replace(self, decay=0.0).loss(w) / self.network.loss.terms(self.y)

    def loss_at(self, origin: Floats, axes: Floats, coordinates: Floats) -> Floats:
        """The loss at `origin + coordinates @ axes`, without holding every point at once."""
        pieces = 1 + len(coordinates) * len(origin) // _VALUES_AT_ONCE
        parts = np.array_split(coordinates, min(pieces, len(coordinates)))
        return np.concatenate([self.loss(origin + part @ axes) for part in parts])
