"""Which new rows lie outside what a sweep's network was trained on."""

import numpy as np

from fastnn.array_types import Floats
from fastnn.data import Dataset
from fastnn.data.coverage import Coverage
from fastnn.data.dataset import unit_spans
from fastnn.data.marks import Extrapolation as Extrapolation
from fastnn.data.marks import Survey
from fastnn.data.new_rows import Unknown


def survey(x: Floats, unknown: list[Unknown], data: Dataset, coverage: Coverage) -> Survey:
    """What the scaled rows `x` hold that training did not."""
    varies, (least, most) = ~coverage.is_constant, coverage.bounds
    beyond = (x < least) | (x > most)
    found = Survey(data.targets)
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
            found.add(column.name, rows, remark + advice)
        else:
            found.ignore(column.name, remark)
    return found
