"""How well a fit answers rows that it did not learn from, beside two plain baselines."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastnn.analysis.statistics import ratio, wilson_interval
from fastnn.array_types import Floats, Integers
from fastnn.data import Task
from fastnn.fitting.ensemble import LEAST_PROBABILITY
from fastnn.fitting.outcome import Outcome

Measures = dict[str, float]
BASELINES = ("linear", "constant")
MOST_BINS, ROWS_PER_BIN = 10, 10


@dataclass(frozen=True, eq=False)
class Calibration:
    """The rows in order of their answers, in bins of equal size, with each bin's means.

    For two classes the answer is the second one's probability, and for more the likeliest one's.
    `actual` is then how often that class was right.
    """

    predicted: Floats
    actual: Floats
    rmse: Floats
    rows: Integers

    @classmethod
    def of(cls, predicted: Floats, actual: Floats, weights: Floats) -> "Calibration":
        count = int(np.clip(len(actual) // ROWS_PER_BIN, 1, MOST_BINS))
        bins = np.array_split(np.argsort(predicted, kind="stable"), count)
        columns = np.column_stack([predicted, actual, (predicted - actual) ** 2])
        means = np.array([np.average(columns[rows], 0, weights[rows]) for rows in bins]).T
        return cls(means[0], means[1], np.sqrt(means[2]), np.array([len(rows) for rows in bins]))


@dataclass(frozen=True, eq=False, repr=False)
class Scores(Mapping[str, float]):
    """`scores["rmse"]` is one measure. With several targets, it is the mean of theirs.

    Amounts have `rmse`, `r2` and `mae`. Classes have `log_loss`, `accuracy`, `auc` and
    `calibration_error`. `linear_rmse`, `constant_accuracy` and so on are those of the baselines.
    `gain` is the share of the linear model's RMSE, or log loss, that the fit removes, and `skill`
    the share of the constant's. These two, `rmse`, `log_loss` and `accuracy` have 95% intervals,
    such as `rmse_low` to `rmse_high`.
    """

    by_target: dict[str, Measures]
    calibration: dict[str, Calibration]
    rows: int
    """How many were judged."""
    recall: dict[str, float]
    """The share of each class's rows that were given that class."""
    confusion: Integers | None
    """Counts of rows, with the axes (actual class, predicted class)."""

    def __getitem__(self, name: str) -> float:
        return float(np.mean([measures[name] for measures in self.by_target.values()]))

    def __iter__(self) -> Iterator[str]:
        return iter(next(iter(self.by_target.values())))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return repr(dict(self))


@dataclass(frozen=True, eq=False)
class _Judges:
    """The judged rows: how much each counts, and the clusters that vary independently."""

    shares: Floats
    clusters: Integers

    @classmethod
    def of(cls, outcome: Outcome) -> "_Judges":
        samples, rows = outcome.samples, np.flatnonzero(outcome.is_judged)
        weights = np.ones(len(rows)) if samples.weights is None else samples.weights[rows]
        if samples.groups is not None:
            clusters = samples.groups[rows]
        elif outcome.folds.in_time:  # neighbours in time err alike
            clusters = np.arange(len(rows)) // round(np.sqrt(len(rows)))
        else:
            clusters = rows
        return cls(weights / weights.sum(), np.unique(clusters, return_inverse=True)[1])

    @property
    def count(self) -> int:
        return int(self.clusters.max()) + 1

    def mean(self, values: np.ndarray) -> float:
        return float(np.sum(self.shares * values))

    def error(self, values: Floats) -> float:
        """The standard error of `mean`."""
        sums = np.bincount(self.clusters, self.shares * (values - self.mean(values)))
        return float(np.sqrt(ratio(self.count * np.sum(sums**2), self.count - 1)))

    def relative(self, losses: Floats) -> Floats:
        """Each loss over their mean, so that `error` is that of the mean's logarithm."""
        return losses / (self.mean(losses) or 1)

    def factor(self, relative: Floats) -> float:
        """A mean is within this factor of its true value, 95 times in 100."""
        from scipy.special import stdtrit

        return float(np.exp(stdtrit(self.count - 1, 0.975) * self.error(relative)))


def score(outcome: Outcome) -> Scores:
    samples, judged, judges = outcome.samples, outcome.is_judged, _Judges.of(outcome)
    y = samples.y[judged]
    answers = [table[judged] for table in (outcome.held_out, outcome.linear, outcome.constant)]
    if samples.task == "classification":
        return _class_scores(outcome, y.argmax(axis=1), answers, judges)
    measures, calibration = {}, {}
    for unit, column in enumerate(samples.targets):
        actual, own = y[:, unit], [table[:, unit] for table in answers]
        losses = [(predicted - actual) ** 2 for predicted in own]
        measures[column.name] = _beside_baselines(_amount_measures, actual, own, judges)
        measures[column.name] |= _uncertainty("rmse", losses, 0.5, judges)
        calibration[column.name] = Calibration.of(own[0], actual, judges.shares)
    return Scores(measures, calibration, len(y), {}, None)


