"""The shared fields of the network's frames, from NumPy arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.lanes import TILE
from fastnn.network.shape import OUTPUT_ACTIVATIONS, Network, padded

Shared = dict[str, int | tuple[int, ...] | NDArray[Any]]


def prefixed(prefix: str, shared: Shared) -> Shared:
    return {f"{prefix}.{name}": value for name, value in shared.items()}


def net_fields(network: Network) -> Shared:
    return {
        "sizes": network.sizes,
        "n_layers": len(network.sizes) - 1,
        "n_inputs": network.sizes[0],
        "n_outputs": network.sizes[-1],
        "n_units": sum(network.sizes[1:]),
        "n_weights": network.n_weights,
        "activation": OUTPUT_ACTIVATIONS.index(network.activation),
        "output_activation": OUTPUT_ACTIVATIONS.index(network.output_activation),
    }


def rows_fields(x: NDArray[Any], y: NDArray[Any], dtype: str) -> Shared:
    count = len(x)
    positions = np.arange(padded(count))

    def tiled(values: NDArray[Any]) -> NDArray[Any]:
        tiles = values[np.minimum(positions, count - 1)].reshape(-1, TILE, values.shape[1])
        return np.ascontiguousarray(tiles.transpose(0, 2, 1), dtype)

    return {
        "x": tiled(x),
        "y": tiled(y),
        "live": (positions < count).astype(dtype),
        "count": count,
        "n_tiles": len(positions) // TILE,
    }
