"""The loss along a search direction, and the kind of line that the search faced."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastnn.analysis.objective import Objective
from fastnn.array_types import Floats

KINDS = FLAT, NO_MINIMUM, ONE_MINIMUM, SEVERAL_MINIMA = (
    "flat",
    "no minimum",
    "one minimum",
    "several minima",
)
DISTANCES = np.concatenate([[0.0], np.logspace(-6, 6, 601)])
PROMINENCE = 1e-3
"""A dip counts when it is this deep, as a share of the loss at the start."""


def find_minima(losses: Floats) -> list[int]:
    """Positions of the prominent minima of a section that starts at `losses[0]`."""
    from scipy.signal import find_peaks

    ceiling = np.finfo(np.float64).max / 4
    # A very high point is put first, so that a minimum at the start itself is found.
    heights = np.concatenate([[ceiling], np.fmin(losses, ceiling)])
    peaks, _ = find_peaks(-heights, prominence=PROMINENCE * losses[0])
    return [int(peak) - 1 for peak in peaks]


def classify(losses: Floats) -> str:
    """`flat` when nothing on the line is prominently below its start; else by its minima."""
    if not np.any(losses < (1 - PROMINENCE) * losses[0]):
        return FLAT
    return (NO_MINIMUM, ONE_MINIMUM, SEVERAL_MINIMA)[min(len(find_minima(losses)), 2)]


def sample_line(objective: Objective, w: Floats, direction: Floats) -> Floats:
    """The loss at each of `DISTANCES` from `w`."""
    length = np.linalg.norm(direction)
    unit = direction / length if 0 < length < np.inf else np.zeros_like(w)
    return objective.loss_at(w, unit[None], DISTANCES[:, None])


@dataclass(frozen=True, eq=False)
class Section:
    """One line search. Distances are in weight space, toward the side that the search chose."""

    epoch: int
    losses: Floats
    """At each of `distances`."""
    step: float
    step_loss: float
    tried: Floats
    tried_losses: Floats

    @property
    def distances(self) -> Floats:
        return DISTANCES

    @cached_property
    def kind(self) -> str:
        return classify(self.losses)
