"""Small helpers on lanes and vectors."""

import math

from fastnn.lanes.primitives import (
    TILE,
    Lanes,
    Mask,
    Vector,
    fill,
    fma,
    fold,
    is_single,
    kernel,
    select,
    stack,
)


@kernel
def is_finite(x: Lanes) -> Mask:
    return abs(x) < math.inf


@kernel
def sign(x: Lanes) -> Lanes:
    return select(x > 0.0, 1.0, select(x < 0.0, -1.0, fill(x, 0.0)))


@kernel
def flush(x: Lanes) -> Lanes:
    """Zero in place of a vanishing value: decaying state would stick at denormals, slowly."""
    return select(abs(x) < (1e-30 if is_single(x) else 1e-290), 0.0, x)


@kernel
def dot(a: Vector, b: Vector, count: int) -> Lanes:
    total = fill(a, 0.0)
    for k in range(count):
        total = fma(a[k], b[k], total)
    return total


@kernel
def long_dot(a: Vector, b: Vector, count: int) -> Lanes:
    """`dot` as four sums at once, for vectors that are padded with zeros to whole tiles."""
    totals = stack(a, 0, 1) * stack(b, 0, 1)
    for k in range(TILE, count, TILE):
        totals = fma(stack(a, k, 1), stack(b, k, 1), totals)
    return fold(fill(a, 0.0), totals, 1.0)


@kernel
def copy(source: Vector, out: Vector, count: int) -> None:
    for k in range(count):
        out[k] = source[k]


@kernel
def clear(out: Vector, count: int) -> None:
    for k in range(count):
        out[k] = 0.0
