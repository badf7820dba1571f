"""The networks of a fit, and how their outputs become one answer. It is all plain data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Floats, Integers
from fastnn.fitting.features import Feature, encode
from fastnn.fitting.tabulation import Tabulation, tabulate
from fastnn.network import Network
from fastnn.network.arrays import forward

LEAST_PROBABILITY = 1e-6
_VALUES_AT_ONCE = 1 << 22


@dataclass(frozen=True, eq=False)
class Member:
    """Networks of one shape on the same features. Under softmax they answer with probabilities."""

    label: str
    features: tuple[Feature, ...]
    network: Network
    weights: Floats
    """A row for each network."""
    shares: Floats
    """Each network's part in the ensemble's answer."""
    offset: Floats
    scale: Floats
    """With `offset` and `is_log`, one for each output: see `answers`."""
    is_log: NDArray[np.bool_]
    folds: Integers
    """The fold that each network never saw, or -1."""

    @cached_property
    def _tabulation(self) -> Tabulation | None:
        return tabulate(self.features, self.network, self.weights)

    def answers(self, values: Floats) -> Floats:
        """Axes (network, row, output): `output * scale + offset`, or where `is_log` its `exp`."""
        if self._tabulation:
            answers = self._tabulation.forward(values)
        else:
            answers = forward(self.network, self.weights, encode(self.features, values))
        answers = answers * self.scale + self.offset
        answers[..., self.is_log] = np.exp(answers[..., self.is_log])
        return answers

    def blend(self, values: Floats, around: Floats | None = None) -> Floats:
        """The networks' answers, or their squared distances from `around`, summed by shares."""
        widest = max(len(self.features), len(self.weights) * len(self.scale))
        step = max(_VALUES_AT_ONCE // widest, 1)
        sums = np.empty((len(values), len(self.scale)))
        for rows in (slice(first, first + step) for first in range(0, len(values), step)):
            answers = self.answers(values[rows])
            terms = answers if around is None else (answers - around[rows]) ** 2
            sums[rows] = np.einsum("n,nro->ro", self.shares, terms)
        return sums


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The shares of all its members' networks add up to 1."""

    members: tuple[Member, ...]
    low: Floats
    high: Floats
    """With `low`, the bounds of each output's blend. They may be infinite."""
    power: float | None = None
    """For classes: probabilities are raised to this, and scaled to add up to 1 again."""

    def finished(self, blend: Floats) -> Floats:
        """The answers, from the sum of the networks' answers by their shares."""
        blend = np.clip(blend, self.low, self.high)
        if self.power is None:
            return blend
        blend = blend**self.power
        return blend / blend.sum(axis=-1, keepdims=True)

    def answers(self, values: Floats) -> Floats:
        """For each row of `values`: targets in the user's units, or each class's probability."""
        return self.finished(np.sum([member.blend(values) for member in self.members], axis=0))
