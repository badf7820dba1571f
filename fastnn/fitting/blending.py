"""Chooses candidates' shares of the answer from their held-out answers.

One choice from all rows would fit their noise, and could not be scored. So there are many *bags*,
each of which sees some of the folds and some of the candidates. The blend is the mean of all bags,
and a fold is scored on the mean of those that did not see it.
"""

from dataclasses import dataclass

import numpy as np

from fastnn.array_types import Floats, Integers
from fastnn.fitting.ensemble import LEAST_PROBABILITY

BAGS, ROUNDS = 20, 5
LEAST_SHARE = 0.015
RELATIVE_SHARE = 0.2
CLEAR_WIN = 2.5
"""In standard errors."""
POWERS = 2.0 ** (np.arange(-8, 9) / 8)


@dataclass(frozen=True, eq=False)
class Judge:
    """The judged rows. Their loss is the log loss, or squared error over the variance."""

    y: Floats
    weights: Floats
    fold: Integers
    is_classes: bool
    is_relative: bool = False
    """Whether relative errors count too, or the largest targets would decide alone."""

    def _terms(self, answers: Floats) -> Floats:
        """For each candidate, numbers that blend as its answers do: errors, or likelihoods."""
        if self.is_classes:
            return (answers * self.y).sum(axis=-1).clip(LEAST_PROBABILITY)
        is_used = self.weights > 0
        spread = self.y[is_used].std(axis=0)
        errors = np.where(is_used[:, None], answers - self.y, 0) / np.where(spread > 0, spread, 1)
        if self.is_relative:
            ratios = np.log(answers.clip(self.y.min(axis=0) / 1000) / self.y) * is_used[:, None]
            # They are scaled so that the best relative loss is a set share of the best plain one.
            least, least_ratio = (
                np.square(each).mean(axis=(1, 2)).min() for each in (errors, ratios)
            )
            errors = np.concatenate(
                [errors, ratios * np.sqrt(RELATIVE_SHARE * least / (least_ratio or 1))], axis=-1
            )
        return errors.reshape(len(answers), -1)

    def _by_term(self, by_row: Floats) -> Floats:
        return np.repeat(by_row, 1 if self.is_classes else self.y.shape[1] * (1 + self.is_relative))

    def losses(self, answers: Floats) -> Floats:
        """Of each candidate, whose answers have axes (candidate, row, output)."""
        each = self._each_loss(self._terms(answers))
        return np.average(each, axis=1, weights=self._by_term(self.weights))

    def _each_loss(self, terms: Floats) -> Floats:
        return -np.log(terms) if self.is_classes else terms**2

    def _greedy(self, terms: Floats, weights: Floats) -> Floats:
        """Caruana's selection: in each round, add the candidate that helps most, even again."""
        terms, weights = terms[:, weights > 0], weights[weights > 0]
        counts, total, squares = np.zeros(len(terms)), np.zeros(len(weights)), terms**2 @ weights
        for _ in range(ROUNDS):
            if self.is_classes:
                losses = -np.log(terms + total) @ weights
            else:
                losses = squares + 2 * terms @ (total * weights)
            counts[best := np.argmin(losses)] += 1
            total += terms[best]
        return counts / ROUNDS

    def blend(self, answers: Floats) -> tuple[Floats, Floats]:
        """The candidates' shares, and for each row the shares that were chosen without it."""
        terms, (folds, fold) = self._terms(answers), np.unique(self.fold, return_inverse=True)
        stream, each_loss = np.random.PCG64(0), self._each_loss(terms)
        n_unseen = 2 * len(folds) // 5 or len(folds) - 1
        # The fewer the rows, the less a win means, and the fewer candidates each bag compares.
        n_offered = int(np.ceil(len(terms) * np.clip(len(self.y) / 400, 0.3, 0.7)))
        chosen, is_unseen = np.zeros((BAGS, len(terms))), np.zeros((BAGS, len(folds)), bool)
        for bag in range(BAGS):
            owed = is_unseen.sum(axis=0) + stream.random_raw(len(folds)) / 2.0**64
            is_unseen[bag, np.argsort(owed)[:n_unseen]] = True
            offered = np.sort(np.argsort(stream.random_raw(len(terms)))[:n_offered])
            seen = self._by_term(self.weights * ~is_unseen[bag, fold])
            offered = _with_clear_winner(each_loss, seen, offered)
            chosen[bag, offered] = self._greedy(terms[offered], seen)
        is_unseen[:, ~is_unseen.any(axis=0)] = True  # a lone fold has no others to choose on
        by_fold = is_unseen.T @ chosen / is_unseen.sum(axis=0)[:, None]
        shares = chosen.mean(axis=0)
        shares[shares < min(LEAST_SHARE, shares.max())] = 0
        return shares / shares.sum(), by_fold[fold]

    def power(self, probabilities: Floats, rows: np.ndarray) -> float:
        """The one that calibrates these rows' probabilities best.

        As in Platt's scaling, one row's worth of doubt is added, or few rows without an error
        would ask for certainty.
        """
        logs, doubt = np.log(probabilities[rows].clip(LEAST_PROBABILITY)), 1 / (rows.sum() + 2)
        targets = self.y[rows] * (1 - doubt) + doubt / self.y.shape[1]
        fits = (targets * logs).sum(axis=1)
        losses = [np.log(np.exp(p * logs).sum(axis=1)) - p * fits for p in POWERS]
        return float(POWERS[np.argmin(losses @ self.weights[rows])]) if rows.any() else 1.0


def _with_clear_winner(each_loss: Floats, weights: Floats, offered: Integers) -> Integers:
    """A bag must not lack a candidate that beats all of its own beyond doubt."""
    losses = each_loss @ weights
    best, rival = losses.argmin(), offered[losses[offered].argmin()]
    gains = ((each_loss[rival] - each_loss[best]) * weights)[weights > 0]
    is_clear = len(gains) > 1 and gains.mean() > CLEAR_WIN * gains.std() / np.sqrt(len(gains) - 1)
    return np.append(offered, best) if is_clear else offered
