"""The equal-interval V-shaped three-point line search."""

import math

MAX_ROUNDS = 100


def v_search(phi, alpha0=1e-5, alpha_solv=1e-3, alpha_ceil=1e20):
    """Return the step found and the points tried, in order (the start, 0, is not among them)."""
    tried = []

    def height(t):
        value = phi(t)
        return value if math.isfinite(value) else math.inf

    def probe(t):
        tried.append(t)
        return height(t)

    t, a, here = 0.0, alpha0, height(0.0)
    for _ in range(MAX_ROUNDS):
        # Step out.
        there = probe(t + a)
        if there == here:
            return t + a, tried
        if there > here:
            a = -a
            there = probe(t + a)

        if there < here:
            # Double.
            while there < here:
                t, here = t + a, there
                a *= 2
                if abs(a) > alpha_ceil:
                    return t, tried
                there = probe(t + a)
            # Even the V.
            a /= 2
            there = probe(t + a)
            if there < here:
                t, here = t + a, there

        # Refine.
        if abs(a) < alpha_solv and t != 0:
            return t, tried
        a = abs(a) / 10
    return t, tried
