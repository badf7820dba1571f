"""Decide how rows are shared among the training, validation and test parts."""

import math

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Floats, Integers
from fastnn.data.dataset import Part, Patterns, class_indices, unit_spans
from fastnn.data.dealing import deal_at_random, deal_in_order
from fastnn.data.drift import drifts
from fastnn.data.options import DataOptions
from fastnn.data.repeats import first_equal
from fastnn.errors import InputError

DEFAULT_SHARES = (70.0, 15.0, 15.0)
FEWEST_ROWS_TO_SPLIT = 10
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
        deal = _Deal(patterns, slice(len(dealt)), options, shares)
        part[dealt], notes = deal.parts(may_drift=not builtin), deal.notes
    if options.validation is not None or options.test is not None:
        first = first_equal(patterns.x)
        if count := np.isin(first[len(dealt) :], first[part == Part.TRAIN]).sum():
            notes.append(f"{count:,} rows of the held-out files repeat a training row's inputs.")
    return part, notes


class _Deal:
    """Deals out the rows of the main table, which come before those of any other file."""

    def __init__(self, patterns: Patterns, rows: slice, options: DataOptions, shares: Floats):
        self._patterns, self._options, self._shares = patterns, options, shares
        self._x, self._y = patterns.x[rows], patterns.y[rows]
        self._named_groups = None if patterns.groups is None else patterns.groups[rows]
        self._rows = np.arange(len(self._x))
        self._has_classes = patterns.task == "classification"
        self._one_stratum = np.zeros_like(self._rows)
        self._classes = class_indices(self._y) if self._has_classes else self._one_stratum
        self.notes: list[str] = []

    def parts(self, may_drift: bool) -> NDArray[np.int8]:
        options, order = self._options, self._options.split_order
        if self._named_groups is not None:
            _, first, member = np.unique(self._named_groups, return_index=True, return_inverse=True)
            groups, units = first[member], f"groups in {options.split_by!r}"
        else:
            groups = self._repeats()
            units = "rows" if (groups == self._rows).all() else "different rows of inputs"
            is_optional = options.split is None and order is None
            if is_optional and np.count_nonzero(groups == self._rows) < FEWEST_ROWS_TO_SPLIT:
                self.notes = ["The table repeats too few different rows to be split."]
                return np.zeros(len(groups), np.int8)
            if order is None and may_drift and self._drifts(groups):
                order = "drift"
        if order in ("time", "drift"):
            part = self._in_time(groups, is_asked_for=order == "time")
        else:
            part = deal_at_random(groups, self._classes, self._shares, options.split_seed)
        for wanted in np.flatnonzero(self._shares):
            if not np.any(part == wanted):
                raise InputError(
                    f"{self._patterns.name} has too few {units} to fill a {PART_NAMES[wanted]} "
                    "part; give other shares to --split, or --split none"
                )
        return part

    def _repeats(self) -> Integers:
        """Each row's group, by its first row."""
        groups = first_equal(self._x)
        distinct, inputs = np.count_nonzero(groups == self._rows), self._patterns.inputs
        if distinct == len(groups):
            return groups
        # Holding out one of a few settings would leave a hole in the fit, and test only the hole.
        only_categories = all(column.categories for column in inputs)
        are_few = distinct < max(FEWEST_ROWS_TO_SPLIT, 2 * self._x.shape[1] * only_categories)
        if are_few and 2 * distinct <= len(groups) and (self._y != self._y[groups]).any():
            self.notes.append(
                f"The inputs have only {distinct:,} settings, so each is in every part, and the "
                "scores hold for those settings alone."
            )
            return self._rows
        self.notes.append(
            f"{len(groups) - distinct:,} of {len(groups):,} rows repeat an earlier row's inputs, "
            "and stay in its part."
        )
        return groups

    def _drifts(self, groups: Integers) -> bool:
        inputs = self._patterns.inputs
        spans = zip(inputs, unit_spans(inputs), strict=True)
        amounts = [span.start for column, span in spans if not column.categories]
        rows = np.flatnonzero(groups == self._rows)
        targets = self._classes[:, None].astype(float) if self._has_classes else self._y
        if self._has_classes and _is_in_blocks(self._classes):
            return False
        return drifts((self._x[rows, unit] for unit in amounts), targets[rows])

    def _in_time(self, groups: Integers, is_asked_for: bool) -> NDArray[np.int8]:
        if self._named_groups is None and (groups != self._rows).any():
            groups = self._copies(groups)
        series, which = self._one_stratum, "The last rows"
        if not is_asked_for:
            series, which = self._series()
        part = deal_in_order(groups, series, self._shares, self._rows)
        if is_asked_for:
            self.notes.insert(0, "The last rows are held out.")
            return part
        if not np.isin(self._classes, self._classes[part == Part.TRAIN]).all():
            part = deal_in_order(groups, self._classes, self._shares, self._rows)
            which = "The last rows of each class"
        self.notes.insert(
            0,
            f"{which} are held out, because the rows drift as a time series does. If their order "
            "means nothing, add --split-order random.",
        )
        return part

    def _copies(self, equal_inputs: Integers) -> Integers:
        """Groups for a split in time: runs of equal inputs, and exact copies of earlier rows.

        Inputs that recur later with another target are new events, so they may be held out.
        """
        begins_run = np.append(True, equal_inputs[1:] != equal_inputs[:-1])
        run_start = np.flatnonzero(begins_run)[np.cumsum(begins_run) - 1]
        groups = run_start[first_equal(self._x, self._y)[run_start]]
        self.notes = ["Copies of a row stay in its part."] if (groups != self._rows).any() else []
        return groups

    def _series(self) -> tuple[Integers, str]:
        """Several series may stand one below another, told apart by a categorical input."""
        inputs = self._patterns.inputs
        for column, span in zip(inputs, unit_spans(inputs), strict=True):
            series = self._x[:, span].argmax(axis=1)
            if len(column.categories) > 1 and _is_in_blocks(series):
                return series, f"The last rows of each {column.name!r}"
        return self._one_stratum, "The last rows"


def _is_in_blocks(labels: Integers) -> bool:
    return bool(np.count_nonzero(np.diff(labels)) < len(np.unique(labels)))


def _has_own_split(patterns: Patterns, options: DataOptions) -> bool:
    return patterns.part is not None and options.validation is None and options.test is None


def _shares(options: DataOptions, rows: int, unsplit: bool) -> Floats:
    from_file = np.array([False, options.validation is not None, options.test is not None])
    if options.split is not None:
        shares = _parse_shares(str(options.split))
        for clash in np.flatnonzero(from_file & (shares > 0)):
            name = PART_NAMES[clash]
            raise InputError(
                f"--split {options.split} and --{name} both give {name} rows; "
                f"make the {name} share 0"
            )
    elif (unsplit or rows < FEWEST_ROWS_TO_SPLIT) and not (options.split_by or options.split_order):
        shares = _parse_shares("none")
    else:
        shares = np.where(from_file, 0.0, DEFAULT_SHARES)
        shares[Part.TRAIN] = 100 - shares[1:].sum()
    return shares / shares.sum()


def _parse_shares(text: str) -> Floats:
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
