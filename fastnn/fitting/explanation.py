"""What an ensemble has learned: how much each input matters, and how the answer follows it.

The work is bounded by a multiple of the table's rows, so it stays a small share of the fit's.
"""

from dataclasses import dataclass, replace

import numpy as np

from fastnn.array_types import Floats, Integers
from fastnn.data.samples import Samples
from fastnn.fitting.encodings import PERIODS
from fastnn.fitting.ensemble import Ensemble
from fastnn.fitting.profile import Profile
from fastnn.fitting.scores import losses_of

MOST_MEASURED = 20
MOST_RESPONSES = 9
MOST_CATEGORIES = 12
_POINTS, _DATE_POINTS = 17, 100
_BACKGROUND_ROWS = 16, 64
_SHUFFLED_TABLES = 10
"""All inputs' shuffled rows together are this many times the table's, within the next limits."""
_FEWEST_SCREENED, _FEWEST_SHUFFLED, _MOST_SHUFFLED = 16, 300, 3000
_CELLS_AT_ONCE = 1 << 21


@dataclass(frozen=True, eq=False)
class Response:
    """The mean answer over typical rows, when one input is set to each of `values` in turn."""

    column: int
    values: Floats
    answers: Floats
    """With `spread`: a row for each value, and a column for each target or class."""
    spread: Floats
    """The standard deviation of the networks' own curves."""


@dataclass(frozen=True, eq=False)
class Explanation:
    importance: Floats
    """How far the RMSE, or the log loss, rises when an input is shuffled. Axes (input, target)."""
    importance_error: Floats
    """Its standard error."""
    is_held_out: bool
    """Whether each row's part in the importance came from networks that never saw it."""
    responses: tuple[Response, ...]
    """For the most important inputs, in that order."""


