"""Rows with their true targets beside a model's answers, for what a report shows row by row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastnn.array_types import Floats, Integers
from fastnn.data import UNKNOWN, Input, Samples, read_new_values
from fastnn.errors import InputError
from fastnn.fitting.explanation import blind_judges
from fastnn.fitting.model import FittedModel
from fastnn.fitting.reading import reading_options
from fastnn.fitting.scores import losses_of


@dataclass(frozen=True, eq=False)
class Cases:
    values: Floats
    y: Floats
    answers: Floats
    numbers: Integers
    """As `Samples.row_numbers` if the rows are held out, and otherwise their places from 1."""
    is_held_out: bool
    """Whether they are the fitted rows, each answered by networks that never saw it."""

    @classmethod
    def held_out(cls, samples: Samples, answers: Floats) -> "Cases":
        rows = ~np.isnan(answers[:, 0])
        numbers = samples.row_numbers[rows]
        return cls(samples.values[rows], samples.y[rows], answers[rows], numbers, True)

    def losses(self, model: FittedModel) -> Floats:
        """With a column for each target."""
        return losses_of(model.task, self.y, self.answers)


def find_cases(model: FittedModel, data: Any = None, **reading: Any) -> Cases | None:
    """Those of `data`, a table with the targets in it, or else the model's own, if it has any."""
    options = reading_options(reading, ["data"])
    if data is None:
        own = model.rows and model.held_out
        return Cases.held_out(model.rows, own.answers) if own and model.rows else None
    given = {name: value for name, value in reading.items() if value is not None}
    if found := model.source and model.source.recognise(data, given):
        samples, folds = found
        answers = np.full_like(samples.y, np.nan)
        for fold, judge in blind_judges(model.ensemble, folds.number).items():
            answers[folds.number == fold] = judge.answers(samples.values[folds.number == fold])
        if not np.isnan(answers).all():
            return Cases.held_out(samples, answers)
    targets = tuple(Input(t.name, t.categories, t.value_type) for t in model.targets)
    cells = read_new_values(data, model.inputs + targets, options)
    values, y = np.hsplit(cells, [len(model.inputs)])
    is_class = model.task == "classification"
    rows = np.flatnonzero(~(np.isnan(y) | is_class & (y == UNKNOWN)).any(axis=1))
    if not len(rows):
        raise InputError(f"no row of --data has a known {targets[0].name!r} to compare with")
    y = np.eye(targets[0].n_units)[y[rows, 0].astype(np.intp)] if is_class else y[rows]
    return Cases(values[rows], y, model.ensemble.answers(values[rows]), rows + 1, False)
