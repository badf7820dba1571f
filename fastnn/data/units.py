"""Encoded columns, side by side."""

from collections.abc import Sequence

import numpy as np

from fastnn.array_types import Floats
from fastnn.data.dataset import Column, unit_spans

Encoded = tuple[Column, np.ndarray]
"""A column, and each row's amount or the index of its category."""


def to_values(encoded: Sequence[Encoded]) -> Floats:
    return np.column_stack([values for _, values in encoded]).astype(np.float64, copy=False)


def to_units(encoded: Sequence[Encoded]) -> Floats:
    """A row with the index -1 for its category has all that column's units at 0."""
    rows, spans = len(encoded[0][1]), unit_spans([column for column, _ in encoded])
    units = np.zeros((rows, spans[-1].stop))
    for (column, values), span in zip(encoded, spans, strict=True):
        if column.categories:
            units[np.arange(rows), span.start + np.maximum(values, 0)] = values >= 0
        else:
            units[:, span.start] = values
    return units