def _beside_baselines(
    measure: Callable[..., Measures], actual: np.ndarray, answers: list[Floats], judges: _Judges
) -> Measures:
    prefixes = ["", *(f"{name}_" for name in BASELINES)]
    return {
        prefix + name: value
        for prefix, predicted in zip(prefixes, answers, strict=True)
        for name, value in measure(actual, predicted, judges).items()
    }


def _uncertainty(name: str, losses: list[Floats], power: float, judges: _Judges) -> Measures:
    """For the measure that is the mean loss to this `power`. The baselines' losses come last."""
    own, *baselines = losses
    value, factor = judges.mean(own) ** power, judges.factor(judges.relative(own)) ** power
    found = {f"{name}_low": value / factor, f"{name}_high": value * factor}
    for lead, other in zip(("gain", "skill"), baselines, strict=True):
        left = float(ratio(value, judges.mean(other) ** power))
        paired = judges.factor(judges.relative(own) - judges.relative(other)) ** power
        found |= {
            lead: 1 - left,
            f"{lead}_low": 1 - left * paired,
            f"{lead}_high": 1 - left / paired,
        }
    return found


def _amount_measures(actual: Floats, predicted: Floats, judges: _Judges) -> Measures:
    squared = judges.mean((predicted - actual) ** 2)
    variance = judges.mean((actual - judges.mean(actual)) ** 2) if np.ptp(actual) else np.nan
    return {
        "rmse": squared**0.5,
        "r2": 1 - float(ratio(squared, variance)),
        "mae": judges.mean(np.abs(predicted - actual)),
    }


def _class_scores(
    outcome: Outcome, actual: Integers, answers: list[Floats], judges: _Judges
) -> Scores:
    (target,), own = outcome.samples.targets, answers[0]
    count, predicted = own.shape[1], own.argmax(axis=1)
    is_right = predicted == actual
    measures = _beside_baselines(_class_measures, actual, answers, judges)
    losses = [_log_losses(actual, probabilities) for probabilities in answers]
    measures |= _uncertainty("log_loss", losses, 1, judges)
    measures |= _accuracy_interval(is_right.astype(float), judges)
    totals = (np.bincount(actual, judges.shares * rows, count) for rows in (is_right, 1))
    return Scores(
        by_target={target.name: measures},
        calibration={target.name: _class_calibration(actual, own, judges)},
        rows=len(actual),
        recall=dict(zip(target.categories, ratio(*totals).tolist(), strict=True)),
        confusion=np.bincount(actual * count + predicted, minlength=count**2).reshape(count, -1),
    )


def losses_of(task: Task, y: Floats, answers: Floats) -> Floats:
    """Each row's squared errors, or its log loss, with a column for each target."""
    if task == "classification":
        return _log_losses(y.argmax(axis=1), answers)[:, None]
    return (answers - y) ** 2


def _log_losses(actual: Integers, probabilities: Floats) -> Floats:
    return -np.log(np.maximum(probabilities[np.arange(len(actual)), actual], LEAST_PROBABILITY))


def _class_measures(actual: Integers, probabilities: Floats, judges: _Judges) -> Measures:
    bins, present = _class_calibration(actual, probabilities, judges), np.unique(actual)
    areas = [_area(actual == c, probabilities[:, c], judges.shares) for c in present]
    return {
        "log_loss": judges.mean(_log_losses(actual, probabilities)),
        "accuracy": judges.mean(probabilities.argmax(axis=1) == actual),
        "auc": float(np.mean(areas)),
        "calibration_error": float(np.average(abs(bins.predicted - bins.actual), 0, bins.rows)),
    }


def _class_calibration(actual: Integers, probabilities: Floats, judges: _Judges) -> Calibration:
    is_pair = probabilities.shape[1] == 2
    named = np.ones_like(actual) if is_pair else probabilities.argmax(axis=1)
    claimed = probabilities[np.arange(len(actual)), named]
    return Calibration.of(claimed, (named == actual).astype(float), judges.shares)


def _area(is_member: NDArray[np.bool_], probabilities: Floats, weights: Floats) -> float:
    """Under the ROC curve: the chance that a member outranks an outsider, with ties as half."""
    rank = np.unique(probabilities, return_inverse=True)[1]
    members, others = (np.bincount(rank, weights * rows) for rows in (is_member, ~is_member))
    outranked = np.sum(members * (np.cumsum(others) - others / 2))
    return float(ratio(outranked, members.sum() * others.sum()))


def _accuracy_interval(is_right: Floats, judges: _Judges) -> Measures:
    """Wilson's, for as many independent rows as would give the same standard error."""
    accuracy = min(judges.mean(is_right), 1)
    rows = 1 / float(np.sum(np.bincount(judges.clusters, judges.shares) ** 2))
    if np.ptp(is_right) and judges.error(is_right) > 0:
        rows = min(accuracy * (1 - accuracy) / judges.error(is_right) ** 2, len(is_right))
    low, high = wilson_interval(accuracy * rows, rows)
    return {"accuracy_low": float(low), "accuracy_high": float(high)}
