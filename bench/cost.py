"""Nominal multiply-adds, to size the cells and to set a speed against the machine's peak.

Matrix products and factorisations count, in their cheapest usual form. Activations and
element-wise updates do not, so a tiny network's share of the peak is understated.
"""

from itertools import pairwise

from bench.workloads import Workload

SEARCH_PROBES = 30


def weight_count(sizes: tuple[int, ...]) -> int:
    return sum((below + 1) * units for below, units in pairwise(sizes))


def epoch_cost(
    workload: Workload, rule: str, probes: float = SEARCH_PROBES, per_activation: float = 0.0
) -> float:
    """One trial's epoch. `probes` is the number of losses that a line search takes."""
    sizes, patterns = workload.sizes, len(workload.patterns[0])
    n, residuals = weight_count(sizes), patterns * sizes[-1]
    forward = patterns * (n + per_activation * sum(sizes[1:]))
    backward = patterns * (n + sum(a * b for a, b in pairwise(sizes[1:])))
    gradient, jacobian = forward + backward, forward + sizes[-1] * backward
    # Along a line the first layer's products are needed only once.
    first_layer = patterns * sizes[0] * sizes[1]
    search = first_layer + probes * (forward - first_layer)
    small, large = sorted((n, residuals))
    recursion = residuals * 1.5 * n**2
    match rule:
        case "cg":
            return gradient + search
        case "bfgs":
            return gradient + search + 2 * n**2
        case "scg":
            return 2 * gradient
        case "lm" | "h2":
            return jacobian + small**2 * large / 2 + small**3 / 6
        case "hinf":
            return jacobian + min(recursion, residuals**2 * n / 2 + residuals**3 / 6)
        case "ekf":
            return jacobian + recursion
    return gradient


def epoch_effort(workload: Workload, rule: str) -> float:
    """The cost with the activations, which is closer to the time taken."""
    return epoch_cost(workload, rule, per_activation=25)
