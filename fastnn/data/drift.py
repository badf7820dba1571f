"""Whether a table's rows drift, as a time series does, so that neighbours give each other away.

Neighbours are also alike in a table that was sorted, or laid out as a grid. What marks drift is a
measured column that moves at nearly every row, and strays further from a straight course the
longer the stretch.
"""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Floats

FEWEST_ROWS = 30
_PLACES = 2000
"""Stretches are sampled at so many rows, so that a long table takes no longer."""


def drifts(amounts: Iterable[Floats], targets: Floats) -> bool:
    """`amounts` are the input columns that are not categories."""
    rows = len(targets)
    if rows < FEWEST_ROWS or not any(_resembles_neighbours(y, 0.55) for y in targets.T):
        return False
    if any(map(is_sorted, targets.T)):
        return False
    planned: list[Floats] = []
    measured: list[Floats] = []
    for column in amounts:
        if column.min() < column.max():
            (planned if _is_planned(column) else measured).append(column)
    # Time is a column that only rises or only falls, or else the row's number.
    clock = next((c for c in planned if is_sorted(c) and np.diff(c).all()), np.arange(float(rows)))
    # Beside a planned column, a smooth one may be no more than a formula of it.
    most_growth = 1.6 if planned else math.inf
    straying = sum(_strays(column, clock, most_growth) for column in measured)
    if straying and 4 * straying >= len(measured):
        return True
    only_clock_is_planned = bool(measured) and all(column is clock for column in planned)
    return only_clock_is_planned and any(walks(y, clock) for y in targets.T)


def runs_across(columns: Iterable[Floats], borders: NDArray[np.bool_]) -> bool:
    """Whether the drift goes on over these steps between rows, instead of starting afresh."""
    if not borders.any():
        return False
    votes = []
    for column in columns:
        if not _is_planned(column) and _resembles_neighbours(column, 0.55):
            steps = np.abs(np.diff(column))
            between_any_two = np.abs(column - np.median(column)).mean() * math.sqrt(2)
            votes.append(steps[borders].mean() < (steps.mean() + between_any_two) / 2)
    return 3 * sum(votes) >= 2 * len(votes)


def is_sorted(column: Floats) -> bool:
    return not ((column[1:] > column[:-1]).any() and (column[1:] < column[:-1]).any())


def _is_planned(column: Floats) -> bool:
    """Sorted, perhaps within blocks, or a factor that has each of its levels about as often."""
    rises, falls = (column[1:] > column[:-1]).sum(), (column[1:] < column[:-1]).sum()
    counts = np.unique(column[: 100 * _PLACES], return_counts=True)[1]
    is_factor = counts.min() > 1 and counts.max() <= 2 * counts.min()
    return bool(is_factor or min(rises, falls) <= 0.1 * (rises + falls))


def _stretches(rows: int, reach: int) -> NDArray[np.intp]:
    """Stretches' first, middle and last rows. Evenly spaced ones could fall in step with a grid."""
    count = rows - 2 * reach
    first = np.arange(count) if count <= _PLACES else np.random.PCG64(0).random_raw(_PLACES) % count
    return np.sort(first).astype(np.intp) + reach * np.arange(3)[:, None]


def _resembles_neighbours(column: Floats, least: float) -> bool:
    """By the correlation of ranks, so that neither outliers nor a skew decide."""
    values = column[_stretches(len(column), 1)[:2]]
    here, after = np.searchsorted(np.sort(values, axis=None), values)
    if not (np.ptp(here) and np.ptp(after)):
        return False
    return bool(np.corrcoef(here, after)[0, 1] > max(least, 4 / math.sqrt(len(here))))


def _moves_steadily(column: Floats) -> bool:
    """Not in rare jumps, as between the blocks of a sorted table. Steps may grow over time."""
    here, after, _ = column[_stretches(len(column), 1)]
    votes = []
    for steps in np.array_split(np.abs(after - here), 1 + len(here) // 250):
        steps = np.minimum(steps / (np.quantile(steps, 0.99) or 1), 1)
        votes.append(steps.mean() ** 2 > 0.3 * np.mean(steps**2))
    return 2 * sum(votes) >= len(votes)


def _bend(column: Floats, clock: Floats, reach: int) -> float:
    """How far the middle of a stretch usually lies from the line between its ends."""
    rows = _stretches(len(column), reach)
    (first, middle, last), (start, now, end) = column[rows], clock[rows]
    bends = np.abs(first + (last - first) * ((now - start) / (end - start)) - middle)
    return float(np.sort(bends)[: 3 * len(bends) // 4].mean())


def _growth(column: Floats, clock: Floats, short: int, long: int) -> float:
    """The power of the stretch by which bends grow: 0 for noise, 1/2 for a walk, 2 if smooth."""
    near, far = _bend(column, clock, short), _bend(column, clock, long)
    return math.log(far / near, long / short) if near and far else math.nan


def _strays(column: Floats, clock: Floats, most_growth: float) -> bool:
    if not (_resembles_neighbours(column, 0.7) and _moves_steadily(column)):
        return False
    reach = int(np.clip(len(column) // 25, 4, 16))
    least_growth = math.log(1.2 + 3 / math.sqrt(len(column)), reach)
    return least_growth < _growth(column, clock, 1, reach) < most_growth


def walks(column: Floats, clock: Floats) -> bool:
    """Bends grow as a walk's do at every scale, which no curve with noise added matches."""
    return (
        len(column) >= 100
        and _strays(column, clock, 1)
        and all(0.25 < _growth(column, clock, short, 4 * short) < 0.75 for short in (1, 4))
    )
