"""Deal groups of rows into parts. A row's group is given as the number of its first row."""

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Floats, Integers
from fastnn.data.dataset import Part

_OWN_STREAM = int.from_bytes(b"fastnn split")
"""Keeps the deal apart from data that were simulated with the same seed."""
_MOST_DEALT_SINGLY = 2000


def deal_at_random(
    groups: Integers, strata: Integers, shares: Floats, seed: int
) -> NDArray[np.int8]:
    # NumPy keeps a bit generator's raw stream the same in every release, but not its shuffles.
    keys = np.random.PCG64([seed, _OWN_STREAM]).random_raw(len(groups))
    sizes = np.bincount(groups, minlength=len(groups))
    if sizes.max() > 1 and np.count_nonzero(sizes) <= _MOST_DEALT_SINGLY:
        return _deal_singly(groups, _rarest(groups, strata), shares, keys)
    # A group that would swamp a held-out part goes first, and so to training.
    keys[(sizes > 1) & (sizes > len(groups) * shares[shares > 0].min() / 4)] = 0
    return deal_in_order(groups, strata, shares, keys)


def deal_in_order(
    groups: Integers, strata: Integers, shares: Floats, keys: NDArray
) -> NDArray[np.int8]:
    """Cut each stratum where its rows, sorted by their groups' keys, fill a share.

    A part that rounding left short in one stratum gets more of the next.
    """
    strata = _rarest(groups, strata)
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
    part[np.lexsort((keys[groups], strata))] = np.concatenate(runs)
    return part[groups]


def _rarest(groups: Integers, strata: Integers) -> Integers:
    """A group counts as the rarest stratum among its rows, since that stratum needs it most."""
    by_rarity = np.argsort(np.bincount(strata), kind="stable")
    least = np.full(len(groups), len(by_rarity))
    np.minimum.at(least, groups, np.argsort(by_rarity)[strata])
    return by_rarity[least[groups]]


def _apportion(count: int, wanted: Floats) -> NDArray[np.intp]:
    """Whole numbers that add up to `count`, each as near its `wanted` as can be."""
    wanted = np.maximum(wanted, 0)
    exact = (wanted * count / wanted.sum()).round(9)
    sizes = np.floor(exact).astype(np.intp)
    sizes[np.argsort(sizes - exact, kind="stable")[: count - sizes.sum()]] += 1
    return sizes


def _deal_singly(
    groups: Integers, strata: Integers, shares: Floats, keys: NDArray
) -> NDArray[np.int8]:
    """Give each group to the part that has least of its share of the group's class.

    Large groups go first, so that small ones can even the shares out. The seed varies that order.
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
