"""The shape of a network, and of a job on it."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fastnn.errors import InputError, unknown
from fastnn.lanes import TILE

ACTIVATIONS = ("logistic", "tanh", "linear", "relu", "softsign")
OUTPUT_ACTIVATIONS = (*ACTIVATIONS, "softmax")
LOGISTIC, TANH, LINEAR, RELU, SOFTSIGN, SOFTMAX = range(len(OUTPUT_ACTIVATIONS))

RANGES = {
    "logistic": (0.0, 1.0),
    "tanh": (-1.0, 1.0),
    "linear": (-math.inf, math.inf),
    "relu": (0.0, math.inf),
    "softsign": (-1.0, 1.0),
    "softmax": (0.0, 1.0),
}


def padded(count: int) -> int:
    """`count`, rounded up to whole tiles."""
    return -(-count // TILE) * TILE


@dataclass(frozen=True)
class Network:
    """Layer sizes, from the inputs to the outputs, and the activations.

    The weight vector runs layer by layer and unit by unit: a bias, then the incoming weights.
    """

    sizes: tuple[int, ...]
    activation: str = "logistic"
    output_activation: str = "logistic"

    def __post_init__(self) -> None:
        object.__setattr__(self, "sizes", tuple(map(int, self.sizes)))
        if len(self.sizes) < 2 or min(self.sizes) < 1:
            raise InputError(f"a network needs inputs, outputs and no empty layer: {self.sizes}")
        if self.activation not in ACTIVATIONS:
            raise unknown("activation", self.activation, ACTIVATIONS)
        if self.output_activation not in OUTPUT_ACTIVATIONS:
            raise unknown("output activation", self.output_activation, OUTPUT_ACTIVATIONS)

    def __str__(self) -> str:
        return "-".join(map(str, self.sizes))

    @property
    def hidden(self) -> tuple[int, ...]:
        return self.sizes[1:-1]

    @property
    def n_weights(self) -> int:
        return sum((below + 1) * units for below, units in pairwise(self.sizes))

    def weight_coordinates(self) -> dict[str, NDArray[np.int32]]:
        """Each weight's `layer` and `unit`, counted from 1, and its `source` (0 is the bias)."""
        grids = [
            np.mgrid[layer : layer + 1, 1 : units + 1, : below + 1].reshape(3, -1)
            for layer, (below, units) in enumerate(pairwise(self.sizes), 1)
        ]
        coordinates = np.hstack(grids).astype(np.int32)
        return dict(zip(("layer", "unit", "source"), coordinates, strict=True))


@dataclass(frozen=True)
class Shape:
    """What a rule's memory, defaults and choice of algorithm may depend on."""

    network: Network
    n_patterns: int
    dtype: str = "float64"
    gram: bool = False
    """That of the rule's update, once it is chosen."""

    @property
    def n_weights(self) -> int:
        return self.network.n_weights

    @property
    def n_outputs(self) -> int:
        return self.network.sizes[-1]

    @property
    def n_units(self) -> int:
        return sum(self.network.sizes[1:])

    @property
    def pass_cost(self) -> int:
        """Of a forward pass, in multiply-adds. An activation takes as long as about 14."""
        return self.n_patterns * (self.n_weights + 14 * self.n_units)

    @property
    def n_tiles(self) -> int:
        return padded(self.n_patterns) // TILE

    @property
    def n_rows(self) -> int:
        """Rows of the Jacobian."""
        return self.n_patterns * self.n_outputs
