"""Telling the user which new rows lie outside what a network was trained on."""

import warnings

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Floats
from fastnn.data import Dataset
from fastnn.data.coverage import Coverage
from fastnn.data.dataset import unit_spans
from fastnn.data.new_rows import Unknown
from fastnn.data.repeats import first_equal


class Extrapolation(UserWarning):
    """New rows lie outside those that the network has met, often through a change of units."""


def mark_name(data: Dataset) -> str:
    """The column of the answers that names, for each row, the inputs that lie outside."""
    name = "extrapolated"
    while any(column.name == name for column in data.targets):
        name += "_"
    return name


def survey(
    x: Floats, unknown: list[Unknown], data: Dataset, coverage: Coverage
) -> NDArray[np.object_] | None:
    """Warn of what the scaled rows `x` hold that training did not. Returns any marks."""
    varies, (least, most) = ~coverage.is_constant, coverage.bounds
    beyond = (x < least) | (x > most)
    outside, remarks, ignored = {}, [], []
    for column, span in zip(data.inputs, unit_spans(data.inputs), strict=True):
        unit = span.start
        rows = x[:, span] @ coverage.high[span] == 0 if column.categories else beyond[:, unit]
        if not rows.any():
            continue
        row = int(rows.argmax())
        if column.categories:
            new = (u.label for u in unknown if u.column is column and not x[row, span].any())
            label = next(new, column.categories[x[row, span].argmax()])
            remark = f"is {label[:40]!r} in row {row + 1:,}, which no training row had"
            advice = ", so it counts as an average category"
        else:
            ends = np.array([x[row], coverage.low, coverage.high])
            value, low, high = data.input_scaling.undo(ends)[:, unit]
            if not varies[unit] and np.isclose(x[rows, unit], coverage.low[unit]).all():
                continue
            known = f"ran from {low:g} to {high:g}" if varies[unit] else f"was always {low:g}"
            remark, advice = f"is {value:g} in row {row + 1:,}, and {known}", ""
        if varies[span].any():
            outside[column.name] = rows
            remarks.append(f"{column.name!r} {remark}{advice}")
        else:
            ignored.append(f"{column.name!r} {remark}")
    if ignored:
        _warn(f"an input that never varied in training has no effect: {ignored[0]}")
    if not outside:
        return None
    flags = np.column_stack(list(outside.values()))
    _warn(
        f"{flags.any(axis=1).sum():,} of {len(x):,} rows lie outside the fitted data, so their "
        f"answers are guesses, marked in the column {mark_name(data)!r}: {'; '.join(remarks[:3])}"
    )
    kinds, kind = np.unique(first_equal(flags), return_inverse=True)
    names = np.array(list(outside), object)
    return np.array(["; ".join(names[flags[row]]) for row in kinds], object)[kind]


def _warn(message: str) -> None:
    warnings.warn(message, Extrapolation, stacklevel=4)
