"""How each input was spread in the fitted table, and which new values lie outside that."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Floats
from fastnn.data.coverage import MARGIN
from fastnn.data.samples import UNKNOWN, Input
from fastnn.fitting.encodings import missing_codes

QUANTILE_LEVELS = np.linspace(0, 1, 21)
_SECONDS_A_DAY = 86_400


@dataclass(frozen=True, eq=False)
class Profile:
    quantiles: Floats
    """Of an amount or a date, at `QUANTILE_LEVELS`. Categories have none."""
    shares: Floats
    """Of each category, among the cells that are not missing. Amounts and dates have none."""
    missing: float
    """The share of the rows that lack this input."""
    codes: Floats = field(default_factory=lambda: np.empty(0))
    """Numbers that stood for a gap."""

    @classmethod
    def of(cls, column: Input, values: Floats) -> "Profile":
        codes = np.array([] if column.categories else missing_codes(values), float)
        present, none = values[~np.isnan(values) & ~np.isin(values, codes)], np.empty(0)
        missing = 1 - len(present) / len(values)
        if column.categories:
            counts = np.bincount(present.astype(np.intp), minlength=len(column.categories))
            return cls(none, counts / max(len(present), 1), missing)
        if not len(present):
            return cls(none, none, missing)
        return cls(np.quantile(present, QUANTILE_LEVELS, method="nearest"), none, missing, codes)

    @property
    def varies(self) -> bool:
        """Whether its cells, leaving aside the missing ones, held more than one value."""
        return len(np.unique(self.quantiles)) + len(np.flatnonzero(self.shares)) > 1

    def is_outside(self, values: Floats) -> NDArray[np.bool_]:
        """Which are unknown categories, lie clearly beyond the range, or are the first gaps."""
        is_new_gap = np.isnan(values) & (self.missing == 0 and self.varies)
        if len(self.shares):
            return np.equal(values, UNKNOWN) | is_new_gap
        if not len(self.quantiles):
            return ~np.isnan(values)
        low, high = self.quantiles[[0, -1]]
        margin = max(MARGIN * high - MARGIN * low, 1e-6 * abs(high) * (low == high))
        is_beyond = (values < low - margin) | (values > high + margin)
        return is_beyond & ~np.isin(values, self.codes) | is_new_gap


def as_dates(days: Floats) -> NDArray[np.datetime64]:
    return np.round(days * _SECONDS_A_DAY).astype("datetime64[s]")


def shown(column: Input, value: float) -> str:
    """A cell of `Samples.values` as the user would write it."""
    if np.isnan(value):
        return "missing"
    if column.categories:
        return "a new category" if value == UNKNOWN else column.categories[int(value)]
    if column.is_date:
        return str(as_dates(np.array(value))).removesuffix("T00:00:00").replace("T", " ")
    return f"{value:g}"
