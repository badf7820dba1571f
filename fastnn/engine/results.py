"""What the engine hands back."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

STATUS_NAMES = ("pending", "converged", "capped", "diverged", "stalled", "early_stopped")


@dataclass(frozen=True, eq=False)
class Results:
    """A block of finished trials of one network, ordered by configuration and then trial."""

    config: NDArray[np.int64]
    trial: NDArray[np.int64]
    values: dict[str, NDArray[Any]]
    """One number a trial, under the names of `Batch.value_types`."""
    weights: NDArray[np.floating]
    """Final weights, one row a trial, in the sweep's precision."""
    steps: NDArray[np.int64]
    """Rows of `history` that belong to each trial: 0 if it was not recorded."""
    history: Iterable[NDArray[np.float64]]
    """The recorded trials end to end, in pieces of a few megabytes that may split a trial.

    A row holds `Batch.history_names`, then any recorded state and weights. It can be iterated
    more than once, and is read from a scratch file when it is large.
    """
    seconds: NDArray[np.float64]
    """Processor time spent on each trial: the block's, shared out by passes."""
    occupancy: float
    """The share of the lanes' time that was useful, in this batch so far."""

    def __len__(self) -> int:
        return len(self.trial)
