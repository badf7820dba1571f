"""The shared fields of the network's structs, from NumPy arrays."""

from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.lanes import TILE
from fastnn.lanes.structs import padded
from fastnn.network.losses import LOSSES, Loss
from fastnn.network.shape import Network

Shared = dict[str, int | tuple[int, ...] | NDArray[Any]]


def prefixed(prefix: str, shared: Shared) -> Shared:
    return {f"{prefix}.{name}": value for name, value in shared.items()}


def net_fields(network: Network) -> Shared:
    losses = [*LOSSES.values(), *(part for part in network.plugins if isinstance(part, Loss))]
    return {
        "layers": tuple(chain(*network.layers)),
        "n_layers": len(network.layers),
        "n_inputs": network.sizes[0],
        "n_outputs": network.sizes[-1],
        "n_units": sum(network.sizes[1:]),
        "n_weights": network.n_weights,
        "couples": network.activations[-1].couple is not None,
        "loss": losses.index(network.loss),
        "loss_setting": np.array([network.loss_setting]),
    }


def rows_fields(
    x: NDArray[Any], y: NDArray[Any], dtype: str, weights: NDArray[Any] | None = None
) -> Shared:
    count, n_tiles = len(x), padded(len(x)) // TILE
    live = np.zeros(n_tiles * TILE, dtype)
    live[:count] = 1 if weights is None else weights

    def tiled(values: NDArray[Any]) -> NDArray[Any]:
        """The last row stands in for any that its tile lacks."""
        tiles = np.empty((n_tiles, values.shape[1], TILE), dtype)
        tiles[-1:] = values[-1:, :, None]
        for place in range(TILE):
            tiles[: len(values[place::TILE]), :, place] = values[place::TILE]
        return tiles

    return {"x": tiled(x), "y": tiled(y), "live": live, "count": count, "n_tiles": n_tiles}
