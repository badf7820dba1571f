"""What every contender is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.workloads import Workload


@dataclass(frozen=True)
class Cell:
    """One row of the benchmark. Without `trials`, each contender runs as many as fill its time."""

    section: str
    workload: Workload
    rule: str
    max_epochs: int
    goal_sse: float | None
    peers: tuple[str, ...]
    trials: int | None = None
    min_trials: int = 1
    shuffles: bool = False
    extra: str = ""
    """Further parameters of fastnn's rule, as its spec has them. No headline counts such a row."""
    dtype: str = "float64"
    threads: int = 1
    time_factor: float = 1.0
    change: str = ""
    """What sets it apart from the cell before it, with which it is compared."""

    @property
    def spec(self) -> str:
        spec = self.workload.rules[self.rule] + self.extra
        return spec.replace("order=given", "order=shuffled") if self.shuffles else spec


@dataclass(frozen=True)
class Task:
    """A cell with fastnn's resolved rule, and the file that holds fastnn's initial weights."""

    cell: Cell
    rule: str
    params: dict[str, Any]
    folder: Path

    @property
    def starts_path(self) -> Path:
        return self.folder / f"{self.cell.workload.name}.npy"

    @property
    def start_count(self) -> int:
        return len(np.load(self.starts_path, mmap_mode="r"))

    def starts(self, trials: int) -> np.ndarray:
        return np.asarray(np.load(self.starts_path, mmap_mode="r")[:trials], dtype=self.cell.dtype)

    @property
    def patterns(self) -> tuple[np.ndarray, ...]:
        return tuple(np.ascontiguousarray(a, self.cell.dtype) for a in self.cell.workload.patterns)


class Outcome(NamedTuple):
    """Each trial's epochs, the first trials' final weights in fastnn's order, and the time."""

    epochs: np.ndarray
    weights: np.ndarray
    seconds: float
    probes: float = 0.0
    """The losses that fastnn took in an epoch."""


# (trials, max_epochs, goal_sse) -> Outcome. No SSE is below a goal of 0.
Runner = Callable[[int, int, float], Outcome]
KEPT_TRIALS = 256


class Entry(NamedTuple):
    """A contender's ways to run a task, of which the fastest counts.

    `tolerance` bounds its difference from fastnn's weights after the first epochs. It is None
    where the library has only its own variant of the rule.
    """

    variants: dict[str, Callable[[], Runner]]
    tolerance: float | None
    min_trials: int = 1


SAME_MATHEMATICS = 1e-6
