"""Trajectories, and reading the recorded ones from a store."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Integers
from fastnn.store.layout import PIECE_BYTES
from fastnn.store.stored import Stored


@dataclass(frozen=True, eq=False)
class Trajectory:
    """One trial, step by step from its initial weights."""

    config: int
    trial: int
    epoch: Integers
    passes: Integers
    loss: NDArray[np.float64]
    """The training SSE, in the network's units."""
    validation_loss: NDArray[np.float64] | None = None
    """What early stopping watches: the validation SSE, or twice the summed cross-entropy."""
    weights: NDArray[np.floating] | None = None

    def __len__(self) -> int:
        return len(self.epoch)


class StepReader:
    """Reads a block's history so many steps at a time, wherever its pieces begin and end."""

    def __init__(self, history: Iterable[NDArray[np.float64]]) -> None:
        self._pieces, self._left = iter(history), np.empty((0, 0))

    def take(self, steps: int) -> Iterator[NDArray[np.float64]]:
        while steps:
            rows = self._left if len(self._left) else next(self._pieces)
            piece, self._left = rows[:steps], rows[steps:]
            steps -= len(piece)
            yield piece


def recorded(
    store: Stored, config: int, start: int, stop: int, weights: bool
) -> Iterator[Trajectory]:
    """Recorded trials in turn, read a few megabytes (or one long trial) at a time."""
    width = int(store.header.columns["n_weights"][config]) if weights else 0
    most = PIECE_BYTES // (8 * (width + len(store.layout.step_names)))
    for low, high in store.trial_spans(config, start, stop):
        firsts, lengths = store.history_index(config, low, high)
        ends, at = firsts + lengths, 0
        while at < len(firsts):
            until = max(int(np.searchsorted(ends, firsts[at] + most)), at + 1)
            parts = store.steps(config, int(firsts[at]), int(ends[until - 1]), weights)
            yield from _split(config, range(low + at, low + until), lengths[at:until], parts)
            at = until


def _split(
    config: int, trials: Sequence[int], lengths: Integers, parts: dict[str, NDArray[Any]]
) -> Iterator[Trajectory]:
    start = 0
    for trial, length in zip(trials, lengths.tolist(), strict=True):
        steps = {name: rows[start : start + length] for name, rows in parts.items()}
        yield Trajectory(config, trial, **steps)
        start += length
