"""The inputs of a network. Each is a function of one column, of one of two kinds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastnn.array_types import Floats


@dataclass(frozen=True, eq=False)
class Curve:
    """Straight lines between knots, and flat beyond the first and the last."""

    column: int
    knots: Floats
    """One or more, strictly rising."""
    levels: Floats
    missing: float
    """The level for a missing cell."""
    period: float = 0.0
    """Unless it is 0, the value is first taken modulo this, into [0, period)."""

    def of(self, values: Floats) -> Floats:
        place = np.mod(values, self.period) if self.period else values
        levels = np.interp(place, self.knots, self.levels)
        levels[np.isnan(values)] = self.missing
        return levels


@dataclass(frozen=True, eq=False)
class Lookup:
    """A level for each category."""

    column: int
    levels: Floats
    missing: float
    unknown: float
    """The level for a category that the fitted table did not have."""

    def of(self, values: Floats) -> Floats:
        table = np.append(self.levels, [self.missing, self.unknown])
        return table[np.nan_to_num(values, nan=-2).astype(np.intp)]


Feature = Curve | Lookup


def encode(features: Sequence[Feature], values: Floats) -> Floats:
    """The networks' inputs, from rows of `Samples.values`."""
    by_column = np.ascontiguousarray(values.T)
    return np.array([feature.of(by_column[feature.column]) for feature in features]).T
