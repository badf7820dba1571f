"""Octets: eight neighbouring numbers of one trial, worked on at once.

They exist at every width, but they are meant for a kernel of one lane, where an octet fills a
vector register. `stack`, `unstack` and `fold` take four octets as they take four numbers.
"""

from dataclasses import replace

import numpy as np

from fastnn.lanes.primitives import stack
from fastnn.lanes.values import Lanes, Vector

OCTET = 8


def in_octets(vector: Vector) -> Vector:
    """The same memory, with each octet as an element."""
    return replace(vector, tile=OCTET)


def stack_as_octets(vector: Vector, index: int) -> Lanes:
    """`stack(vector, index, 1)`, with each number repeated to fill an octet."""
    return Lanes(stack(vector, index, 1).numbers.repeat(OCTET, axis=0))


def end_to_end(a: Lanes, b: Lanes) -> Lanes:
    """Two tiles as one."""
    return Lanes(np.vstack([a.numbers, b.numbers]))


def octet_sums(octets: Lanes) -> Lanes:
    """The sum of each: its second half is added to its first, until one number is left."""
    numbers = octets.numbers.reshape(-1, OCTET, octets.numbers.shape[1])
    while numbers.shape[1] > 1:
        numbers = np.add(*np.split(numbers, 2, axis=1))
    return Lanes(numbers[:, 0])
