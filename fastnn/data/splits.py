"""Deal rows into training, validation and test parts."""

import math

import numpy as np
from numpy.typing import NDArray

from fastnn.data.dataset import Floats, Part
from fastnn.data.options import DataOptions
from fastnn.data.patterns import Patterns, class_indices
from fastnn.errors import InputError

DEFAULT_SHARES = (70.0, 15.0, 15.0)
FEWEST_ROWS_TO_SPLIT = 10
PART_NAMES = ("training", "validation", "test")


def assign_parts(patterns: Patterns, options: DataOptions, builtin: bool) -> NDArray[np.int8]:
    """Each row's `Part`. Rows that came from a validation or test file stay where they are."""
    given = patterns.part
    part = np.zeros(len(patterns.x), np.int8) if given is None else given.copy()
    dealt = np.flatnonzero(part == Part.TRAIN)
    shares = _shares(options, len(dealt), unsplit=builtin or _has_own_split(patterns, options))
    if shares[Part.TRAIN] == 1:
        return part
    strata = np.zeros(len(dealt), np.intp)
    if patterns.task == "classification":
        strata = class_indices(patterns.y)[dealt]
    # NumPy keeps a bit generator's raw stream the same in every release, but not its shuffles.
    keys = np.random.PCG64(options.split_seed).random_raw(len(dealt))
    if patterns.groups is None:
        part[dealt] = _deal_rows(strata, shares, keys)
    else:
        part[dealt] = _deal_groups(patterns.groups[dealt], strata, shares, keys)
    for wanted in np.flatnonzero(shares):
        if not np.any(part == wanted):
            units = "rows" if patterns.groups is None else f"groups in {options.split_by!r}"
            raise InputError(
                f"{patterns.name} has too few {units} to fill a {PART_NAMES[wanted]} part; "
                "give other shares to --split, or --split none"
            )
    return part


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
    elif (unsplit or rows < FEWEST_ROWS_TO_SPLIT) and options.split_by is None:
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


def _apportion(count: int, wanted: Floats) -> NDArray[np.intp]:
    """Whole numbers that add up to `count`, each as near its `wanted` as can be."""
    wanted = np.maximum(wanted, 0)
    exact = (wanted * count / wanted.sum()).round(9)
    sizes = np.floor(exact).astype(np.intp)
    sizes[np.argsort(sizes - exact, kind="stable")[: count - sizes.sum()]] += 1
    return sizes


def _deal_rows(strata: NDArray[np.intp], shares: Floats, keys: NDArray) -> NDArray[np.int8]:
    """Share out each class in turn, carrying what rounding owes a part on to the next class."""
    filled = np.zeros(len(Part), np.intp)
    runs = []
    for count in np.unique(strata, return_counts=True)[1]:
        sizes = _apportion(count, (filled.sum() + count) * shares - filled)
        if sizes[Part.TRAIN] == 0:
            sizes[sizes.argmax()] -= 1
            sizes[Part.TRAIN] = 1
        filled += sizes
        runs.append(np.repeat(np.arange(len(Part)), sizes))
    part = np.empty(len(strata), np.int8)
    part[np.lexsort((keys, strata))] = np.concatenate(runs)
    return part


def _deal_groups(
    groups: NDArray[np.intp], strata: NDArray[np.intp], shares: Floats, keys: NDArray
) -> NDArray[np.int8]:
    """Give each group to the part that has least of its share of the group's class.

    Large groups go first, so that small ones can even the shares out. The seed blurs that order.
    """
    _, first, member, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    parts = np.flatnonzero(shares).tolist()
    in_class = np.zeros((strata.max() + 1, len(Part)))
    in_all = np.zeros(len(Part))
    chosen = np.empty(len(sizes), np.int8)
    for group in np.argsort(-sizes * (1 + keys[first] / 2.0**64), kind="stable"):
        held = in_class[strata[first[group]]]
        part = Part.TRAIN.value
        if held[part]:
            part = min(parts, key=lambda p: (held[p] / shares[p], in_all[p] / shares[p]))
        chosen[group] = part
        held[part] += sizes[group]
        in_all[part] += sizes[group]
    return chosen[member]
