"""Statistics of what trials cost, which stay honest when some of them fail.

They are computed from a `Tally` of how many trials ended at each cost. A tally is far smaller than
the trials, can be built a piece at a time, and gives every configuration's figures in one go.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn.array_types import Floats, Integers

CONFIDENCE = 0.95
Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
PERCENTILES = {"q10": 10, "q25": 25, "median": 50, "q75": 75, "q90": 90}
# Squares of larger numbers overflow, in a projection or on an axis.
HUGE = 1e100


def ratio(top: ArrayLike, bottom: ArrayLike) -> Floats:
    """`top / bottom`, quietly infinite or NaN where `bottom` is 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.true_divide(top, bottom, dtype=np.float64)


def wilson_interval(successes: ArrayLike, trials: ArrayLike) -> tuple[Floats, Floats]:
    """Wilson's 95% interval for a success rate."""
    k, n = np.asarray(successes, np.float64), np.asarray(trials, np.float64)
    centre = (k + Z**2 / 2) / (n + Z**2)
    half = Z * np.sqrt(ratio(k * (n - k), n) + Z**2 / 4) / (n + Z**2)
    return np.where(k == 0, 0.0, centre - half), np.where(k == n, 1.0, centre + half)


def cost_per_success(total_cost: ArrayLike, successes: ArrayLike) -> Floats:
    """The expected cost to a success when each failed trial is followed by a fresh start."""
    return np.where(np.asarray(successes) > 0, ratio(total_cost, successes), np.inf)


