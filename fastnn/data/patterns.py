"""A problem once it is read and encoded, before it is split and scaled."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Floats
from fastnn.data.dataset import Column, Task


@dataclass(frozen=True, eq=False)
class Patterns:
    """Unscaled unit values. `part` is the split that the files gave; equal `groups` stay whole."""

    name: str
    x: Floats
    y: Floats
    task: Task
    inputs: tuple[Column, ...]
    targets: tuple[Column, ...]
    part: NDArray[np.int8] | None = None
    groups: NDArray[np.intp] | None = None
    dropped_rows: int = 0


def numbered(prefix: str, count: int) -> list[str]:
    """Names for columns that came without any."""
    return [f"{prefix}{number}" for number in range(1, count + 1)]


def class_indices(y: Floats) -> NDArray[np.intp]:
    """The class of each row: its largest unit or, with one unit, whether that passes a half."""
    return y.argmax(axis=1) if y.shape[1] > 1 else (y[:, 0] > 0.5).astype(np.intp)
