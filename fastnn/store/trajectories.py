"""Trajectories: read from a store, or replayed and checked against it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.engine import Results
from fastnn.errors import FastnnError
from fastnn.experiment import Experiment, replay
from fastnn.store.header import Integers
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
    weights: NDArray[np.floating] | None = None

    def __len__(self) -> int:
        return len(self.epoch)


class StepReader:
    """Hands out a block's history, whose pieces pay no heed to trials, by counts of steps."""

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


def replayed(
    experiment: Experiment,
    store: Stored,
    config: int,
    trials: Sequence[int],
    weights: bool,
    every: int,
) -> Iterator[Trajectory]:
    names = experiment.history_names
    with closing(replay(experiment, config, trials, weights=weights, every=every)) as blocks:
        for block in blocks:
            _require_stored_result(store, config, block)
            history = StepReader(block.history)
            for trial, steps in zip(block.trial.tolist(), block.steps.tolist(), strict=True):
                rows = np.concatenate(list(history.take(steps)))
                parts: dict[str, NDArray[Any]] = {
                    name: rows[:, column].astype(np.float64 if "loss" in name else np.int64)
                    for column, name in enumerate(names)
                }
                if weights:
                    parts["weights"] = rows[:, len(names) :].astype(block.weights.dtype)
                yield Trajectory(config, trial, **parts)


def _split(
    config: int, trials: Sequence[int], lengths: Integers, parts: dict[str, NDArray[Any]]
) -> Iterator[Trajectory]:
    start = 0
    for trial, length in zip(trials, lengths.tolist(), strict=True):
        steps = {name: rows[start : start + length] for name, rows in parts.items()}
        yield Trajectory(config, trial, **steps)
        start += length


def _require_stored_result(store: Stored, config: int, block: Results) -> None:
    found = block.values | {"final_weights": block.weights}
    for row, trial in enumerate(block.trial.tolist()):
        stored = {name: store.values(name, config, trial, trial + 1) for name in block.values}
        stored["final_weights"] = store.weights(config, trial, trial + 1)
        for name, values in stored.items():
            if not np.array_equal(values[0], found[name][row], equal_nan=True):
                raise FastnnError(
                    f"the replay of trial {trial} of configuration {config} does not match its "
                    f"stored {name}; the sweep was made by other code (fastnn "
                    f"{store.header.fastnn_version}), so use that, or run the sweep again"
                )
