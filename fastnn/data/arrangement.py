"""Which rows must stay together, and whether they follow each other in time.

Splits and folds both deal rows by this, so they guard against the same leaks.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastnn.array_types import Floats, Integers
from fastnn.data.dataset import Column, Patterns, Task, class_indices, unit_spans
from fastnn.data.dealing import deal_in_order
from fastnn.data.options import DataOptions
from fastnn.data.repeats import first_equal
from fastnn.data.timeline import Timeline, find_timeline

FEWEST_ROWS_TO_SPLIT = 10


@dataclass(frozen=True, eq=False)
class Rows:
    """A table with one number for each cell: an amount, or a category's position."""

    name: str
    values: Floats
    y: Floats
    task: Task
    inputs: Sequence[Column]
    groups: Integers | None

    @classmethod
    def of(cls, patterns: Patterns, rows: slice) -> "Rows":
        x, inputs = patterns.x[rows], patterns.inputs
        if any(column.categories for column in inputs):
            spans = zip(inputs, unit_spans(inputs), strict=True)
            x = np.array(
                [x[:, s].argmax(axis=1) if c.categories else x[:, s.start] for c, s in spans], float
            ).T
        groups = None if patterns.groups is None else patterns.groups[rows]
        return cls(patterns.name, x, patterns.y[rows], patterns.task, inputs, groups)


class Arrangement:
    """A row's group is the number of its first row. `units` says what the groups are."""

    def __init__(self, table: Rows, options: DataOptions, may_drift: bool):
        self._table, self._rows = table, np.arange(len(table.y))
        has_classes = table.task == "classification"
        self.classes = class_indices(table.y) if has_classes else np.zeros_like(self._rows)
        self.notes: list[str] = []
        if table.groups is None:
            self.groups = self._repeats()
            self.units = "different rows of inputs" if self._has_groups else "rows"
        else:
            self.groups = first_of_each(table.groups)
            self.units = f"groups in {options.split_by!r}"
        self.count = int(np.count_nonzero(self.groups == self._rows))
        self.timeline: Timeline | None = None
        if options.split_order == "time" or (options.split_order is None and may_drift):
            self.timeline = find_timeline(
                table.inputs,
                table.values,
                self.classes if has_classes else table.y,
                self.groups,
                are_named=table.groups is not None,
                is_asked_for=options.split_order == "time",
            )

    @property
    def _has_groups(self) -> bool:
        return bool((self.groups != self._rows).any())

    def deal_in_time(self, timeline: Timeline, shares: Floats) -> tuple[Integers, str]:
        """Each row's part, the earliest first, and in what the rows are counted: " of each ..."."""
        if self._table.groups is None and self._has_groups:
            self.groups = self._copies()
        groups, keys = self.groups, timeline.moments
        part = deal_in_order(groups, timeline.series, shares, keys)
        if not timeline.is_asked_for and not np.isin(self.classes, self.classes[part == 0]).all():
            return deal_in_order(groups, self.classes, shares, keys), " of each class"
        return part, timeline.series_name and f" of each {timeline.series_name!r}"

    def _repeats(self) -> Integers:
        inputs, y = self._table.inputs, self._table.y
        groups = first_equal(self._table.values)
        distinct = np.count_nonzero(groups == self._rows)
        if distinct == len(groups):
            return groups
        # Holding out one of a few settings would leave a hole in the fit, and test only the hole.
        only_categories = all(column.categories for column in inputs)
        units = sum(column.n_units for column in inputs)
        are_few = distinct < max(FEWEST_ROWS_TO_SPLIT, 2 * units * only_categories)
        if are_few and 2 * distinct <= len(groups) and (y != y[groups]).any():
            self.notes.append(
                f"The inputs have only {distinct:,} settings, so each is in every part, and the "
                "scores hold for those settings alone."
            )
            return self._rows
        self.notes.append(
            f"{len(groups) - distinct:,} of {len(groups):,} rows repeat an earlier row's inputs, "
            "and stay in its part."
        )
        return groups

    def _copies(self) -> Integers:
        """Groups for a split in time: runs of equal inputs, and exact copies of earlier rows.

        Inputs that recur later with another target are new events, so they may be held out.
        """
        begins_run = np.append(True, self.groups[1:] != self.groups[:-1])
        run_start = np.flatnonzero(begins_run)[np.cumsum(begins_run) - 1]
        groups = run_start[first_equal(self._table.values, self._table.y)[run_start]]
        self.notes = ["Copies of a row stay in its part."] if (groups != self._rows).any() else []
        return groups


def first_of_each(labels: np.ndarray) -> Integers:
    """For each row, the first one with the same label."""
    _, first, member = np.unique(labels, return_index=True, return_inverse=True)
    return first[member]