@dataclass(frozen=True, eq=False)
class Tally:
    """`count[i]` trials of `group[i]` ended at `cost[i]`, with or without `success[i]`.

    Rows are sorted by group, then successes first, then by cost.
    """

    n_groups: int
    group: Integers
    success: NDArray[np.bool_]
    cost: Integers
    count: Integers

    @classmethod
    def of(
        cls, cost: ArrayLike, success: ArrayLike, group: ArrayLike = 0, n_groups: int = 1
    ) -> "Tally":
        """Count trials, given each one's cost in whole epochs or passes."""
        keys, span = _pack(group, success, cost)
        return cls._unpack(n_groups, span, *np.unique(keys, return_counts=True))

    @classmethod
    def join(cls, tallies: Sequence["Tally"]) -> "Tally":
        columns = [(t.group, t.success, t.cost, t.count) for t in tallies]
        group, success, cost, count = map(np.concatenate, zip(*columns, strict=True))
        keys, span = _pack(group, success, cost)
        keys, row = np.unique(keys, return_inverse=True)
        count = np.bincount(row, count, len(keys)).astype(np.int64)
        return cls._unpack(tallies[0].n_groups, span, keys, count)

    @classmethod
    def _unpack(cls, n_groups: int, span: int, keys: Integers, count: Integers) -> "Tally":
        outcome, cost = np.divmod(keys, span)
        return cls(n_groups, outcome // 2, outcome % 2 == 0, cost, count)

    def total(self, values: ArrayLike) -> Floats:
        """The sum of one value a row, for each group."""
        return np.bincount(self.group, np.asarray(values), self.n_groups).astype(np.float64)

    @cached_property
    def trials(self) -> Integers:
        return self.total(self.count).astype(np.int64)

    @cached_property
    def _wins(self) -> Integers:
        return self.count * self.success

    @cached_property
    def successes(self) -> Integers:
        return self.total(self._wins).astype(np.int64)

    @cached_property
    def successes_so_far(self) -> Integers:
        """For each row, its group's successes at this cost or less."""
        return self._running(self._wins)

    def _running(self, values: Integers) -> Integers:
        sums = np.cumsum(values)
        return sums - (sums - values)[np.searchsorted(self.group, self.group)]

    def _first(self, chosen: NDArray[np.bool_], values: NDArray[Any], absent: float) -> Floats:
        """For each group, the value in the first of its chosen rows."""
        groups, first = np.unique(self.group[chosen], return_index=True)
        found = np.full(self.n_groups, absent)
        found[groups] = values[chosen][first]
        return found

    def _largest(self, values: NDArray[Any]) -> Floats:
        """For each group, the largest value among its successes."""
        largest = np.full(self.n_groups, np.nan)
        np.fmax.at(largest, self.group[self.success], values[self.success].astype(np.float64))
        return largest

    def moments(self) -> dict[str, Floats]:
        """Over the successes alone, as the papers give them. Variance divides by their count."""
        mean = ratio(self.total(self._wins * self.cost), self.successes)
        squares = self._wins * (self.cost - mean[self.group]) ** 2
        variance = ratio(self.total(squares), self.successes)
        return {
            "min": self._first(self.success, self.cost, math.nan),
            "max": self._largest(self.cost),
            "mean": mean,
            "variance": variance,
            "normalised_variance": ratio(variance, mean**2),
        }

    def percentile(self, percent: int) -> Floats:
        """The least cost within which that share of all trials succeed: infinite if none is."""
        enough = 100 * self.successes_so_far >= percent * self.trials[self.group]
        return self._first(self.success & enough, self.cost, math.inf)

    def harmonic_mean(self) -> Floats:
        """Over all trials, with a failure's cost infinite."""
        return ratio(
            self.trials, self.total(np.where(self.success, ratio(self.count, self.cost), 0))
        )

    def cost_per_success(self) -> Floats:
        return cost_per_success(self.total(self.count * self.cost), self.successes)

    @cached_property
    def efficiency(self) -> Floats:
        """For each row, Hamey's successes per 1000 epochs when trials restart at that cost."""
        unfinished = self.trials[self.group] - self.successes_so_far
        spent = self._running(self._wins * self.cost) + unfinished * self.cost
        return ratio(1000.0 * self.successes_so_far, spent)

    def best_restart(self) -> tuple[Floats, Floats]:
        """The peak efficiency and the least limit that gives it. Efficiency falls between the
        costs at which trials succeed, so the peak is at one of them."""
        peak = self._largest(self.efficiency)
        at_peak = self.success & (self.efficiency == peak[self.group])
        return np.where(np.isnan(peak), 0.0, peak), self._first(at_peak, self.cost, math.nan)

    def statistics(self) -> dict[str, NDArray[Any]]:
        """Every statistic, with one value for each group: NaN for a group with no trials."""
        low, high = wilson_interval(self.successes, self.trials)
        efficiency, limit = self.best_restart()
        measured = {
            "success_rate": ratio(self.successes, self.trials),
            "success_low": low,
            "success_high": high,
            **self.moments(),
            **{name: self.percentile(percent) for name, percent in PERCENTILES.items()},
            "harmonic_mean": self.harmonic_mean(),
            "epochs_per_success": self.cost_per_success(),
            "efficiency": efficiency,
            "restart_limit": limit,
        }
        counts = {"trials": self.trials, "converged": self.successes}
        return counts | {
            name: np.where(self.trials > 0, values, np.nan) for name, values in measured.items()
        }


def _pack(group: ArrayLike, success: ArrayLike, cost: ArrayLike) -> tuple[Integers, int]:
    """One sortable number a row: sorting it is many times quicker than sorting three columns."""
    costs = np.asarray(cost, np.int64)
    span = int(costs.max(initial=0)) + 1
    return (2 * np.asarray(group, np.int64) + ~np.asarray(success, bool)) * span + costs, span


def epoch_statistics(epochs: ArrayLike, converged: ArrayLike) -> dict[str, float]:
    """A summary's statistics for one set of trials, from the epochs that each one made."""
    return {name: v[0].item() for name, v in Tally.of(epochs, converged).statistics().items()}


def share_converged(tally: Tally, group: int = 0) -> tuple[Integers, Floats]:
    """The costs at which a group's trials succeeded, and the share of them done by each."""
    rows = _successes_of(tally, group)
    return tally.cost[rows], ratio(tally.successes_so_far[rows], tally.trials[group])


def efficiency_curve(tally: Tally, group: int = 0) -> tuple[Integers, Floats]:
    """The restart limits at which a group's trials succeeded, and the efficiency of each."""
    rows = _successes_of(tally, group)
    return tally.cost[rows], tally.efficiency[rows]


def _successes_of(tally: Tally, group: int) -> slice:
    start, stop = np.searchsorted(tally.group, [group, group + 1])
    return slice(start, start + np.count_nonzero(tally.success[start:stop]))
