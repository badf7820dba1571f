"""Ways to turn a table's columns into features.

`linear` keeps amounts as they are. `standard` also reins in their long tails, and `ranks` spreads
them evenly. `logs` takes the logarithm of those that are positive, for power laws.
`binsN` cuts each into N ramps between its quantiles, so that steps are easy to learn.
"""

from collections.abc import Iterator
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from fastnn.array_types import Floats, Integers
from fastnn.data.samples import Folds, Samples
from fastnn.data.scaling import is_constant
from fastnn.fitting.features import Curve, Feature, Lookup, encode

MOST_RAMPS = 256
"""In all columns together, since each costs as much as another column."""
MOST_CELLS = 30_000_000
"""Rows times features."""
MOST_FLAGS = 40
"""Categories of one column that get a feature each. For the rest, mean targets stand in."""
MOST_MEANS = 8
"""Targets, or classes, that get such a mean."""
MISSING_CODES = (-99999, -9999, -999, -99, 999, 9999, 99999, 999999)
PERIODS = ((1.0, 12), (7.0, 7), (365.2425, 12))
"""A date's cycles, in days, and the ramps of each."""

_SHARES = np.array([0.002, 0.01, 0.03, *np.arange(1, 16) / 16, 0.97, 0.99, 0.998])
_SCORES = np.array([NormalDist().inv_cdf(share) for share in _SHARES]).round(6)


class Encoded(NamedTuple):
    features: tuple[Feature, ...]
    x: Floats
    """The table's own rows. No row's features depend on a target in its fold."""


