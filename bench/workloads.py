"""The problems, networks and rule settings that are timed."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from fastnn import data

SEED = 1


@dataclass(frozen=True)
class Workload:
    """`problem` is a built-in one or `table:ROWSxINPUTS`. `eta` suits a summed gradient."""

    name: str
    problem: str
    hidden: tuple[int, ...]
    eta: float
    max_epochs: int
    goal_sse: float | None = None
    activation: str = "logistic"
    output_activation: str = "logistic"
    slope: float = 1.0
    init_range: float = 0.5

    @property
    def patterns(self) -> tuple[np.ndarray, np.ndarray]:
        return _patterns(self.problem)

    @property
    def sizes(self) -> tuple[int, ...]:
        x, y = self.patterns
        return (x.shape[1], *self.hidden, y.shape[1])

    @property
    def rules(self) -> dict[str, str]:
        """Rule specs by short name. Patterns go in their given order, so that peers can agree."""
        specs = {
            "bp": f"bp:eta={self.eta}:momentum=0.8",
            "bp-online": f"bp:eta={min(self.eta, 0.5)}:momentum=0.5:mode=online:order=given",
            "cg": "cg:beta=0.4",
            "h2": "h2",
            "hinf": "hinf",
            "ekf": "ekf:order=given",
            "dg": f"dg:eta={self.eta}",
            "lm": "lm",
            "rprop": "rprop",
            "quickprop": "quickprop",
            "scg": "scg",
            "bfgs": "bfgs",
            # Libraries add epsilon at different points; one this small makes them the same rule.
            "adam": "adam:eta=0.05:epsilon=1e-16:mode=batch",
        }
        if len(self.hidden) != 1:
            del specs["dg"]
            # On a deep net the default gains turn one ulp into 1e-6 within an epoch, which leaves
            # nothing to check. The work is the same.
            specs["ekf"] += ":p0=1:process_noise=0.01"
        return specs


@cache
def _patterns(problem: str) -> tuple[np.ndarray, np.ndarray]:
    if data.is_builtin(problem):
        dataset = data.load(problem)
        return dataset.x, dataset.y
    rows, inputs = map(int, problem.removeprefix("table:").split("x"))
    random = np.random.default_rng(SEED)
    x = random.standard_normal((rows, inputs))
    teacher = np.tanh(x @ random.standard_normal((inputs, 5)) / np.sqrt(inputs))
    y = teacher @ random.standard_normal((5, 1)) + 0.1 * random.standard_normal((rows, 1))
    return x, (y - y.mean()) / y.std()


_REGRESSION = {"activation": "tanh", "output_activation": "linear"}
_IRIS_GOAL = 0.01 * 150 * 3

XOR = Workload("xor", "xor", (4,), 0.8, 10_000, 0.01, slope=2.5, init_range=0.1)
MAIN = (
    XOR,
    Workload("parity5", "parity:5", (10,), 0.3, 2000, 0.32, init_range=1.0),
    Workload("encoder10", "encoder:10", (5,), 0.8, 2000, 0.1),
    Workload("iris3", "iris", (3,), 0.05, 2000, _IRIS_GOAL),
    Workload("iris14", "iris", (14,), 0.05, 2000, _IRIS_GOAL),
    Workload("iris50", "iris", (50,), 0.02, 2000, _IRIS_GOAL),
    Workload("spirals", "spirals", (20, 20), 0.005, 200, activation="tanh"),
    Workload("table5000", "table:5000x30", (10,), 2e-5, 200, init_range=0.2, **_REGRESSION),
)
OTHER_SHAPES = (
    Workload("sine", "sine", (7,), 0.005, 300, **_REGRESSION),
    Workload("parity7", "parity:7", (9, 6, 3), 0.05, 300, activation="tanh"),
    Workload("table333", "table:333x13", (17,), 3e-4, 200, init_range=0.2, **_REGRESSION),
    # No kernel has been tuned on these.
    Workload("encoder6", "encoder:6", (11,), 0.5, 300),
    Workload("table90", "table:90x45", (4,), 1e-3, 200, init_range=0.2, **_REGRESSION),
    Workload("table1200", "table:1200x6", (12, 7), 1e-4, 200, init_range=0.3, **_REGRESSION),
)
WORKLOADS = {workload.name: workload for workload in MAIN + OTHER_SHAPES}
