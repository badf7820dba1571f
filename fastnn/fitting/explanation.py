"""What an ensemble has learned: how much each input matters, and how the answer follows it.

The work is bounded by a multiple of the table's rows, so it stays a small share of the fit's.
"""

from dataclasses import dataclass, replace

import numpy as np

from fastnn.array_types import Floats, Integers
from fastnn.data.samples import Samples
from fastnn.fitting.ensemble import Ensemble
from fastnn.fitting.profile import Profile
from fastnn.fitting.scores import losses_of

MOST_RESPONSES = 9
MOST_CATEGORIES = 12
_POINTS = 17
_BACKGROUND_ROWS = 16, 64
_SHUFFLED_ROWS = 300, 3000
_SHUFFLED_TABLES = 20
"""All inputs' shuffled rows together are at most this many times the table's, or the least."""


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
    samples: Samples, folds: Integers, ensemble: Ensemble, profiles: tuple[Profile, ...]
) -> Explanation:
    """`folds` has each row's fold."""
    chance = np.random.default_rng(0)
    blind = blind_judges(ensemble, folds)
    judges = blind or dict.fromkeys(np.unique(folds).tolist(), ensemble)
    importance, error = _importance(samples, folds, judges, chance)
    rows = int(np.clip(len(folds) // 30, *_BACKGROUND_ROWS))
    background = samples.values[_evenly(samples, _by_target(samples), rows)]
    columns = [column for column in ranking(importance) if profiles[column].varies]
    responses = tuple(
        _response(ensemble, background, column, _points(profiles[column]))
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


def _by_target(samples: Samples) -> Integers:
    key = samples.y.argmax(axis=1) if samples.task == "classification" else samples.y[:, 0]
    return np.argsort(key, kind="stable")


def _evenly(samples: Samples, rows: Integers, count: int) -> Integers:
    """`count` of `rows`, at even steps of their weight. Some repeat if there are too few."""
    ends = np.cumsum(np.ones(len(rows)) if samples.weights is None else samples.weights[rows])
    return rows[np.searchsorted(ends, (np.arange(count) + 0.5) * ends[-1] / count)]


def _importance(
    samples: Samples, folds: Integers, judges: dict[int, Ensemble], chance: np.random.Generator
) -> tuple[Floats, Floats]:
    """Each row is answered by the judge of its fold, with one input taken from another row."""
    n_rows, n_inputs = samples.values.shape
    count = int(np.clip(_SHUFFLED_TABLES * n_rows // n_inputs, *_SHUFFLED_ROWS))
    order = _by_target(samples)
    rows = _evenly(samples, order[np.isin(folds[order], list(judges))], count)
    donors = chance.permutation(rows)
    # The last layer holds the losses with nothing shuffled.
    losses = np.empty((n_inputs + 1, count, len(samples.targets)))
    step = max((1 << 21) // (count * n_inputs), 1)
    for fold in np.unique(folds[rows]):
        own = np.flatnonzero(folds[rows] == fold)
        for first in range(0, n_inputs + 1, step):
            layers = np.arange(first, min(first + step, n_inputs + 1))
            is_shuffled = layers[:, None, None] == np.arange(n_inputs)
            values = np.where(is_shuffled, samples.values[donors[own]], samples.values[rows[own]])
            found = _losses(samples, judges[fold], values, rows[own])
            losses[first : first + step, own] = found
    rises, base = losses[:-1] - losses[-1], losses[-1].mean(axis=0)
    # A row that was drawn several times is still one row.
    rise, error = rises.mean(axis=1), rises.std(axis=1) / np.sqrt(len(np.unique(rows)))
    if samples.task == "classification":
        return rise, error
    shuffled = np.sqrt(np.maximum(base + rise, 0))
    return shuffled - np.sqrt(base), error / np.where(shuffled > 0, 2 * shuffled, 1)


def _losses(samples: Samples, ensemble: Ensemble, values: Floats, rows: Integers) -> Floats:
    """`values` holds several versions of `rows`. Axes (version, row, target)."""
    answers = ensemble.answers(values.reshape(-1, values.shape[-1]))
    y = np.tile(samples.y[rows], (len(values), 1))
    return losses_of(samples.task, y, answers).reshape(len(values), len(rows), -1)


def _points(profile: Profile) -> Floats:
    """The commonest categories or, so that a few wild cells set no scale, the middle 90%."""
    if len(profile.shares):
        return np.sort(np.argsort(-profile.shares, kind="stable")[:MOST_CATEGORIES]).astype(float)
    quantiles = profile.quantiles
    middle = quantiles[1:-1] if quantiles[1] < quantiles[-2] else quantiles
    distinct = np.unique(middle)
    return distinct if len(distinct) <= 3 else np.linspace(middle[0], middle[-1], _POINTS)


def _response(ensemble: Ensemble, background: Floats, column: int, points: Floats) -> Response:
    values = np.tile(background, (len(points), 1))
    values[:, column] = np.repeat(points, len(background))
    shares = np.concatenate([member.shares for member in ensemble.members])
    answers = np.concatenate([member.answers(values) for member in ensemble.members])
    answers = answers.reshape(len(shares), len(points), len(background), -1)
    curves = np.clip(answers, ensemble.low, ensemble.high).mean(axis=2)
    variance = np.average((curves - np.average(curves, 0, shares)) ** 2, 0, shares)
    blend = ensemble.finished(np.average(answers, 0, shares))
    return Response(column, points, blend.mean(axis=1), np.sqrt(variance))
