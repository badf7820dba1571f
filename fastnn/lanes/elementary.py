"""exp, log and their relatives, built from rounded operations so that every machine agrees."""

import math

from fastnn.lanes.faces import (
    Lanes,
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

LN2 = math.log(2)
# ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
LN2_HIGH = 0.693359375
LN2_LOW = -2.1219444005469057e-4
# Adding one of these rounds to an integer and leaves it, biased as an exponent, in the low bits.
ROUND_DOUBLE = 1.5 * 2**52 + 1023
ROUND_SINGLE = 1.5 * 2**23 + 127


@kernel
def _exp_parts(x: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """`(scale, even, odd)` with `exp(x) = scale * (even + odd) / (even - odd)`.

    `x` is clamped where the square of the result is still a normal number.
    """
    single = is_single(x)
    limit = 40.0 if single else 345.0
    rounder = ROUND_SINGLE if single else ROUND_DOUBLE
    x = at_most(at_least(x, -limit), limit)
    biased = fma(x, 1 / LN2, rounder)
    power = biased - rounder
    r = fma(power, -LN2_LOW, fma(power, -LN2_HIGH, x))
    r2 = r * r
    # odd / even is fitted to tanh(r / 2) on |r| < ln(2) / 2: to 1e-9, and to 1.4e-17.
    if single:
        even = fma(r2, 0.09997760414868556, 1.0)
        odd = fma(r2, 0.008322176899032516, 0.5)
    else:
        even = fma(fma(r2, 0.0009917419657173956, 0.11110789540903851), r2, 1.0)
        odd = fma(fma(r2, 3.304200739576927e-05, 0.013887281037853989), r2, 0.5)
    return low_bits_as_exponent(biased), even, odd * r


@kernel
def exp(x: Lanes) -> Lanes:
    scale, even, odd = _exp_parts(x)
    return scale * ((even + odd) / (even - odd))


@kernel
def logistic(a: Lanes) -> Lanes:
    """One division serves both the exponential and the logistic."""
    scale, even, odd = _exp_parts(a)
    rising = scale * (even + odd)
    return rising / (rising + (even - odd))


@kernel
def tanh_of_half(a: Lanes) -> Lanes:
    """`tanh(a / 2)`, arranged so that nothing cancels near 0."""
    scale, even, odd = _exp_parts(a)
    below, above = scale - 1.0, scale + 1.0
    return fma(below, even, above * odd) / fma(above, even, below * odd)


@kernel
def log(x: Lanes) -> Lanes:
    """The logarithm of a positive normal number. Infinity and NaN give NaN."""
    power, m = exponent(x), mantissa(x)
    high = m > math.sqrt(2)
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
