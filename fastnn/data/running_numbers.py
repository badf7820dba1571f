"""A column that numbers the rows gives away the target of a table that was sorted by it."""

import re

import numpy as np

from fastnn.array_types import Floats
from fastnn.data.dataset import Task
from fastnn.errors import InputError

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?id|index|idx|row|row[ _]?(no\.?|num|number)|no\.?|nr\.?|#|unnamed: 0)"
    r"|.*[a-z]I[Dd]"
)
# These can name amounts too, so they mark an ID only where the values count the rows or, in
# a long table, never repeat.
_COUNTER_NAME = re.compile(
    r"(?i:(run|sample|specimen|obs|observation|case|record|serial|seq|sequence|trial|test|"
    r"experiment|subject|patient|entry|item|rownames)[\W_]*(no|nr|num|number|order)?\.?|"
    r".*[\W_](no|nr|#)\.?|.*#)"
)
_FEWEST_ROWS = 10
# Whole amounts, such as a cetane number, repeat within so many rows.
_ROWS_TO_REPEAT = 100


def refuse_running_numbers(
    source: str, amounts: dict[str, Floats], targets: list[np.ndarray], n_inputs: int, task: Task
) -> None:
    """`amounts` are the inputs that are not categories. `targets` hold amounts or class indices."""
    for name, cells in amounts.items():
        if len(cells) and float(cells[0]) % 1 > 0:  # most columns are settled at a glance
            continue
        present = ~np.isnan(cells)
        values = cells[present]
        if 2 * len(values) <= len(cells) or not is_whole(values):
            continue
        distinct = np.unique(values)
        counts_rows, is_unique = _counts_rows(distinct, len(values)), len(distinct) == len(values)
        is_id = _ID_NAME.fullmatch(name) and (counts_rows or is_unique)
        never_repeats = is_unique and len(values) >= _ROWS_TO_REPEAT
        if is_id or ((counts_rows or never_repeats) and _COUNTER_NAME.fullmatch(name)):
            fault = "numbers the rows, like an ID"
        elif counts_rows and n_inputs > 1 and _sorts_a_target(cells, targets, task):
            fault = "numbers the rows in the order of the target, like an ID, and gives it away"
        else:
            continue
        raise InputError(
            f"{source}: column {name!r} {fault}; leave it out with --drop {name!r}, or name it in "
            "--inputs"
        )


def is_whole(numbers: Floats) -> bool:
    return bool(np.all(numbers == np.floor(numbers)))


def _counts_rows(distinct: Floats, rows: int) -> bool:
    """Nearly every row has its own, and most are one step from the next."""
    if len(distinct) < max(_FEWEST_ROWS, 0.9 * rows):
        return False
    steps = np.diff(distinct)
    return bool(np.mean(steps == steps.min()) >= 0.5)


def _sorts_a_target(values: Floats, targets: list[np.ndarray], task: Task) -> bool:
    order = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
    return any(_was_sorted(target[order], task) for target in targets)


def _was_sorted(target: np.ndarray, task: Task) -> bool:
    steps = np.diff(target)
    if task == "classification":
        return np.count_nonzero(steps) == len(np.unique(target)) - 1
    if not steps.any() or steps.min() < 0 < steps.max():
        return False
    # A formula of the column may rise all the way too, but smoothly. In sorted measurements, the
    # steps grow and shrink at random.
    bends = np.diff(steps)
    bends = np.sign(bends[np.abs(bends) > 0.05 * np.abs(steps[1:])])
    return bool(np.count_nonzero(np.diff(bends)) > 0.2 * np.count_nonzero(steps))
