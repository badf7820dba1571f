"""Deal groups of rows into parts, of which part 0 gets some of every stratum.

A row's group is given as the number of its first row.
"""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Floats, Integers

_OWN_STREAM = int.from_bytes(b"fastnn split")
"""Keeps the deal apart from data that were simulated with the same seed."""
_MOST_DEALT_SINGLY = 2000


def deal_at_random(groups: Integers, strata: Integers, shares: Floats, seed: int) -> Integers:
    keys = _random_keys(len(groups), seed)
    sizes = np.bincount(groups, minlength=len(groups))
    if sizes.max() > 1 and np.count_nonzero(sizes) <= _MOST_DEALT_SINGLY:
        return _deal_singly(groups, _rarest(groups, strata), shares, keys)
    # A group that would swamp a held-out part goes first, and so to training.
    keys[(sizes > 1) & (sizes > len(groups) * shares[shares > 0].min() / 4)] = 0
    return deal_in_order(groups, strata, shares, keys)


def deal_evenly(
    groups: Integers, strata: Integers, levels: Integers | None, count: int, seed: int
) -> Integers:
    """`count` equal folds, each with its share of every stratum and of low and high `levels`."""
    keys = _random_keys(len(groups), seed)
    first, member, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    strata, keys = _rarest(groups, strata)[first], keys[first]
    if levels is not None:
        # Each run of neighbouring levels is a stratum, with a group for every fold.
        by_level = np.lexsort((keys, np.bincount(member, levels) / sizes))
        strata[by_level] = np.arange(len(first)) // count
        keys = _random_keys(len(groups) + len(first), seed)[len(groups) :]
    fold = np.empty(len(first), np.int64)
    if sizes.max() == 1:
        fold[np.lexsort((keys, strata))] = np.arange(len(first)) % count
        return fold[member]
    # Large groups go first, so that small ones can even the folds out.
    in_stratum: dict[int, list[int]] = defaultdict(lambda: [0] * count)
    in_all = [0] * count
    order = np.argsort(-sizes * (1 + keys / 2.0**64), kind="stable")
    # Levels give way where whole groups would leave the folds uneven.
    if levels is not None:
        strata[sizes > len(groups) / (20 * count)] = -1
    for group, stratum, size in np.column_stack([order, strata[order], sizes[order]]).tolist():
        held = in_stratum[stratum]
        fold[group] = emptiest = min(zip(held, in_all, range(count), strict=True))[2]
        held[emptiest] += size
        in_all[emptiest] += size
    return fold[member]


def _random_keys(count: int, seed: int) -> NDArray[np.uint64]:
    # NumPy keeps a bit generator's raw stream the same in every release, but not its shuffles.
    return np.random.PCG64([seed, _OWN_STREAM]).random_raw(count)


def deal_in_order(groups: Integers, strata: Integers, shares: Floats, keys: NDArray) -> Integers:
    """Cut each stratum where its rows, sorted by their groups' keys, fill a share.

    A part that rounding left short in one stratum gets more of the next.
    """
    strata = _rarest(groups, strata)
    filled = np.zeros(len(shares), np.intp)
    runs = []
    for count in np.unique(strata, return_counts=True)[1]:
        sizes = _apportion(count, (filled.sum() + count) * shares - filled)
        if sizes[0] == 0:
            sizes[sizes.argmax()] -= 1
            sizes[0] = 1
        filled += sizes
        runs.append(np.repeat(np.arange(len(shares)), sizes))
    part = np.empty(len(strata), np.int64)
    part[np.lexsort((keys[groups], strata))] = np.concatenate(runs)
    return part[groups]


def deal_by_count(groups: Integers, shares: Floats, keys: NDArray) -> Integers:
    """In order, with a group for every part before the rest are shared, whatever their sizes."""
    first, member = np.unique(groups, return_inverse=True)
    wanted = np.flatnonzero(shares)[: len(first)]
    counts = np.bincount(wanted, minlength=len(shares))
    counts += _apportion(len(first) - len(wanted), shares)
    part = np.empty(len(first), np.int64)
    part[np.argsort(keys[first], kind="stable")] = np.repeat(np.arange(len(shares)), counts)
    return part[member]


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


def _deal_singly(groups: Integers, strata: Integers, shares: Floats, keys: NDArray) -> Integers:
    """Give each group to the part that has least of its share of the group's class.

    Large groups go first, so that small ones can even the shares out. The seed varies that order.
    """
    _, first, member, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    parts = np.flatnonzero(shares).tolist()
    in_class = np.zeros((strata.max() + 1, len(shares)))
    in_all = np.zeros(len(shares))
    chosen = np.empty(len(sizes), np.int64)
    for group in np.argsort(-sizes * (1 + keys[first] / 2.0**64), kind="stable"):
        held = in_class[strata[first[group]]]
        part = 0
        if held[part]:
            part = min(parts, key=lambda p: (held[p] / shares[p], in_all[p] / shares[p]))
        chosen[group] = part
        held[part] += sizes[group]
        in_all[part] += sizes[group]
    return chosen[member]
