"""Kernels that only save time are compiled once doing without them has cost about as much."""

import math

from fastnn.lanes import machine

_spent: dict[str, float] = {}
"""Without each, over all of this process's jobs, since a tuning or a worker runs many short ones.

It is infinite once the kernel is compiled.
"""


def is_due(wanted: machine.Wanted, seconds: float, limit: float) -> bool:
    """After `seconds` more without the kernel: whether they have reached `limit` in all."""
    identity = wanted.identity
    if identity not in _spent:  # the disk is slow to ask
        _spent[identity] = math.inf if machine.is_compiled(wanted) else 0.0
    _spent[identity] += seconds
    if _spent[identity] >= limit:
        _spent[identity] = math.inf
    return _spent[identity] == math.inf
