"""Deal rows into the folds of a cross-validation, by the rules of splits."""

import numpy as np

from fastnn.array_types import Integers
from fastnn.data.arrangement import Arrangement
from fastnn.data.dealing import deal_evenly
from fastnn.data.options import DataOptions
from fastnn.data.problems import is_builtin
from fastnn.data.rows import Rows
from fastnn.data.samples import Folds, Samples
from fastnn.errors import InputError


def deal_folds(samples: Samples, options: DataOptions, count: int) -> Folds:
    """At most `count` folds, and fewer if the table has fewer groups of rows."""
    table = Rows(
        samples.name, samples.values, samples.y, samples.task, samples.inputs, samples.groups
    )
    return fold_rows(table, options, count, may_drift=not is_builtin(samples.name))


def fold_rows(table: Rows, options: DataOptions, count: int, may_drift: bool) -> Folds:
    if count < 2:
        raise InputError(f"--folds must be 2 or more, not {count}")
    arranged = Arrangement(table, options, may_drift)
    timeline, possible = arranged.timeline, min(count, arranged.count)
    if timeline is None:
        number = deal_evenly(
            arranged.groups, arranged.classes, _levels(table), possible, options.split_seed
        )
        notes = []
    else:
        number, within = arranged.deal_in_time(timeline, np.full(possible, 1 / possible))
        notes = [f"The folds{within} follow each other in time{timeline.explanation}"]
    notes += [note.replace(" part", " fold") for note in arranged.notes]
    filled, number = np.unique(number, return_inverse=True)
    if len(filled) < 2:
        raise InputError(
            f"{table.name} has too few {arranged.units} to hold any out; cross-validation needs "
            "at least 2"
        )
    if len(filled) < count:
        notes.append(f"The {arranged.units} fill only {len(filled)} folds, not {count}.")
    return Folds(number.astype(np.int64), timeline is not None, tuple(notes))


def _levels(table: Rows) -> Integers | None:
    """The rank of each row's first target, for a regression."""
    if table.task == "classification":
        return None
    return np.unique(table.y[:, 0], return_inverse=True)[1]
