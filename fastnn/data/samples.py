"""A table as `fit` takes it: one number for each cell, with its gaps, dates and categories."""

from dataclasses import dataclass

import numpy as np

from fastnn.array_types import Floats, Integers
from fastnn.data.dataset import Column, Task

UNKNOWN = -1.0
"""The value of a category that the fitted table did not have."""


@dataclass(frozen=True)
class Input(Column):
    """Its values are amounts, a category's position or, for a date, the days since 1970."""

    is_date: bool = False
    day_first: bool | None = None
    """How the fitted table wrote a date such as 03/04/2024, if it showed that."""


@dataclass(frozen=True, eq=False)
class Samples:
    name: str
    values: Floats
    """A column for each input. A missing cell is NaN."""
    y: Floats
    """The targets in the user's units, or a 0/1 column for each of two or more classes."""
    task: Task
    inputs: tuple[Input, ...]
    targets: tuple[Column, ...]
    row_numbers: Integers
    """Each row's line in its file or, counted from 0, its position in its array."""
    weights: Floats | None = None
    """How much each row counts. All are positive."""
    groups: Integers | None = None
    """Rows with equal groups stay in one fold."""
    dropped_rows: int = 0


@dataclass(frozen=True, eq=False)
class Folds:
    number: Integers
    """Each row's fold, from 0. No fold is empty."""
    in_time: bool = False
    """Whether the folds follow each other in time, so that each is judged from earlier ones."""
    notes: tuple[str, ...] = ()

    @property
    def count(self) -> int:
        return int(np.max(self.number)) + 1
