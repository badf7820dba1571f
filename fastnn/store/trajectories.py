"""Trajectories, and reading the recorded ones from a store."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Integers
from fastnn.engine.batch import StateFields
from fastnn.store.layout import STATE
from fastnn.store.stored import Stored


@dataclass(frozen=True, eq=False)
class Trajectory:
    """One trial from its initial weights on. Each array has a row for each recorded epoch."""

    config: int
    """The number of the trial's configuration."""
    trial: int
    """The number of the trial."""
    epoch: Integers
    """The epochs that were recorded, starting at 0."""
    passes: Integers
    """The passes that the trial had made by then."""
    loss: NDArray[np.float64]
    """The training SSE, in the network's units."""
    validation_loss: NDArray[np.float64] | None = None
    """The SSE of the validation rows, or twice the sum of another loss. `None` without such rows.
    """
    weights: NDArray[np.floating] | None = None
    """The weights, or `None` if they were not asked for."""
    state: dict[str, NDArray[np.floating]] | None = None
    """The fields of the rule's state that were asked for, as each epoch left them, or `None`."""
    mean_loss: NDArray[np.float64] | None = None
    """With `loss=` or row weights, the mean of that loss over the training rows."""

    @classmethod
    def of(cls, config: int, trial: int, parts: dict[str, NDArray[Any]]) -> "Trajectory":
        own: dict[str, Any] = {k: rows for k, rows in parts.items() if not k.startswith(STATE)}
        state = {k.removeprefix(STATE): rows for k, rows in parts.items() if k not in own}
        return cls(config, trial, **own, state=state or None)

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
    store: Stored, config: int, start: int, stop: int, weights: bool, state: StateFields = (),
    every: int = 1,
) -> Iterator[Trajectory]:  # fmt: skip
    """Recorded trials in turn, read a few megabytes (or one long trial) at a time."""
    wanted = [p for p in store.layout.step_names if p != "weights" and not p.startswith(STATE)]
    wanted += [*(STATE + name for name, _ in state), *["weights"] * weights]
    most = store.layout.steps_at_once(config, wanted)
    for low, high in store.trial_spans(config, start, stop):
        firsts, lengths = store.history_index(config, low, high)
        ends, at = firsts + lengths, 0
        while at < len(firsts):
            until = max(int(np.searchsorted(ends, firsts[at] + most)), at + 1)
            parts = store.steps(config, int(firsts[at]), int(ends[until - 1]), wanted)
            yield from _split(config, range(low + at, low + until), lengths[at:until], parts, every)
            at = until


def _split(
    config: int,
    trials: Sequence[int],
    lengths: Integers,
    parts: dict[str, NDArray[Any]],
    every: int,
) -> Iterator[Trajectory]:
    start = 0
    for trial, length in zip(trials, lengths.tolist(), strict=True):
        steps = {name: rows[start : start + length] for name, rows in parts.items()}
        if every > 1:
            kept = np.append(np.flatnonzero(steps["epoch"][:-1] % every == 0), length - 1)
            steps = {name: rows[kept] for name, rows in steps.items()}
        yield Trajectory.of(config, trial, steps)
        start += length
