"""Decide how rows are shared among the training, validation and test parts."""

import math

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Floats
from fastnn.data.arrangement import FEWEST_ROWS_TO_SPLIT, Arrangement
from fastnn.data.dataset import Part, Patterns
from fastnn.data.dealing import deal_at_random
from fastnn.data.options import DataOptions
from fastnn.data.repeats import first_equal
from fastnn.data.rows import Rows
from fastnn.errors import InputError

DEFAULT_SHARES = (70.0, 15.0, 15.0)
PART_NAMES = ("training", "validation", "test")


def assign_parts(
    patterns: Patterns, options: DataOptions, builtin: bool
) -> tuple[NDArray[np.int8], list[str]]:
    """Each row's `Part`, and notes for the user. Rows of a validation or test file stay there."""
    given = patterns.part
    part = np.zeros(len(patterns.x), np.int8) if given is None else given.copy()
    dealt = np.flatnonzero(part == Part.TRAIN)
    shares = _shares(options, len(dealt), unsplit=builtin or _has_own_split(patterns, options))
    notes: list[str] = []
    if shares[Part.TRAIN] < 1:
        # The rows of the main table come before those of any other file.
        table = Rows.of(patterns, slice(len(dealt)))
        part[dealt], notes = _deal(table, options, shares, may_drift=not builtin)
    if options.validation is not None or options.test is not None:
        first = first_equal(patterns.x)
        if count := np.isin(first[len(dealt) :], first[part == Part.TRAIN]).sum():
            notes.append(f"{count:,} rows of the held-out files repeat a training row's inputs.")
    return part, notes


def _deal(
    table: Rows, options: DataOptions, shares: Floats, may_drift: bool
) -> tuple[np.ndarray, list[str]]:
    arranged = Arrangement(table, options, may_drift)
    is_optional = not (options.split or options.split_order or options.split_by)
    if is_optional and arranged.count < FEWEST_ROWS_TO_SPLIT:
        return np.zeros(len(table.y)), ["The table repeats too few different rows to be split."]
    if (timeline := arranged.timeline) is None:
        part = deal_at_random(arranged.groups, arranged.classes, shares, options.split_seed)
        notes = []
    else:
        part, within = arranged.deal_in_time(timeline, shares)
        notes = [f"The last rows{within} are held out{timeline.explanation}"]
    for wanted in np.flatnonzero(shares):
        if not np.any(part == wanted):
            raise InputError(
                f"{table.name} has too few {arranged.units} to fill a {PART_NAMES[wanted]} "
                "part; give other shares to --split, or --split none"
            )
    return part, notes + arranged.notes


def _has_own_split(patterns: Patterns, options: DataOptions) -> bool:
    return patterns.part is not None and options.validation is None and options.test is None


def _shares(options: DataOptions, rows: int, unsplit: bool) -> Floats:
    from_file = np.array([False, options.validation is not None, options.test is not None])
    if options.split is not None:
        shares = parse_shares(str(options.split))
        for clash in np.flatnonzero(from_file & (shares > 0)):
            name = PART_NAMES[clash]
            raise InputError(
                f"--split {options.split} and --{name} both give {name} rows; "
                f"make the {name} share 0"
            )
    elif (unsplit or rows < FEWEST_ROWS_TO_SPLIT) and not (options.split_by or options.split_order):
        shares = parse_shares("none")
    else:
        shares = np.where(from_file, 0.0, DEFAULT_SHARES)
        shares[Part.TRAIN] = 100 - shares[1:].sum()
    return shares / shares.sum()


def parse_shares(text: str) -> Floats:
    if text == "none":
        return np.array([100.0, 0.0, 0.0])
    try:
        shares = [float(share) for share in text.split("/")]
    except ValueError:
        shares = []
    whole = any(math.isclose(sum(shares), total, rel_tol=1e-3) for total in (1, 100))
    if len(shares) not in (2, 3) or not whole or min(shares) < 0 or shares[0] == 0:
        raise InputError(
            f"--split {text!r}: give training/validation/test shares that add up to 100, "
            "as in 70/15/15 or 80/20, or none"
        )
    return np.array([*shares, 0.0][:3])