def explain(
    samples: Samples, folds: Integers, answers: Floats, ensemble: Ensemble,
    profiles: tuple[Profile, ...],
) -> Explanation:  # fmt: skip
    """`folds` has each row's fold, and `answers` its held-out answers."""
    blind = blind_judges(ensemble, folds)
    judges = blind or dict.fromkeys(np.unique(folds).tolist(), ensemble)
    importance, error = _importance(samples, folds, judges)
    rows = int(np.clip(len(folds) // 30, *_BACKGROUND_ROWS))
    # Rows from all along the answers have nearly the table's mean, even if they are few.
    background = samples.values[_evenly(samples, _in_order(samples, answers), rows)]
    columns = [column for column in ranking(importance) if profiles[column].varies]
    responses = tuple(
        _response(ensemble, background, column, *_points(samples, column, profiles[column]))
        for column in columns[:MOST_RESPONSES]
    )
    return Explanation(importance, error, bool(blind), responses)


def ranking(importance: Floats) -> list[int]:
    """The inputs from the most important down, with every target given an equal say."""
    largest = np.abs(importance).max(axis=0)
    shares = importance / np.where(largest > 0, largest, 1)
    return np.argsort(-shares.mean(axis=1), kind="stable").tolist()


def blind_judges(ensemble: Ensemble, folds: Integers) -> dict[int, Ensemble]:
    """For each fold that has any: the networks that never saw it, as an ensemble of their own."""
    return {int(fold): part for fold in np.unique(folds) if (part := _blind_to(ensemble, fold))}


def _blind_to(ensemble: Ensemble, fold: int) -> Ensemble | None:
    total = sum(member.shares[member.folds == fold].sum() for member in ensemble.members)
    members = tuple(
        replace(m, weights=m.weights[own], shares=m.shares[own] / total, folds=m.folds[own])
        for m in ensemble.members
        if total and (own := m.folds == fold).any()
    )
    return replace(ensemble, members=members) if members else None


def _in_order(samples: Samples, outputs: Floats) -> Integers:
    """The rows by their first output or, for classes, by the likeliest and its probability."""
    if samples.task == "classification":
        return np.lexsort((outputs.max(axis=1), outputs.argmax(axis=1)))
    return np.argsort(outputs[:, 0], kind="stable")


def _evenly(samples: Samples, rows: Integers, count: int) -> Integers:
    """`count` of `rows`, at even steps of their weight. Some repeat if there are too few."""
    ends = np.cumsum(np.ones(len(rows)) if samples.weights is None else samples.weights[rows])
    return rows[np.searchsorted(ends, (np.arange(count) + 0.5) * ends[-1] / count)]


def _importance(
    samples: Samples, folds: Integers, judges: dict[int, Ensemble]
) -> tuple[Floats, Floats]:
    """In a wide table, every input is tried on a few rows, and the liveliest on many more."""
    n_rows, n_inputs = samples.values.shape
    chance, order = np.random.default_rng(0), _in_order(samples, samples.y)
    order = order[np.isin(folds[order], list(judges))]

    def measured(columns: Integers, least: int) -> tuple[Floats, Floats]:
        count = int(np.clip(_SHUFFLED_TABLES * n_rows // len(columns), least, _MOST_SHUFFLED))
        rows = _evenly(samples, order, count)
        losses = _shuffled_losses(samples, folds, judges, columns, rows, chance.permutation(rows))
        # A row that was drawn several times is still one row.
        return _rises(losses, len(np.unique(rows)), is_squared=samples.task == "regression")

    if n_inputs <= MOST_MEASURED:
        return measured(np.arange(n_inputs), _FEWEST_SHUFFLED)
    rise, error = measured(np.arange(n_inputs), _FEWEST_SCREENED)
    # A few rows show how far an input moves the losses much better than in which direction.
    liveliest = np.array(ranking(error)[:MOST_MEASURED])
    rise[liveliest], error[liveliest] = measured(liveliest, _FEWEST_SHUFFLED)
    return rise, error


def _shuffled_losses(
    samples: Samples, folds: Integers, judges: dict[int, Ensemble], columns: Integers,
    rows: Integers, donors: Integers,
) -> Floats:  # fmt: skip
    """Of `rows`, with each of `columns` in turn taken from `donors`, and last with none.

    Each row is answered by the judge of its fold. Axes (column, row, target).
    """
    table, turns = samples.values, np.append(columns, -1)
    losses = np.empty((len(turns), len(rows), len(samples.targets)))
    for fold in np.unique(folds[rows]):
        own = np.flatnonzero(folds[rows] == fold)
        step = max(_CELLS_AT_ONCE // (len(own) * table.shape[1]), 1)
        for first in range(0, len(turns), step):
            is_shuffled = turns[first : first + step, None, None] == np.arange(table.shape[1])
            values = np.where(is_shuffled, table[donors[own]], table[rows[own]])
            losses[first : first + step, own] = _losses(samples, judges[fold], values, rows[own])
    return losses


def _rises(losses: Floats, n_rows: int, is_squared: bool) -> tuple[Floats, Floats]:
    """How far each mean loss, or its root, lies above the last, with the standard error."""
    unit = np.maximum(losses.max(axis=(0, 1)), np.finfo(float).tiny)  # keeps the squares finite
    error = unit * ((losses[:-1] - losses[-1]) / unit).std(axis=1) / np.sqrt(n_rows)
    levels = losses.mean(axis=1)
    if is_squared:
        levels = np.sqrt(levels)
        error /= np.where(error > 0, np.maximum(2 * levels[:-1], levels[-1]), 1)
    return levels[:-1] - levels[-1], error


def _losses(samples: Samples, ensemble: Ensemble, values: Floats, rows: Integers) -> Floats:
    """`values` holds several versions of `rows`. Axes (version, row, target)."""
    answers = ensemble.answers(values.reshape(-1, values.shape[-1]))
    y = np.tile(samples.y[rows], (len(values), 1))
    return losses_of(samples.task, y, answers).reshape(len(values), len(rows), -1)


def _points(samples: Samples, column: int, profile: Profile) -> tuple[Floats, float]:
    """The values to try, and the cycle in which each row keeps its own place.

    Points that are far apart would sample a date's short cycles, and draw false seasons.
    """
    if not samples.inputs[column].is_date:
        return _spread_points(profile, _POINTS), 0.0
    points = _spread_points(profile, _DATE_POINTS)
    step = np.ptp(points) / len(points)
    return points, max([0.0, *(period for period, _ in PERIODS if period < 4 * step)])


def _spread_points(profile: Profile, count: int) -> Floats:
    """The commonest categories or, so that a few wild cells set no scale, the middle 90%."""
    if len(profile.shares):
        return np.sort(np.argsort(-profile.shares, kind="stable")[:MOST_CATEGORIES]).astype(float)
    quantiles = profile.quantiles
    middle = quantiles[1:-1] if quantiles[1] < quantiles[-2] else quantiles
    distinct = np.unique(middle)
    return distinct if len(distinct) <= 3 else np.linspace(middle[0], middle[-1], count)


def _response(
    ensemble: Ensemble, background: Floats, column: int, points: Floats, cycle: float
) -> Response:
    values = np.tile(background, (len(points), 1))
    values[:, column] = np.repeat(points, len(background))
    if cycle:
        own = np.tile(np.nan_to_num(background[:, column]), len(points))
        values[:, column] += (own - values[:, column] + cycle / 2) % cycle - cycle / 2
    shares = np.concatenate([member.shares for member in ensemble.members])
    answers = np.concatenate([member.answers(values) for member in ensemble.members])
    answers = answers.reshape(len(shares), len(points), len(background), -1)
    curves = np.clip(answers, ensemble.low, ensemble.high).mean(axis=2)
    variance = np.average((curves - np.average(curves, 0, shares)) ** 2, 0, shares)
    blend = ensemble.finished(np.average(answers, 0, shares))
    return Response(column, points, blend.mean(axis=1), np.sqrt(variance))
