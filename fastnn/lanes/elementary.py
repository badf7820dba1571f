"""exp, log and their relatives, built from rounded operations so that every machine agrees."""

import math

from fastnn.lanes.primitives import (
    at_least,
    at_most,
    exponent,
    fill,
    fma,
    is_single,
    kernel,
    low_bits_as_exponent,
    mantissa,
    select,
)
from fastnn.lanes.values import Lanes

LOG2_E = 1.4426950408889634
SQRT2 = math.sqrt(2)
# ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
LN2_HIGH = 0.693359375
LN2_LOW = -2.1219444005469057e-4
# Adding one of these rounds to an integer and leaves it, biased as an exponent, in the low bits.
ROUND_DOUBLE = 1.5 * 2**52 + 1023
ROUND_SINGLE = 1.5 * 2**23 + 127


@kernel
def largest_power(like: Lanes) -> float:
    """The square of 2 to this power is still a normal number. The functions below stop there."""
    return 60.0 if is_single(like) else 500.0


@kernel
def clamp(x: Lanes, limit: float) -> Lanes:
    return at_most(at_least(x, -limit), limit)


@kernel
def _power_of_two(x: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """`2^x = scale * (even + r * odd) / (even - r * odd)`, as (scale, even, odd, r)."""
    single = is_single(x)
    rounder = ROUND_SINGLE if single else ROUND_DOUBLE
    biased = x + rounder
    r = x - (biased - rounder)
    r2 = r * r
    # r * odd / even is fitted to tanh(r ln(2) / 2) on |r| < 1/2: to 1e-9, and to 1.4e-17.
    if single:
        even = fma(r2, 0.048034541237556856, 1.0)
        odd = fma(r2, 0.002771490065590612, 0.34657359027997264)
    else:
        even = fma(fma(r2, 0.00022892885442535598, 0.05338212321938085), r2, 1.0)
        odd = fma(r2, 5.286810322634499e-06, 0.004624806934703784)
        odd = fma(odd, r2, 0.34657359027997264)
    return low_bits_as_exponent(biased), even, odd, r


@kernel
def exp(x: Lanes) -> Lanes:
    scale, even, odd, r = _power_of_two(clamp(x * LOG2_E, largest_power(x)))
    return scale * (fma(r, odd, even) / fma(-r, odd, even))


@kernel
def logistic_of_power(x: Lanes) -> Lanes:
    """`1 / (1 + 2^x)`, for a clamped `x`. One division serves the exponential too."""
    scale, even, odd, r = _power_of_two(x)
    below = fma(-r, odd, even)
    return below / fma(scale, fma(r, odd, even), below)


@kernel
def tanh_of_power(x: Lanes) -> Lanes:
    """`(2^x - 1) / (2^x + 1)` likewise, arranged so that nothing cancels near 0."""
    scale, even, odd, r = _power_of_two(x)
    below, above, odd = scale - 1.0, scale + 1.0, r * odd
    return fma(below, even, above * odd) / fma(above, even, below * odd)


@kernel
def log(x: Lanes) -> Lanes:
    """The logarithm of a positive normal number. Infinity and NaN give NaN."""
    power, m = exponent(x), mantissa(x)
    high = m > SQRT2
    power, m = select(high, power + 1.0, power), select(high, m * 0.5, m)
    s = (m - 1.0) / (m + 1.0)
    s2 = s * s
    # Fitted to (atanh(s) / s - 1) / s^2.
    series = fill(x, 0.07308224842521703)
    series = fma(series, s2, 0.07665860800278021)
    series = fma(series, s2, 0.09091444562630861)
    series = fma(series, s2, 0.1111110556739754)
    series = fma(series, s2, 0.14285714312987743)
    series = fma(series, s2, 0.19999999999949752)
    series = fma(series, s2, 0.3333333333333335)
    twice = s + s
    return fma(power, LN2_HIGH, fma(power, LN2_LOW, fma(twice * s2, series, twice))) + (x - x)
