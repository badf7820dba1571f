"""Targets as the networks see them, and those that are too wild to learn from."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Floats
from fastnn.data.samples import Samples

WILD = 7.0
"""Robust standard deviations of the errors, beyond which a target may be a mistake."""
MOST_WILD, BULK = 0.12, (0.15, 0.85)


@dataclass(frozen=True, eq=False)
class Targets:
    """`y` is the target or, where `is_log`, its logarithm, less `offset` and over `scale`."""

    y: Floats
    offset: Floats
    scale: Floats
    is_log: NDArray[np.bool_]
    is_classes: bool

    @classmethod
    def of(cls, samples: Samples, weights: Floats, is_log: bool) -> "Targets":
        """A row of weight 0 gets the mean, so that it cannot reach a network by any route."""
        count = samples.y.shape[1]
        if samples.task == "classification":
            return cls(samples.y, np.zeros(count), np.ones(count), np.zeros(count, bool), True)
        logs = suits_log(samples.y[weights > 0])
        if not logs.any():  # then only the user can have asked for it
            logs = np.asarray((samples.y[weights > 0] > 0).all(axis=0))
        logs &= is_log
        y = np.log(samples.y, out=samples.y.copy(), where=logs & (weights > 0)[:, None])
        size = np.abs(y[weights > 0]).max(axis=0) + np.finfo(float).tiny
        offset = np.average(y / size, axis=0, weights=weights) * size
        y = np.where(weights[:, None] > 0, y - offset, 0.0)
        scale = np.sqrt(np.average((y / size) ** 2, axis=0, weights=weights)) * size
        scale[scale < 1e-14 * size] = 0
        return cls(
            np.divide(y, scale, np.zeros_like(y), where=scale > 0), offset, scale, logs, False
        )

    def undo(self, outputs: Floats) -> Floats:
        answers = outputs * self.scale + self.offset
        answers[:, self.is_log] = np.exp(answers[:, self.is_log].clip(max=700))
        return answers

    def unbiased(self, outputs: Floats, rows: np.ndarray, weights: Floats) -> "Targets":
        """The exponential of a mean logarithm is too low. Duan's smearing makes up for that."""
        errors = ((self.y[rows] - outputs) * self.scale * self.is_log).clip(-3, 3)
        smear = np.log(np.average(np.exp(errors), axis=0, weights=weights[rows]))
        return replace(self, offset=self.offset + smear * self.is_log)


def _skew(y: Floats) -> Floats:
    y = y / (np.abs(y).max(axis=0) + np.finfo(float).tiny)
    y = y - y.mean(axis=0)
    return (y**3).mean(axis=0) / ((y**2).mean(axis=0) ** 1.5 + 1e-300)


def suits_log(y: Floats) -> NDArray[np.bool_]:
    """For each target: whether it is positive, with a long tail that a logarithm shortens."""
    is_positive = (y > 0).all(axis=0)
    logs = np.log(np.where(is_positive, y, 1))
    return is_positive & (_skew(y) > 0.5) & (np.abs(_skew(logs)) < _skew(y))


def spans_decades(y: Floats) -> bool:
    """Whether every target is plainly on a log scale."""
    low, high = np.quantile(y, [0.1, 0.9], axis=0)
    return bool((suits_log(y) & (high > 50 * low)).all())


def bounds(y: Floats) -> tuple[Floats, Floats]:
    """Of answers: twice the range beyond either end, but on the targets' own side of 0.

    An end at which many targets pile up, such as 100%, is a limit itself.
    """

    def lowest(y: Floats) -> Floats:
        low = y.min(axis=0)
        far = low - 2 * np.ptp(y, axis=0)
        is_limit = (y == low).sum(axis=0) >= max(0.1 * len(y), 5)
        return np.where(is_limit, low, np.where(low >= 0, np.maximum(far, low / 10), far))

    return lowest(y), -lowest(-y)


def fenced(y: Floats) -> Floats:
    """Each target, clipped to twice the bulk's width beyond the bulk."""
    low, high = np.quantile(y, BULK, axis=0)
    return y.clip(low - 2 * (high - low), high + 2 * (high - low))


def wild_rows(y: Floats, answers: Floats) -> NDArray[np.bool_]:
    """Those whose errors stand apart from the rest, as mistakes do and a long tail does not.

    `answers` must come from a fit that wild targets could not bend.
    """
    wild = np.zeros(len(y), bool)
    for actual, answer in zip(y.T, answers.T, strict=True):
        errors, (low, high) = np.abs(actual - answer), np.quantile(actual, BULK)
        if np.unique(actual, return_counts=True)[1].max() > 0.3 * len(actual):
            continue  # beside a lump, such as of zeros, every other value looks wild
        limit = WILD * max(1.48 * np.median(errors), 0.15 * (high - low))
        # An answer near the fence shows that the inputs explain the row's extreme target.
        errors[(answer < 2 * low - high) | (answer > 2 * high - low)] = 0
        far, near = errors > limit, (errors > limit / 2) & (errors <= limit)
        if 2 * near.sum() < far.sum() <= MOST_WILD * len(actual):
            wild |= far if far.sum() > 2 else errors > 2 * limit
    return wild
