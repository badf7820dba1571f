"""Whether a table's rows follow each other in time, and in how many series."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastnn.array_types import Floats, Integers
from fastnn.data.dataset import Column
from fastnn.data.drift import drifts

_FEWEST_DATES = 10
_DRIFT = "the rows drift as a time series does"


@dataclass(frozen=True, eq=False)
class Timeline:
    moments: np.ndarray
    """Sorting by these puts each series in the order of time."""
    series: Integers
    series_name: str = ""
    reason: str = ""
    """What shows that the rows are in time, unless the user said so."""

    @property
    def is_asked_for(self) -> bool:
        return not self.reason

    @property
    def explanation(self) -> str:
        """The end of a sentence that says how the rows were dealt."""
        if self.is_asked_for:
            return "."
        return f", because {self.reason}. If their order means nothing, add --split-order random."


def find_timeline(
    inputs: Sequence[Column],
    values: Floats,
    targets: np.ndarray,
    groups: Integers,
    are_named: bool,
    is_asked_for: bool,
) -> Timeline | None:
    """`targets` are columns of amounts, or each row's class. The user's groups `are_named`."""
    rows = np.arange(len(values))
    one_series = np.zeros_like(rows)
    for column, days in zip(inputs, values.T, strict=True):
        if getattr(column, "is_date", False) and len(np.unique(days)) >= _FEWEST_DATES:
            steps = np.diff(days)
            if (steps >= 0).all() or (steps <= 0).all():
                reason = "" if is_asked_for else f"the rows are in the order of {column.name!r}"
                return Timeline(days, one_series, reason=reason)
    if is_asked_for:
        return Timeline(rows, one_series)
    if are_named or (targets.ndim == 1 and _is_in_blocks(targets)):
        return None
    first = np.flatnonzero(groups == rows)
    columns = list(zip(inputs, values.T, strict=True))
    amounts = (cells[first] for column, cells in columns if not column.categories)
    complete = (cells for cells in amounts if not np.isnan(cells).any())
    if not drifts(complete, targets.reshape(len(rows), -1)[first].astype(float)):
        return None
    for column, cells in columns:
        series = np.nan_to_num(cells, nan=len(column.categories))
        if len(column.categories) > 1 and _is_in_blocks(series):
            return Timeline(rows, series.astype(np.int64), column.name, _DRIFT)
    return Timeline(rows, one_series, reason=_DRIFT)


def _is_in_blocks(labels: np.ndarray) -> bool:
    return bool(np.count_nonzero(np.diff(labels)) < len(np.unique(labels)))
