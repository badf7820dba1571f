"""What training hands on: the ensemble, and its answers for rows that it did not learn from."""

from dataclasses import dataclass

import numpy as np

from fastnn.array_types import Floats
from fastnn.data.samples import Folds, Samples
from fastnn.fitting.ensemble import Ensemble
from fastnn.fitting.intervals import Intervals


@dataclass(frozen=True, eq=False)
class Outcome:
    samples: Samples
    folds: Folds
    ensemble: Ensemble
    intervals: Intervals | None
    """For a regression."""
    held_out: Floats
    """Each row's answers, from networks and a blend that its fold had no part in.

    They are NaN in a fold that cannot be judged, such as the first in time.
    """
    linear: Floats
    """The same from ridge regression, or from logistic regression."""
    constant: Floats
    """The same from the other folds' mean, or their classes' shares."""
    notes: tuple[str, ...] = ()

    @property
    def is_judged(self) -> np.ndarray:
        return ~np.isnan(self.held_out[:, 0])
