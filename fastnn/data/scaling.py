"""Scalings, fitted on the training rows alone."""

from typing import Any

import numpy as np

from fastnn.array_types import Floats
from fastnn.data.dataset import Column, Scaling

# A column whose values differ by no more than rounding would scale to pure noise.
_CONSTANT_SPREAD = 8 * np.finfo(np.float64).eps


def fit_scaling(kind: str, training: Floats, columns: tuple[Column, ...]) -> Scaling:
    """One-hot units keep their 0 and 1, and a constant column is only shifted to 0."""
    offset, scale = np.zeros(training.shape[1]), np.ones(training.shape[1])
    if kind != "none":
        is_amount = [not column.categories for column in columns for _ in range(column.n_units)]
        for unit in np.flatnonzero(is_amount):
            offset[unit], scale[unit] = _fit_column(kind, np.ascontiguousarray(training[:, unit]))
    return Scaling(kind, offset, scale)


def is_constant(low: Any, high: Any) -> Any:
    size = np.maximum(np.abs(low), np.abs(high))
    return high - low <= np.maximum(_CONSTANT_SPREAD * size, np.finfo(np.float64).tiny)


def _fit_column(kind: str, values: Floats) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    if is_constant(low, high):
        return low, 1.0
    if kind == "minmax":
        return low, high - low
    # Dividing by a power of two is exact, and keeps the squares from overflowing or vanishing.
    power = np.ldexp(1.0, np.frexp(max(abs(low), abs(high)))[1] - 1)
    values = values / power
    return float(values.mean() * power), float(values.std() * power)
