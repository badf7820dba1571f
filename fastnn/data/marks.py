"""Telling the user which new rows lie outside those that a model was fitted to."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fastnn.data.dataset import Column
from fastnn.data.repeats import first_equal


class Extrapolation(UserWarning):
    """New rows lie outside those that the network has met, often through a change of units."""


def mark_name(targets: Sequence[Column]) -> str:
    """The column of the answers that names, for each row, the inputs that lie outside."""
    name = "extrapolated"
    while any(column.name == name for column in targets):
        name += "_"
    return name


class Survey:
    """Gathers what new rows hold that the fitted ones did not, input by input."""

    def __init__(self, targets: Sequence[Column]) -> None:
        self._column = mark_name(targets)
        self._outside: dict[str, NDArray[np.bool_]] = {}
        self._remarks: list[str] = []
        self._ignored: list[str] = []

    def add(self, name: str, rows: NDArray[np.bool_], remark: str) -> None:
        """The input `name` lies outside in these rows. `remark` describes the first."""
        self._outside[name] = rows
        self._remarks.append(f"{name!r} {remark}")

    def ignore(self, name: str, remark: str) -> None:
        """An input that never varied in training has another value now."""
        self._ignored.append(f"{name!r} {remark}")

    def marks(self) -> NDArray[np.object_] | None:
        """Warn of what was found. If any row lies outside, name each row's inputs that do."""
        if self._ignored:
            _warn(f"an input that never varied in training has no effect: {self._ignored[0]}")
        if not self._outside:
            return None
        flags: np.ndarray = np.column_stack(list(self._outside.values()))
        _warn(
            f"{flags.any(axis=1).sum():,} of {len(flags):,} rows lie outside the fitted data, so "
            f"their answers are guesses, marked in the column {self._column!r}: "
            + "; ".join(self._remarks[:3])
        )
        kinds, kind = np.unique(first_equal(flags), return_inverse=True)
        names = np.array(list(self._outside), object)
        return np.array(["; ".join(names[flags[row]]) for row in kinds], object)[kind]


def _warn(message: str) -> None:
    """Blames the line that called a model's `predict`."""
    warnings.warn(message, Extrapolation, stacklevel=4)
