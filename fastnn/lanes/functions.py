"""Small helpers on lanes and vectors."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from fastnn.lanes.primitives import (
    called_kernel,
    fill,
    fma,
    fold,
    in_registers,
    is_single,
    kernel,
    select,
    stack,
)
from fastnn.lanes.values import TILE, Lanes, Mask, Vector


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


def switch(functions: Sequence[Callable[..., Any] | None]) -> Callable[..., Any]:
    """The kernel function `(number, *arguments)` that calls `functions[number]`.

    All lanes share the number. It must not be that of a `None`.
    """
    usual = max(filter(None, functions), key=functions.count)

    @kernel
    def otherwise(number: int, *arguments: Any) -> Any:
        return usual(*arguments)

    for number, function in reversed(list(enumerate(functions))):
        if function and function is not usual:
            otherwise = _case(number, function, otherwise)
    return otherwise


def _case(own: int, function: Callable[..., Any], otherwise: Callable[..., Any]) -> Any:
    @kernel
    def case(number: int, *arguments: Any) -> Any:
        return function(*arguments) if number == own else otherwise(number, *arguments)

    return case


def on_each(function: Callable[[Lanes], Lanes]) -> Callable[[Vector, int], None]:
    """The kernel function `(scratch, count)` that applies a costly `function` in place.

    It is called, not inlined, and works a register at a time, so its constants stay in registers.
    """

    @called_kernel
    def apply_to_each(scratch: Vector, count: int) -> None:
        pieces, n_pieces = in_registers(scratch, count)
        for j in range(n_pieces):
            pieces[j] = function(pieces[j])

    return apply_to_each
