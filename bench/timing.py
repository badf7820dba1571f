"""Time one contender on one task. This runs in the contender's own process."""

import math
import pkgutil
import re
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.task import KEPT_TRIALS, Lanes, Outcome, Runner, Task

ANY_SSE = 1e30
CHECKED_TRIALS = 4
_MOST_GROWTH = 50
_MOST_WARM_UP_TRIALS = 4096


@dataclass
class Timing:
    variant: str
    trials: int
    epochs: int
    seconds: float
    setup_seconds: float
    """Compiling, or loading from a cache, and warming up. It is not in `seconds`."""
    peak_megabytes: float
    first_epochs: np.ndarray
    """Each of the first trials' epochs, then their final weights."""
    final_weights: np.ndarray
    lanes: Lanes | None
    tolerance: float | None = None
    early_weights: np.ndarray | None = None

    @property
    def epochs_per_second(self) -> float:
        return self.epochs / self.seconds


def measure(entrance: str, task: Task, seconds: float) -> Timing | None:
    """The contender's fastest variant, or None if it lacks the rule."""
    entry = pkgutil.resolve_name(entrance)(task)
    if entry is None:
        return None
    share = seconds * task.cell.time_factor / len(entry.variants)
    timed = [
        _time(name, build, task, entry.min_trials, share) for name, build in entry.variants.items()
    ]
    timing, run = max(timed, key=lambda pair: pair[0].epochs_per_second)
    timing.tolerance = entry.tolerance
    if entry.tolerance is not None and task.cell.peers:
        timing.early_weights = _early_weights(run, task, timing, entry.min_trials)
    return timing


def _time(
    name: str, build: Callable[[], Runner], task: Task, least: int, seconds: float
) -> tuple[Timing, Runner]:
    cell, began = task.cell, time.perf_counter()
    run = build()
    setup = time.perf_counter() - began

    def once(
        trials: int, epochs: int = cell.max_epochs, goal: float = cell.goal_sse or 0
    ) -> Outcome:
        task.output_path.unlink(missing_ok=True)
        return run(trials, epochs, goal)

    trials = cell.trials or max(least, cell.threads)
    most = cell.trials or (task.start_count if cell.peers else math.inf)
    while True:
        # The number of trials may choose the kernel, so each number is warmed up.
        setup += once(min(trials, _MOST_WARM_UP_TRIALS), 1, ANY_SSE).seconds
        _reset_peak_memory()
        outcome = once(trials)
        if outcome.seconds >= 0.7 * seconds or trials >= most:
            break
        growth = min(1.1 * seconds / outcome.seconds, _MOST_GROWTH)
        trials = min(math.ceil(len(outcome.epochs) * growth), most)

    times = [outcome.seconds]
    while sum(times) < 0.7 * seconds:
        times.append(once(trials).seconds)
    epochs, median = outcome.epochs, statistics.median(times)
    first = (epochs[:KEPT_TRIALS], outcome.weights, outcome.lanes)
    return Timing(name, len(epochs), int(epochs.sum()), median, setup, _peak_memory(), *first), run


def _early_weights(run: Runner, task: Task, timing: Timing, least: int) -> np.ndarray:
    """The weights before rounding has had time to grow. An epoch of many updates is enough."""
    cell = task.cell
    many_updates = cell.rule in ("ekf", "bp-online") and len(task.patterns[0]) > 50
    epochs = 1 if many_updates else 3
    if cell.max_epochs <= epochs:
        return timing.final_weights[:CHECKED_TRIALS]
    task.output_path.unlink(missing_ok=True)
    trials = min(cell.trials or math.inf, max(least, CHECKED_TRIALS))
    return run(trials, epochs, cell.goal_sse or 0).weights[:CHECKED_TRIALS]


def _reset_peak_memory() -> None:
    # Where the kernel refuses, the peak is that of the process's whole life.
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def _peak_memory() -> float:
    kilobytes = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]
    return int(kilobytes) * 1024 / 1e6
