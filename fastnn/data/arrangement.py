"""Which rows must stay together, and whether they follow each other in time.

Splits and folds both deal rows by this, so they guard against the same leaks.
"""

import numpy as np

from fastnn.array_types import Floats, Integers
from fastnn.data.dealing import deal_by_count, deal_in_order
from fastnn.data.options import DataOptions
from fastnn.data.repeats import first_equal
from fastnn.data.rows import Rows
from fastnn.data.timeline import Timeline, doubts, find_timeline, given_timeline

FEWEST_ROWS_TO_SPLIT = 10


class Arrangement:
    """A row's group is the number of its first row. `units` says what the groups are."""

    def __init__(self, table: Rows, options: DataOptions, may_drift: bool, into: str = "part"):
        self._into = into
        self.table, self._rows = table, np.arange(len(table.y))
        self.classes = table.classes
        self.notes: list[str] = []
        equal_inputs = first_equal(table.values)
        if table.groups is None:
            self.groups = self._repeats(equal_inputs)
            self.units = "different rows of inputs" if self._has_groups else "rows"
        else:
            self.groups = first_of_each(table.groups)
            self.units = f"groups in {options.split_by!r}"
        self.count = int(np.count_nonzero(self.groups == self._rows))
        repeats = self.groups if table.groups is None else equal_inputs
        distinct = np.flatnonzero(repeats == self._rows)
        self.timeline: Timeline | None = None
        if options.split_order == "time":
            self.timeline = given_timeline(table, distinct)
        elif options.split_order is None and may_drift:
            self.timeline = find_timeline(table, distinct)
            self.notes += [] if self.timeline else doubts(table)

    @property
    def _has_groups(self) -> bool:
        return bool((self.groups != self._rows).any())

    def deal_in_time(self, timeline: Timeline, shares: Floats) -> tuple[Integers, str]:
        """Each row's part, the earliest first, and words for what was cut: " of each class"."""
        groups, moments, series = self.groups, timeline.moments, timeline.series
        if self.table.groups is None and self._has_groups:
            groups = self._copies()
        if timeline.date:  # rows of one date stay together
            groups = first_of_each(moments[groups])
        part = deal_in_order(groups, series.number, shares, moments)
        if len(np.unique(part)) < np.count_nonzero(shares):
            part = deal_by_count(groups, shares, moments)
        if timeline.reason and not np.isin(self.classes, self.classes[part == 0]).all():
            return deal_in_order(groups, self.classes, shares, moments), " of each class"
        return part, series.name and f" of each {series.name!r}"

    def _repeats(self, groups: Integers) -> Integers:
        inputs, y = self.table.inputs, self.table.y
        distinct = np.count_nonzero(groups == self._rows)
        if distinct == len(groups):
            return groups
        # Holding out one of a few settings would leave a hole in the fit, and test only the hole.
        only_categories = all(column.categories for column in inputs)
        units = sum(column.n_units for column in inputs)
        are_few = distinct < max(FEWEST_ROWS_TO_SPLIT, 2 * units * only_categories)
        if are_few and 2 * distinct <= len(groups) and (y != y[groups]).any():
            self.notes.append(
                f"The inputs have only {distinct:,} settings, so each is in every {self._into}, "
                "and the scores hold for those settings alone."
                if distinct > 1
                else "Every row has the same inputs, so the scores hold for that setting alone."
            )
            return self._rows
        self.notes.append(
            f"{len(groups) - distinct:,} of {len(groups):,} rows repeat an earlier row's inputs, "
            f"and stay in its {self._into}."
        )
        return groups

    def _copies(self) -> Integers:
        """Groups for a split in time: runs of equal inputs, and exact copies of earlier rows.

        Inputs that recur later with another target are new events, so they may be held out.
        """
        begins_run = np.append(True, self.groups[1:] != self.groups[:-1])
        run_start = np.flatnonzero(begins_run)[np.cumsum(begins_run) - 1]
        groups = run_start[first_equal(self.table.values, self.table.y)[run_start]]
        has_copies = (groups != self._rows).any()
        self.notes = [f"Copies of a row stay in its {self._into}."] if has_copies else []
        return groups


def first_of_each(labels: np.ndarray) -> Integers:
    """For each row, the first one with the same label."""
    _, first, member = np.unique(labels, return_index=True, return_inverse=True)
    return first[member]
