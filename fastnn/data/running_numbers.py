"""A column that numbers the rows gives away the target of a table that was sorted by it."""

import re
from collections.abc import Sequence

import numpy as np

from fastnn.array_types import Floats
from fastnn.errors import InputError

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?id|index|idx|row|row[ _]?(no\.?|num|number)|no\.?|nr\.?|#|unnamed: 0)"
    r"|.*[a-z]I[Dd]"
)
# These can name amounts too, so they count only where the values run.
_COUNTER_NAME = re.compile(
    r"(?i:(run|sample|specimen|obs|observation|case|record|serial|seq|sequence|trial|test|"
    r"experiment|subject|patient|entry|item|rownames)[\W_]*(no|nr|num|number|order)?\.?|"
    r".*[\W_](no|nr|#)\.?|.*#)"
)
_FEWEST_ROWS = 10


def refuse_running_number(
    source: str, name: str, values: Floats, targets: Sequence[np.ndarray], is_only_input: bool,
    has_classes: bool,
) -> None:  # fmt: skip
    """`targets` hold each row's amount, or the index of its class."""
    if not np.all(values == np.floor(values)):
        return
    distinct = np.unique(values)
    fault = "numbers the rows, like an ID"
    if not (_ID_NAME.fullmatch(name) and len(distinct) == len(values)):
        if not _runs(distinct, len(values)):
            return
        if not (_ID_NAME.fullmatch(name) or _COUNTER_NAME.fullmatch(name)):
            order = np.argsort(values, kind="stable")
            if is_only_input or not any(_was_sorted(t[order], has_classes) for t in targets):
                return
            fault = "numbers the rows in the order of the target, like an ID, and gives it away"
    raise InputError(
        f"{source}: column {name!r} {fault}; leave it out with --drop {name!r}, or name it in "
        "--inputs"
    )


def _runs(distinct: Floats, rows: int) -> bool:
    """Nearly every row has its own, and most are one step from the next."""
    if len(distinct) < max(_FEWEST_ROWS, 0.9 * rows):
        return False
    steps = np.diff(distinct)
    return bool(np.mean(steps == steps.min()) >= 0.5)


def _was_sorted(target: np.ndarray, has_classes: bool) -> bool:
    steps = np.diff(target)
    if has_classes:
        return np.count_nonzero(steps) == len(np.unique(target)) - 1
    if not steps.any() or steps.min() < 0 < steps.max():
        return False
    # A formula of the column may rise steadily too, but sorted measurements do so by fits.
    bends = np.diff(steps)
    bends = np.sign(bends[np.abs(bends) > 0.05 * np.abs(steps[1:])])
    return bool(np.count_nonzero(np.diff(bends)) > 0.2 * np.count_nonzero(steps))
