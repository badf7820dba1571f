"""What splits and folds look at: a table with one number for each cell."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastnn.array_types import Floats, Integers
from fastnn.data.dataset import Column, Patterns, Task, class_indices, unit_spans


@dataclass(frozen=True, eq=False)
class Rows:
    name: str
    values: Floats
    """For each input: an amount, a category's position, or NaN."""
    y: Floats
    task: Task
    inputs: Sequence[Column]
    groups: Integers | None
    """The groups that the user named."""

    @classmethod
    def of(cls, patterns: Patterns, rows: slice = slice(None)) -> "Rows":
        x, inputs = patterns.x[rows], patterns.inputs
        if any(column.categories for column in inputs):
            spans = zip(inputs, unit_spans(inputs), strict=True)
            columns = [x[:, s].argmax(axis=1) if c.categories else x[:, s.start] for c, s in spans]
            x = np.array(columns, np.float64).T
        groups = None if patterns.groups is None else patterns.groups[rows]
        return cls(patterns.name, x, patterns.y[rows], patterns.task, inputs, groups)

    @property
    def columns(self) -> list[tuple[Column, Floats]]:
        return list(zip(self.inputs, self.values.T, strict=True))

    @property
    def classes(self) -> Integers:
        """Each row's class. A regression has only one."""
        if self.task == "classification":
            return class_indices(self.y)
        return np.zeros(len(self.y), np.int64)

    @property
    def targets(self) -> Floats:
        """The columns of amounts, or one that holds the class."""
        return self.classes[:, None].astype(float) if self.task == "classification" else self.y
