"""Patterns as the network sees them, and the way back to the user's units."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import accumulate, pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Floats

Task = Literal["regression", "classification"]
ValueType = Literal["text", "integer", "number", "boolean"]


class Part(IntEnum):
    TRAIN = 0
    VALIDATION = 1
    TEST = 2


LEFT_OUT = -1
"""In place of a `Part`, for a row that comes later in time than the fold."""


@dataclass(frozen=True, eq=False)
class Scaling:
    """`scaled = (raw - offset) / scale`, column by column."""

    kind: str
    offset: Floats
    scale: Floats

    def apply(self, raw: Floats) -> Floats:
        scaled = raw - self.offset
        scaled /= self.scale
        return scaled

    def undo(self, scaled: Floats) -> Floats:
        return scaled * self.scale + self.offset


@dataclass(frozen=True)
class Column:
    """A column of the user's table: a number, or one 0/1 unit for each of its categories."""

    name: str
    categories: tuple[str, ...] = ()
    value_type: ValueType = field(default="text", compare=False)
    """What the categories or classes were. Numbers match by value, and text by its spelling."""

    @property
    def n_units(self) -> int:
        return len(self.categories) or 1

    @property
    def unit_names(self) -> list[str]:
        return [f"{self.name}={category}" for category in self.categories] or [self.name]


@dataclass(frozen=True, eq=False)
class Patterns:
    """A problem that is read and encoded as units, but not yet split or scaled.

    `part` is the split that the files gave. Rows with equal `groups` must stay in one part.
    """

    name: str
    x: Floats
    y: Floats
    task: Task
    inputs: tuple[Column, ...]
    targets: tuple[Column, ...]
    part: NDArray[np.int8] | None = None
    groups: NDArray[np.intp] | None = None
    dropped_rows: int = 0
    weights: Floats | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Scaled inputs `x` and targets `y`, one row a pattern, and each row's `Part`."""

    name: str
    x: Floats
    y: Floats
    part: NDArray[np.int8]
    task: Task
    inputs: tuple[Column, ...]
    targets: tuple[Column, ...]
    input_scaling: Scaling
    target_scaling: Scaling
    builtin: bool = False
    dropped_rows: int = 0
    split_notes: tuple[str, ...] = ()
    """Sentences on how the rows were dealt, where that was not simply at random."""
    fold_parts: NDArray[np.int8] | None = None
    """With folds, a row of parts for each. `part` then counts every row as a training row."""
    weights: Floats | None = None
    """How much each row counts, where they differ. All are positive."""

    def __repr__(self) -> str:
        parts = [f"{self.count(part):,} {part.name.lower()}" for part in Part if self.count(part)]
        text = f"{self.name}, {self.task}, {len(self.x):,} rows"
        text += f" ({', '.join(parts)})" if len(parts) > 1 else ""
        text += f" in {self.n_folds} folds" if self.n_folds > 1 else ""
        text += ", weighted" * (self.weights is not None)
        return text + (f", {self.dropped_rows:,} more dropped" if self.dropped_rows else "")

    @property
    def n_folds(self) -> int:
        return 0 if self.fold_parts is None else len(self.fold_parts)

    def rows(self, part: Part) -> tuple[Floats, Floats]:
        """The inputs and targets of one part, in their original order."""
        chosen = self.part == part
        return self.x[chosen], self.y[chosen]

    def row_weights(self, part: Part) -> Floats | None:
        """Those of one part, scaled to a mean of 1."""
        if self.weights is None:
            return None
        own = self.weights[self.part == part] / self.weights.max()
        return own / own.mean()

    def count(self, part: Part) -> int:
        return int(np.count_nonzero(self.part == part))


def unit_spans(columns: Sequence[Column]) -> list[slice]:
    """Where each column's units lie among those of all."""
    ends = accumulate((column.n_units for column in columns), initial=0)
    return [slice(*pair) for pair in pairwise(ends)]


def numbered(prefix: str, count: int) -> list[str]:
    """Names for columns that came without any."""
    return [f"{prefix}{number}" for number in range(1, count + 1)]


def class_indices(y: Floats) -> NDArray[np.intp]:
    """The class of each row: its largest unit or, with one unit, whether that passes a half."""
    return y.argmax(axis=1) if y.shape[1] > 1 else (y[:, 0] > 0.5).astype(np.intp)
