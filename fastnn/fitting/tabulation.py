"""A quicker way through a first layer that has many features for each column.

All the features of a column are straight between the same knots, and so is whatever they add to a
unit's sum. That can be read from a table with a line for each knot, or for each category.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastnn.array_types import Floats, Integers
from fastnn.data.samples import UNKNOWN
from fastnn.fitting.features import Curve, Feature, Lookup, encode
from fastnn.network import Network, tabulated

LEAST_FEATURES_A_TABLE = 3
"""With fewer on average, it is as quick to multiply."""
MOST_LINES_A_FEATURE = 4
"""A column of very many categories would make the tables far larger than the weights."""


@dataclass(frozen=True, eq=False)
class Tabulation:
    """Of networks of one shape."""

    network: Network
    weights: Floats
    positions: tuple[Feature, ...]
    """For each table: where among its lines a cell lies."""
    first_lines: Integers
    lines: Floats
    """With axes (network, line, unit). The first table includes the biases."""

    def forward(self, values: Floats) -> Floats:
        """With axes (network, row, output), for rows of `Samples.values`."""
        fractions, whole = np.modf(encode(self.positions, values))
        numbers = whole.astype(np.int64) + self.first_lines
        return tabulated.forward(self.network, self.weights, self.lines, numbers, fractions)


def tabulate(features: Sequence[Feature], network: Network, weights: Floats) -> Tabulation | None:
    """`None` where that would not pay."""
    alike = defaultdict(list)
    for number, feature in enumerate(features):
        alike[feature.column, getattr(feature, "period", None)].append(number)
    tables = [_table([features[number] for number in numbers]) for numbers in alike.values()]
    lengths = [levels.shape[1] for _, levels in tables]
    is_short = sum(lengths) <= MOST_LINES_A_FEATURE * len(features)
    if len(features) < LEAST_FEATURES_A_TABLE * len(tables) or not is_short:
        return None
    layer = network.layers[0]
    first = weights[:, : layer.n_weights].reshape(len(weights), layer.n_units, -1)
    lines = [
        np.einsum("nuf,fl->nlu", first[..., 1:][..., numbers], levels)
        for numbers, (_, levels) in zip(alike.values(), tables, strict=True)
    ]
    lines[0] += first[:, None, :, 0]
    beyond = np.zeros_like(lines[0][:, :1])  # the last line needs a neighbour too
    positions, starts = tuple(position for position, _ in tables), np.cumsum([0, *lengths[:-1]])
    return Tabulation(network, weights, positions, starts, np.hstack([*lines, beyond]))


def _table(features: list[Any]) -> tuple[Feature, Floats]:
    """What gives a cell's position among the lines, and each feature's level on each line."""
    first = features[0]
    if isinstance(first, Lookup):
        count = len(first.levels)
        cells = np.array([*range(count), np.nan, UNKNOWN])
        position: Feature = Lookup(first.column, cells[:count], count, count + 1)
    else:
        knots = np.unique(np.concatenate([curve.knots for curve in features]))
        cells, count = np.append(knots, np.nan), len(knots)
        position = Curve(first.column, knots, np.arange(float(count)), count, first.period)
        features = [replace(curve, period=0.0) for curve in features]
    return position, np.array([feature.of(cells) for feature in features])
