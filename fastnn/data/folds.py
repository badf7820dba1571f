"""Deal rows into the folds of a cross-validation, by the rules of splits."""

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Floats, Integers
from fastnn.data.arrangement import FEWEST_ROWS_TO_SPLIT, Arrangement, first_of_each
from fastnn.data.dataset import LEFT_OUT, Part, Patterns
from fastnn.data.dealing import deal_at_random, deal_evenly
from fastnn.data.options import DataOptions
from fastnn.data.problems import is_builtin
from fastnn.data.rows import Rows
from fastnn.data.samples import Folds, Samples
from fastnn.data.splits import parse_shares
from fastnn.errors import InputError

DEFAULT_SPLIT = "85/15"
"""A sweep's training and validation shares of the rows outside a fold."""


def deal_folds(samples: Samples, options: DataOptions, count: int) -> Folds:
    """At most `count` folds, and fewer if the table has fewer groups of rows."""
    if count < 2:
        raise InputError(f"--folds must be 2 or more, not {count}")
    table = Rows(
        samples.name, samples.values, samples.y, samples.task, samples.inputs, samples.groups
    )
    arranged = Arrangement(table, options, not is_builtin(samples.name), "fold")
    return _deal(arranged, count, options.split_seed)


def assign_fold_parts(
    patterns: Patterns, options: DataOptions, builtin: bool, count: int
) -> tuple[NDArray[np.int8], list[str]]:
    """For each fold of a sweep, every row's `Part`; and notes for the user.

    In time, the earliest rows are never tested, and a fold leaves out the rows that follow it.
    """
    shares = _shares(options, builtin)
    arranged = Arrangement(Rows.of(patterns), options, not builtin, "fold")
    in_time = arranged.timeline is not None
    folds = _deal(arranged, count, options.split_seed, untested=int(in_time))
    tested = np.arange(in_time, folds.count)[:, None]
    parts = np.where(folds.number == tested, Part.TEST, Part.TRAIN).astype(np.int8)
    notes = list(folds.notes)
    if in_time:
        parts[folds.number > tested] = LEFT_OUT
        notes.append(
            f"Each fold learns from earlier rows alone, so the first "
            f"{np.count_nonzero(folds.number == 0):,} are never tested."
        )
    if not shares[Part.VALIDATION]:
        return parts, notes
    validating = np.array(
        [_validation(arranged, part == Part.TRAIN, shares, options.split_seed) for part in parts]
    )
    is_enough = all(
        0 < v.sum() < np.sum(p == Part.TRAIN) for v, p in zip(validating, parts, strict=True)
    )
    if options.split is None and (not is_enough or len(patterns.x) < FEWEST_ROWS_TO_SPLIT):
        notes.append(f"There are too few {arranged.units} to spare any for validation.")
    elif is_enough:
        parts[validating] = Part.VALIDATION
    else:
        raise InputError(
            f"{patterns.name} has too few {arranged.units} to give every fold validation rows; "
            "give other shares to --split, or --split none"
        )
    return parts, notes


def _deal(arranged: Arrangement, count: int, seed: int, untested: int = 0) -> Folds:
    """`untested` is the number of further folds that come first."""
    table, timeline = arranged.table, arranged.timeline
    possible = min(count + untested, arranged.count)
    if timeline is None:
        number = deal_evenly(arranged.groups, arranged.classes, _levels(table), possible, seed)
        notes = list(arranged.notes)
    else:
        number, within = arranged.deal_in_time(timeline, np.full(possible, 1 / possible))
        notes = [f"The folds{within} follow each other in time{timeline.explanation}"]
        notes += arranged.notes
    filled, number = np.unique(number, return_inverse=True)
    if len(filled) < 2:
        raise InputError(
            f"{table.name} has too few {arranged.units} to hold any out; cross-validation needs "
            "at least 2"
        )
    if len(filled) < count + untested:
        notes.append(f"The {arranged.units} fill only {len(filled) - untested} of {count} folds.")
    return Folds(number.astype(np.int64), timeline is not None, tuple(notes))


def _levels(table: Rows) -> Integers | None:
    """The rank of each row's first target, for a regression."""
    if table.task == "classification":
        return None
    return np.unique(table.y[:, 0], return_inverse=True)[1]


def _shares(options: DataOptions, builtin: bool) -> Floats:
    for name in ("validation", "test"):
        if getattr(options, name) is not None:
            raise InputError(f"--folds holds out rows of the table itself; leave out --{name}")
    shares = parse_shares(str(options.split or ("none" if builtin else DEFAULT_SPLIT)))
    if shares[Part.TEST]:
        raise InputError(
            "--folds gives the test rows; give only the others' training and validation shares, "
            f"as in --split {DEFAULT_SPLIT}"
        )
    return shares / shares.sum()


def _validation(
    arranged: Arrangement, rest: NDArray[np.bool_], shares: Floats, seed: int
) -> NDArray[np.bool_]:
    """Which of the `rest` of the rows validate."""
    if arranged.timeline is not None:
        cuts = np.append(shares[:2] * rest.mean(), 1 - rest.mean())
        return rest & (arranged.deal_in_time(arranged.timeline, cuts)[0] != Part.TRAIN)
    part = np.zeros(len(rest), np.int64)
    groups = first_of_each(arranged.groups[rest])
    part[rest] = deal_at_random(groups, arranged.classes[rest], shares, seed)
    return part == Part.VALIDATION
