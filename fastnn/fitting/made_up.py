"""Rows that are like a table's, for a model to answer and a smaller one to learn from."""

from collections.abc import Sequence

import numpy as np

from fastnn.array_types import Floats
from fastnn.data.samples import Input
from fastnn.fitting.profile import QUANTILE_LEVELS, Profile

NEIGHBOURS, PARTNERS = 8, 4
STEP = (-0.4, 0.6)
"""The range of a row's step toward each partner, as a share of the way there."""
MOST_STEPS = 12
"""A column with no more values than this keeps to them."""


def filled_up(
    rows: Floats, total: int, inputs: Sequence[Input], random: np.random.Generator
) -> Floats:
    """`rows`, and new ones up to `total`. Each of those is a mix of a row and some near ones."""
    from scipy.spatial import KDTree

    if (count := total - len(rows)) <= 0:
        return rows
    places = np.column_stack([*map(_places, inputs, rows.T)])
    _, near = KDTree(places).query(places, range(1, min(NEIGHBOURS + 1, len(rows)) + 1))
    first = random.integers(len(rows), size=count)
    own = rows[first]
    others = rows[near[first, random.integers(near.shape[1], size=(PARTNERS, count))]]
    # All of a row's amounts take the same steps, so those that go together in the table still do.
    steps = random.uniform(*STEP, (PARTNERS, count, 1)) * np.nan_to_num(others - own)
    moved = np.clip(own + steps.sum(axis=0), np.fmin.reduce(rows), np.fmax.reduce(rows))
    swapped = np.where(random.random(own.shape) < 0.5, own, others[0])
    is_smooth = [
        not (column.categories or column.is_date) and len(np.unique(cells)) > MOST_STEPS
        for column, cells in zip(inputs, rows.T, strict=True)
    ]
    return np.vstack([rows, np.where(is_smooth, moved, swapped)])


def _places(column: Input, cells: Floats) -> Floats:
    """Ranks from 0 to 1, so that neither a column's units nor its outliers decide what is near."""
    ordered = np.sort(cells)
    ranks = np.searchsorted(ordered, cells) + np.searchsorted(ordered, cells, side="right")
    return ranks / (2 * len(cells))


def from_profiles(profiles: Sequence[Profile], count: int, random: np.random.Generator) -> Floats:
    """Each column is spread as in the table, but is drawn without regard to the others."""
    return np.column_stack([_drawn(profile, count, random) for profile in profiles])


def _drawn(profile: Profile, count: int, random: np.random.Generator) -> Floats:
    cells, quantiles = np.full(count, np.nan), profile.quantiles
    if profile.shares.any():
        cells[:] = random.choice(len(profile.shares), count, p=profile.shares)
    elif len(np.unique(quantiles)) > MOST_STEPS:
        cells[:] = np.interp(random.random(count), QUANTILE_LEVELS, quantiles)
    elif len(quantiles):
        cells[:] = random.choice(quantiles, count)
    return np.where(random.random(count) < profile.missing, np.nan, cells)
