"""The multiplications that an epoch needs, by the cheapest method that any contender has.

Over the machine's peak they give the least time that it could take. Additions, loads and stores
count as free, and an activation as the nine multiplications of fastnn's logistic.
"""

from itertools import pairwise

from bench.workloads import Workload
from fastnn.matrices import normal_equations
from fastnn.network import Network, Shape

USUAL_PROBES = {"cg": 30, "bfgs": 30, "lm": 2}


def weight_count(sizes: tuple[int, ...]) -> int:
    return sum((below + 1) * units for below, units in pairwise(sizes))


def epoch_cost(workload: Workload, rule: str, probes: float, per_activation: float = 9) -> float:
    """One trial's epoch, in which a line search or `lm` takes `probes` losses."""
    sizes, patterns = workload.sizes, len(workload.patterns[0])
    n, outputs, rows = weight_count(sizes), sizes[-1], patterns * sizes[-1]
    first, *above = (patterns * below * units for below, units in pairwise(sizes))
    curved = patterns * (sum(sizes[1:]) - outputs * (workload.output_activation == "linear"))
    forward = first + sum(above) + per_activation * curved
    deltas = sum(above) + 2 * curved
    gradient = forward + deltas + first + sum(above)
    search = first + probes * (forward - first + patterns * sizes[1])

    tries = probes if rule == "lm" else 1
    normal = normal_equations.cost(Shape(Network(sizes), patterns)) + tries * n**3 / 6
    gram = rows**2 / 2 * (sizes[0] + 2 * sum(sizes[1:-1])) + tries * rows**3 / 6
    recursion = rows * 1.5 * n**2
    jacobian = forward + outputs * deltas
    return {
        "bp-online": gradient + forward + patterns * n,
        "dg": gradient + 4 * sum(above) + per_activation * patterns * outputs,
        "cg": gradient + search,
        "bfgs": gradient + search + 3 * n**2,
        "scg": 2 * gradient,
        "lm": jacobian + min(normal, gram) + probes * forward,
        "h2": jacobian + min(normal, gram),
        "hinf": jacobian + min(recursion, gram),
        "ekf": jacobian + recursion + forward,
    }.get(rule, gradient + n)


def epoch_effort(workload: Workload, rule: str, per_activation: float = 25) -> float:
    """A guess that is closer to the time taken, to size the cells."""
    return epoch_cost(workload, rule, USUAL_PROBES.get(rule, 0), per_activation)
