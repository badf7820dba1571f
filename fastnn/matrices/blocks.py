"""Large symmetric matrices, stored as their lower triangle in blocks of eight octets.

A *tier* is eight rows: their blocks from the left up to and including the diagonal one. Sums along
a row are kept apart for each place in an octet, so a kernel of one lane needs no shuffles. That is
another order than `symmetric` has, and so gives other bits. Vectors are padded to whole octets.
"""

from typing import Annotated, Any

from fastnn.lanes import TILE, Lanes, Size, Vector, clear, dot, fill, fma, fold, kernel
from fastnn.lanes.octets import OCTET, end_to_end, in_octets, octet_sums, stack_as_octets
from fastnn.lanes.primitives import stack, tail, two_fit, unstack
from fastnn.lanes.structs import Aligned

MOST_CACHED = 360
"""The order of a matrix of 512 KB. It fixes the order of some sums."""


def _length(shape: Any) -> int:
    tiers = -(-shape.n_weights // OCTET)
    return tiers * (tiers + 1) // 2 * OCTET**2


class Blocks:
    """A matrix with a number for each pair of weights: `entries + ridge * I`."""

    entries: Annotated[Vector, Size(_length), Aligned]
    ridge: Annotated[Vector, Size(lambda shape: OCTET)]
    """One number, repeated. It waits here, since the diagonal lies in as many cache lines."""


@kernel
def _octets(order: int) -> int:
    return (order + OCTET - 1) >> 3


@kernel
def whole_octets(order: int) -> int:
    return OCTET * _octets(order)


@kernel
def _tier_start(tier: int) -> int:
    """In octets."""
    return OCTET // 2 * tier * (tier + 1)


@kernel
def clear_blocks(matrix: Blocks, order: int) -> None:
    clear(in_octets(matrix.entries), _tier_start(_octets(order)))
    in_octets(matrix.ridge)[0] = 0.0


@kernel
def add_to_diagonal(matrix: Blocks, order: int, amount: Lanes) -> None:
    in_octets(matrix.ridge)[0] += amount


@kernel
def long_dot(a: Vector, b: Vector, order: int) -> Lanes:
    return octet_sums(dot(in_octets(a), in_octets(b), _octets(order)))


@kernel
def add_multiple(out: Vector, factor: Lanes, x: Vector, order: int) -> None:
    sums, terms = in_octets(out), in_octets(x)
    for k in range(_octets(order)):
        sums[k] = fma(terms[k], factor, sums[k])


@kernel
def _multiply_four(rows: Vector, count: int, x: Vector, first: int, out: Vector) -> Lanes:
    """Four rows of `count` blocks, from row `first` of the matrix on. Returns their sums."""
    xs, sums = in_octets(x), in_octets(out)
    totals = fill(stack(xs, 0, 0), 0.0)
    for j in range(count):
        entries = stack(rows, OCTET * j, 1)
        totals = fma(entries, stack(xs, j, 0), totals)
        sums[j] = fold(sums[j], entries, stack_as_octets(x, first))
    return octet_sums(totals)


@kernel
def _multiply_eight(rows: Vector, count: int, x: Vector, first: int, out: Vector) -> Lanes:
    """The same bits as two calls of `_multiply_four`, where the registers hold all the sums."""
    xs, sums = in_octets(x), in_octets(out)
    x_upper, x_lower = stack_as_octets(x, first), stack_as_octets(x, first + TILE)
    upper = lower = fill(x_upper, 0.0)
    for j in range(count):
        above, below = stack(rows, OCTET * j, 1), stack(rows, OCTET * j + TILE, 1)
        upper, lower = fma(above, stack(xs, j, 0), upper), fma(below, stack(xs, j, 0), lower)
        sums[j] = fold(fold(sums[j], above, x_upper), below, x_lower)
    return octet_sums(end_to_end(upper, lower))


@kernel
def _multiply_tier(rows: Vector, tier: int, x: Vector, out: Vector) -> None:
    before, count, first = in_octets(out)[tier], tier + 1, OCTET * tier
    if two_fit(stack_as_octets(x, 0)):
        totals = _multiply_eight(rows, count, x, first, out)
    else:
        upper = _multiply_four(rows, count, x, first, out)
        totals = end_to_end(upper, _multiply_four(tail(rows, TILE), count, x, first + TILE, out))
    # The diagonal block is stored whole, so its mirror image is left out.
    in_octets(out)[tier] = before + totals


@kernel
def multiply(matrix: Blocks, order: int, x: Vector, out: Vector, start: int, stop: int) -> None:
    """`out = matrix x` for vectors `start` to `stop`, of those that lie end to end.

    `out` must be scratch. A matrix that may outgrow the cache is read downward and upward in turn,
    so that each call begins with what the last left there.
    """
    tiers, length = _octets(order), whole_octets(order)
    for k in range(start * tiers, stop * tiers):
        in_octets(out)[k] = in_octets(x)[k] * in_octets(matrix.ridge)[0]
    is_upward = order > MOST_CACHED and start // (stop - start) & 1 == 1
    for step in range(tiers):
        tier = tiers - 1 - step if is_upward else step
        rows = tail(in_octets(matrix.entries), _tier_start(tier))
        for i in range(start, stop):
            _multiply_tier(rows, tier, tail(x, i * length), tail(out, i * length))


@kernel
def _subtract_from_pair(
    rows: Vector, v: Vector, length: int, count: int, first: int, j: int, down: int, right: int
) -> None:
    """From four rows of block `j`, and from the four that lie `down` rows and `right` blocks on."""
    here, there = OCTET * j, OCTET * (j + right) + down
    one, other = stack(rows, here, 1), stack(rows, there, 1)
    for _ in range(count):
        columns = in_octets(v)
        one = fma(stack_as_octets(v, first), -stack(columns, j, 0), one)
        other = fma(stack_as_octets(v, first + down), -stack(columns, j + right, 0), other)
        v = tail(v, length)
    unstack(rows, here, 1, one)
    unstack(rows, there, 1, other)


@kernel
def subtract_outer_products(matrix: Blocks, order: int, v: Vector, count: int) -> None:
    """`matrix -= v v'` for each of `count` vectors that lie end to end."""
    length, in_pairs = whole_octets(order), two_fit(stack_as_octets(v, 0))
    for tier in range(_octets(order)):
        rows, first = tail(in_octets(matrix.entries), _tier_start(tier)), OCTET * tier
        paired = (tier + 1) & -2 if in_pairs else 0
        for half in range(0, OCTET, TILE):
            for j in range(0, paired, 2):
                _subtract_from_pair(tail(rows, half), v, length, count, first + half, j, 0, 1)
            for j in range(0 if in_pairs else tier + 1):
                _subtract_from_pair(tail(rows, half), v, length, count, first + half, j, 0, 0)
        if in_pairs and paired == tier:
            _subtract_from_pair(rows, v, length, count, first, tier, TILE, 0)
        diagonal = tail(matrix.entries, OCTET * (_tier_start(tier) + first))
        for i in range(min(OCTET, order - first)):
            diagonal[(OCTET + 1) * i] += matrix.ridge[0]
    in_octets(matrix.ridge)[0] = 0.0
