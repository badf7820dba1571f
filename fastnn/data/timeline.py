"""Whether a table's rows follow each other in time, so that the later ones must be held out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fastnn.array_types import Floats, Integers
from fastnn.data.drift import FEWEST_ROWS, drifts, is_sorted, runs_across
from fastnn.data.rows import Rows
from fastnn.data.samples import Input
from fastnn.data.series import Series, interleaved_series, is_in_blocks, stacked_series

_FEWEST_DATES = 10
_MOST_GAPS = 0.3
"""A column with a greater share of gaps says nothing about time."""
_DRIFT = "the rows drift as a time series does"


@dataclass(frozen=True, eq=False)
class Timeline:
    moments: np.ndarray
    """Sorting by these puts each series in the order of time."""
    series: Series
    date: str = ""
    """The input that gives the moments. Without one, they are the rows' places."""
    reason: str = ""
    """What shows that the rows are in time, unless the user said so."""

    @property
    def explanation(self) -> str:
        """The end of a sentence that says how the rows were dealt."""
        by_date = self.date and f", by {self.date!r}"
        if not self.reason:
            return f"{by_date}."
        return (
            f"{by_date}, because {self.reason}. If their order means nothing, add "
            "--split-order random."
        )


def given_timeline(table: Rows, distinct: Integers) -> Timeline:
    """For rows that the user says are in time. `distinct` are those that repeat no earlier one."""
    plain = Timeline(np.arange(len(table.y)), _single(table))
    found = _by_sorted_date(table, _dates(table)) or _by_drifting_date(table, distinct)
    found = found or _by_sorted_date(table, _years(table)) or plain
    return replace(found, reason="")


def find_timeline(table: Rows, distinct: Integers) -> Timeline | None:
    found = _by_sorted_date(table, _dates(table))
    if found is None and (series := _drifting_series(table, distinct)):
        found = Timeline(np.arange(len(table.y)), series, reason=_DRIFT)
    found = found or _by_drifting_date(table, distinct)
    if found and table.groups is not None and _last_throughout(table.groups, found):
        return None
    return found


def _single(table: Rows) -> Series:
    return Series(np.zeros(len(table.y), np.int64))


def _dates(table: Rows) -> list[tuple[str, Floats]]:
    return [
        (column.name, days)
        for column, cells in table.columns
        if isinstance(column, Input) and column.is_date
        if (days := _without_gaps(cells)) is not None and len(np.unique(days)) >= _FEWEST_DATES
    ]


def _years(table: Rows) -> list[tuple[str, Floats]]:
    return [
        (column.name, years)
        for column, cells in table.columns
        if column.name.casefold() in ("year", "yr") and not column.categories
        if (years := _without_gaps(cells)) is not None and len(np.unique(years)) > 2
    ]


def doubts(table: Rows) -> list[str]:
    """For rows that are dealt at random. A year may be a time, or a property such as an age."""
    found = _by_sorted_date(table, _years(table))
    if found is None:
        return []
    return [
        f"The rows are in the order of {found.date!r} but are held out at random, so the scores "
        "hold within those years. To score a forecast, add --split-order time."
    ]


def _by_sorted_date(table: Rows, dates: list[tuple[str, Floats]]) -> Timeline | None:
    """The dates may rise or fall, and start again with each series."""
    for name, days in dates:
        rises, falls = (np.count_nonzero(sign * np.diff(days) > 0) for sign in (1, -1))
        if min(rises, falls) <= 0.1 * (rises + falls):
            return Timeline(days, _single(table), name, "the rows are in the order of that date")
    return None


def _by_drifting_date(table: Rows, distinct: Integers) -> Timeline | None:
    for name, days in _dates(table):
        if _drifting_series(table, distinct[np.argsort(days[distinct], kind="stable")]):
            return Timeline(days, _single(table), name, _DRIFT)
    return None


def _drifting_series(table: Rows, order: Integers) -> Series | None:
    targets = table.targets[order]
    if len(order) < FEWEST_ROWS or any(map(is_sorted, targets.T)):
        return None
    if table.task == "classification" and is_in_blocks(table.classes[order]):
        return None
    stacked = stacked_series(table, order)
    if _leaks(table, order, stacked):
        return stacked
    if (series := interleaved_series(table, order)) is None:
        return None
    one_by_one = order[np.argsort(series.number[order], kind="stable")]
    return series if _leaks(table, one_by_one, series) else None


def _leaks(table: Rows, order: Integers, series: Series) -> bool:
    """Whether the rows drift in this order, and on from one of the user's groups to the next."""

    def amounts() -> Iterator[Floats]:
        columns = (cells[order] for column, cells in table.columns if not column.categories)
        return (filled for cells in columns if (filled := _without_gaps(cells)) is not None)

    targets = table.targets[order]
    if not drifts(amounts(), targets):
        return False
    if table.groups is None:
        return True
    borders = (np.diff(table.groups[order]) != 0) & (np.diff(series.number[order]) == 0)
    return runs_across([*amounts(), *targets.T], borders)


def _last_throughout(groups: Integers, timeline: Timeline) -> bool:
    """Groups that each cover most of the time, as sites do, come in no order."""
    import pandas as pd

    shares = pd.Series(timeline.moments).groupby(timeline.series.number).rank(pct=True)
    by_group = shares.groupby(groups)
    return bool((by_group.transform("max") - by_group.transform("min")).median() > 0.5)


def _without_gaps(cells: Floats) -> Floats | None:
    """A gap takes the value above it."""
    is_gap = np.isnan(cells)
    if not is_gap.any():
        return cells
    if is_gap.mean() > _MOST_GAPS:
        return None
    return cells[np.maximum.accumulate(np.where(is_gap, is_gap.argmin(), np.arange(len(cells))))]
