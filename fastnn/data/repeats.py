"""Rows that repeat each other, and so would give each other away across a split."""

import numpy as np
from numpy.typing import NDArray

from fastnn.array_types import Floats

_CELLS_AT_ONCE = 1 << 20


def first_equal(*tables: Floats) -> NDArray[np.intp]:
    """For each row, the first one that equals it in every table."""
    rows = len(tables[0])
    # Sorting two sums is far quicker than sorting whole rows, and 128 bits do not collide.
    sums = np.zeros((2, rows), np.uint64)
    stream = np.random.PCG64(0)
    for table in tables:
        factors = stream.random_raw((table.shape[1], 2)) | np.uint64(1)
        step = max(_CELLS_AT_ONCE // table.shape[1], 1)
        for start in range(0, rows, step):
            bits = np.ascontiguousarray(table[start : start + step] + 0.0).view(np.uint64)
            sums[:, start : start + step] += (_scrambled(bits) @ factors).T
    ordered = np.sort(sums[0])
    if (ordered[1:] != ordered[:-1]).all():
        return np.arange(rows)
    order = np.lexsort(sums)
    is_new = np.append(True, np.diff(sums[:, order]).any(axis=0))
    first = np.empty(rows, np.intp)
    first[order] = order[is_new][np.cumsum(is_new) - 1]
    return first


def _scrambled(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Round numbers differ only in their top bits, which a product would push out."""
    for _ in range(2):
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return bits ^ (bits >> np.uint64(32))