def encoded(name: str, samples: Samples, folds: Folds, y: Floats) -> Encoded:
    """`y` holds the targets as the networks see them."""
    n_amounts = sum(not column.categories for column in samples.inputs)
    room = min(MOST_RAMPS, MOST_CELLS // len(y)) // (n_amounts or 1)
    bins = min(int(name.removeprefix("bins")), room) if name.startswith("bins") else 0
    features: list[Feature] = []
    of_targets: list[tuple[Feature, Floats]] = []
    for number, (column, values) in enumerate(zip(samples.inputs, samples.values.T, strict=True)):
        if not column.categories:
            features += _of_amounts(number, values, name, bins)
            features += _cycles(number, values) if column.is_date else ()
            continue
        features += _flags(number, values, len(column.categories))
        if len(column.categories) > MOST_FLAGS:
            of_targets += _mean_targets(number, values, len(column.categories), y, folds)
    features = [_centred(each, samples.values[:, each.column]) for each in features]
    if not features:
        features = [Curve(0, np.zeros(1), np.zeros(1), 0.0)]
    x = np.column_stack([encode(features, samples.values), *(own for _, own in of_targets)])
    return Encoded((*features, *(feature for feature, _ in of_targets)), x)


def _centred(feature: Feature, values: Floats) -> Feature:
    """A level left as NaN becomes the average of the others."""
    mean = float(np.nanmean(feature.of(values)))
    levels = np.nan_to_num(feature.levels - mean)
    centred = replace(feature, levels=levels, missing=float(np.nan_to_num(feature.missing - mean)))
    return replace(centred, unknown=0.0) if isinstance(centred, Lookup) else centred


def missing_codes(values: Floats) -> list[float]:
    """Numbers such as -9999 that lie so far from the rest that they must stand for a gap."""
    is_code = np.isin(values, MISSING_CODES)
    rest = values[~is_code & ~np.isnan(values)]
    if not (is_code.any() and len(np.unique(rest)) > 1):
        return []
    reach = np.ptp(rest)
    codes = np.unique(values[is_code])
    return codes[(codes < rest.min() - reach) | (codes > rest.max() + 3 * reach)].tolist()


def _of_amounts(column: int, values: Floats, name: str, bins: int) -> Iterator[Curve]:
    codes = missing_codes(values)
    known = np.sort(values[~np.isnan(values) & ~np.isin(values, codes)])
    if not len(known):
        return
    if not is_constant(known[0], known[-1]):
        if bins > 1:
            curves = list(_ramps(column, known, bins))
        else:
            curves = [
                {"linear": _line, "logs": _logs, "ranks": _ranks}.get(name, _reined_in)(
                    column, known
                )
            ]
        yield from (_with_codes(curve, codes) for curve in curves)
    if len(known) < len(values):
        yield _with_codes(Curve(column, known[:1], np.zeros(1), 1.0), codes)


def _with_codes(curve: Curve, codes: list[float]) -> Curve:
    """The curve jumps to its level for a gap at each code, and is as it was half a unit away."""
    beside = [code + side for code in codes for side in (-0.5, 0.5)]
    knots = np.unique([*curve.knots, *codes, *beside])
    levels = np.where(np.isin(knots, codes), curve.missing, curve.of(knots))
    return replace(curve, knots=knots, levels=levels)


def _standardised(column: int, knots: Floats, levels: Floats, known: Floats) -> Curve:
    levels = levels / np.abs(levels).max()
    return Curve(column, knots, levels / np.interp(known, knots, levels).std(), np.nan)


def _line(column: int, known: Floats) -> Curve:
    """It keeps a trend for three times the range beyond either end."""
    knots = known[[0, -1]] + (known[-1] - known[0]) * np.array([-3, 3])
    return _standardised(column, knots, np.array([-1.0, 1.0]), known)


def _logs(column: int, known: Floats) -> Curve:
    """It keeps a trend for a factor of ten beyond either end."""
    if known[0] <= 0 or known[-1] < 1.5 * known[0]:
        return _line(column, known)
    levels = np.linspace(np.log(known[0] / 10), np.log(known[-1] * 10), 64)
    return _standardised(column, np.exp(levels), levels - levels.mean(), known)


def _reined_in(column: int, known: Floats) -> Curve:
    """Straight over the bulk, and beyond that like a logarithm."""
    low, high = np.quantile(known, [0.05, 0.95])
    if is_constant(low, high):
        low, high = known[[0, -1]]
    doublings = np.arange(1, 8)
    knots = (low + high) / 2 + (high - low) / 2 * np.append(
        -(2.0 ** doublings[::-1]), 2.0**doublings
    )
    return _standardised(column, knots, np.append(-1.0 - doublings[::-1], 1.0 + doublings), known)


def _ranks(column: int, known: Floats) -> Curve:
    knots, place = np.unique(
        [known[0], *np.quantile(known, _SHARES), known[-1]], return_inverse=True
    )
    scores = np.bincount(place, [-3, *_SCORES, 3]) / np.bincount(place)
    return _standardised(column, knots, scores, known)


def _ramps(column: int, known: Floats, bins: int, period: float = 0.0) -> Iterator[Curve]:
    """Their height keeps the column's weight in a sum the same, however many there are."""
    edges = np.unique(known)
    if len(edges) > bins + 1:
        edges = np.unique(np.quantile(known, np.linspace(0, 1, bins + 1), method="nearest"))
    for first in range(len(edges) - 1):
        levels = np.array([0, 2 / np.sqrt(len(edges) - 1)])
        yield Curve(column, edges[first : first + 2], levels, np.nan, period)


def _cycles(column: int, days: Floats) -> Iterator[Curve]:
    """The time of day, of the week and of the year, where the dates go round often enough."""
    days = days[~np.isnan(days)]
    for period, bins in PERIODS:
        if len(days) and np.ptp(days) > 1.5 * period:
            yield from _ramps(column, np.mod(days, period), bins, period)


def _commonest(values: Floats, n_categories: int) -> Integers:
    counts = np.bincount(values[values >= 0].astype(np.intp), minlength=n_categories)
    return np.sort(np.argsort(-counts, kind="stable")[:MOST_FLAGS])


def _flags(column: int, values: Floats, n_categories: int) -> Iterator[Lookup]:
    """One for each of the commonest categories, and one for gaps."""
    for category in _commonest(values, n_categories):
        if 0 < np.count_nonzero(values == category) < len(values):
            yield Lookup(column, 1.0 * (np.arange(n_categories) == category), np.nan, 0.0)
    if 0 < np.isnan(values).sum() < len(values):
        yield Lookup(column, np.zeros(n_categories), 1.0, 0.0)


def _mean_targets(
    column: int, values: Floats, n_categories: int, y: Floats, folds: Folds
) -> Iterator[tuple[Feature, Floats]]:
    """For categories without a flag: the mean target, shrunk toward 0.

    A row of the table gets the mean of earlier folds. Given the mean of all other folds, or a flag
    beside it, a network could work out the held-out targets.
    """
    is_rare = ~np.isnan(values) & ~np.isin(values, _commonest(values, n_categories))
    category = np.where(is_rare, values, 0).astype(np.intp)

    def means(target: Floats, rows: np.ndarray) -> Floats:
        own = rows & is_rare
        sums = np.bincount(category[own], target[own] - target[rows].mean(), n_categories)
        return 2 * sums / (np.bincount(category[own], minlength=n_categories) + 2)

    for target in y.T[np.argsort(-y.std(axis=0), kind="stable")[:MOST_MEANS]]:
        target, by_row = target / (target.std() or 1), np.zeros(len(values))
        for fold in range(1, folds.count):
            rows = (folds.number == fold) & is_rare
            by_row[rows] = means(target, folds.number < fold)[category[rows]]
        yield Lookup(column, means(target, np.ones(len(values), bool)), 0.0, 0.0), by_row
