"""Rows with their true targets beside a model's answers, for what a report shows row by row."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from fastnn.array_types import Floats, Integers
from fastnn.data import UNKNOWN, DataOptions, Folds, Input, Samples, read_new_values
from fastnn.errors import InputError
from fastnn.fitting.explanation import blind_judges
from fastnn.fitting.model import FittedModel
from fastnn.fitting.reading import reading_options
from fastnn.fitting.scores import losses_of

Origin = Literal["held-out", "fitted", "other"]
"""The fitted table's rows, answered by networks that never saw them, or by all; or other rows."""


@dataclass(frozen=True, eq=False)
class Cases:
    values: Floats
    y: Floats
    answers: Floats
    numbers: Integers
    """The fitted table's `Samples.row_numbers`, or other rows' places from 1."""
    origin: Origin

    @classmethod
    def of(cls, samples: Samples, answers: Floats, origin: Origin) -> "Cases":
        """The rows that have answers."""
        rows = ~np.isnan(answers[:, 0])
        numbers = samples.row_numbers[rows]
        return cls(samples.values[rows], samples.y[rows], answers[rows], numbers, origin)

    def losses(self, model: FittedModel) -> Floats:
        """With a column for each target."""
        return losses_of(model.task, self.y, self.answers)


def find_cases(model: FittedModel, data: Any = None, **reading: Any) -> Cases | None:
    """Those of `data`, a table with the targets in it, or else the model's own, if it has any."""
    options = reading_options(reading, ["data"])
    if data is None:
        if not (model.rows and model.held_out):
            return None
        return Cases.of(model.rows, model.held_out.answers, "held-out")
    given = {name: value for name, value in reading.items() if value is not None}
    found = model.source and model.source.recognise(data, given)
    return _fitted_cases(model, *found) if found else _other_cases(model, data, options)


def _fitted_cases(model: FittedModel, samples: Samples, folds: Folds) -> Cases:
    judges = blind_judges(model.ensemble, folds.number)
    if not judges:  # as when the folds follow each other in time, and every network saw them all
        return Cases.of(samples, model.ensemble.answers(samples.values), "fitted")
    answers = np.full_like(samples.y, np.nan)
    for fold, judge in judges.items():
        answers[folds.number == fold] = judge.answers(samples.values[folds.number == fold])
    return Cases.of(samples, answers, "held-out")


def _other_cases(model: FittedModel, data: Any, options: DataOptions) -> Cases:
    """The rows whose targets are there, and are classes that the model knows."""
    targets = tuple(Input(t.name, t.categories, t.value_type) for t in model.targets)
    cells = read_new_values(data, model.inputs + targets, options)
    values, y = np.hsplit(cells, [len(model.inputs)])
    is_class = model.task == "classification"
    rows = np.flatnonzero(~(np.isnan(y) | is_class & (y == UNKNOWN)).any(axis=1))
    if not len(rows):
        raise InputError(f"no row of --data has a known {targets[0].name!r} to compare with")
    y = np.eye(targets[0].n_units)[y[rows, 0].astype(np.intp)] if is_class else y[rows]
    return Cases(values[rows], y, model.ensemble.answers(values[rows]), rows + 1, "other")
