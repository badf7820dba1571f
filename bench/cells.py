"""The rows of the benchmark, section by section."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bench.cost import epoch_effort
from bench.task import Cell
from bench.workloads import MAIN, OTHER_SHAPES, WORKLOADS, XOR, Workload

SECTIONS = ("rules", "shapes", "goal", "few", "settings")
ALL_PEERS = ("c", "jax", "torch", "fann", "sklearn", "scipy")
# The effort of one of many trials: a small share of a round, so that the lanes are refilled.
TRIAL_BUDGET = 2e7
LONE_TRIAL_BUDGET = 3e8
# With fewer, the start of a trial would weigh more than its epochs.
LEAST_EPOCHS = 4
FEW_TRIALS = (1, 2, 4, 7)

_IRIS, _TABLE = WORKLOADS["iris14"], WORKLOADS["table5000"]
# One batch of PyTorch takes many rounds' time.
_FOR_TORCH = ("xor", "iris14", "spirals", "table5000", "sine")
_JAX_HAS = ("bp", "bp-online", "adam", "rprop")


def _cell(
    section: str, workload: Workload, rule: str, budget: float = TRIAL_BUDGET, **changes: Any
) -> Cell:
    affordable = max(LEAST_EPOCHS, int(budget / epoch_effort(workload, rule)))
    limit = workload.max_epochs if workload is XOR else min(workload.max_epochs, affordable)
    peers = tuple(name for name in ALL_PEERS if name != "torch" or workload.name in _FOR_TORCH)
    cell = Cell(section, workload, rule, limit, workload.goal_sse, peers)
    if (workload, rule) == (XOR, "bfgs"):  # a few trapped trials take most of the time
        cell = replace(cell, time_factor=6)
    return replace(cell, **changes)


def _to_the_goal() -> Iterator[Cell]:
    # scikit-learn cannot stop at a goal, and a batch of PyTorch would take seconds.
    peers = ("c", "jax", "fann", "scipy", "nnet")
    for workload in (XOR, WORKLOADS["parity5"], _IRIS):
        for rule in ("bp", "bp-online", "ekf", "lm", "bfgs"):
            if (workload.name, rule) == ("parity5", "bp-online"):
                continue  # It does not get there.
            cell = _cell("goal", workload, rule, peers=peers, max_epochs=workload.max_epochs)
            shuffles = "order=given" in cell.spec
            least = 64 if rule == "bfgs" else 16  # Its trials differ most in cost.
            cell = replace(cell, shuffles=shuffles, min_trials=least, time_factor=2)
            yield cell
            if rule == "bfgs":  # these peers give up on a plateau, as fastnn does only if asked
                yield replace(cell, extra=":gradient_tol=1e-6", peers=("jax", "nnet"))


def _few() -> Iterator[Cell]:
    for workload, rules in (
        (XOR, ["bp"]),
        (_IRIS, ["bp", "lm"]),
        (WORKLOADS["table1200"], ["bp"]),
        (_TABLE, ["bp", "cg", "lm"]),
    ):
        for rule in rules:
            # The other peers take one trial after another, more slowly than C.
            rivals = ("c", "jax", "sklearn") if rule == "bp" else ("c",)
            for trials in FEW_TRIALS:
                peers = ALL_PEERS if trials == 1 else rivals
                yield _cell("few", workload, rule, LONE_TRIAL_BUDGET, trials=trials, peers=peers)


def _settings() -> Iterator[Cell]:
    """Pairs of a plain cell and one with a change."""
    many = [_cell("settings", workload, "bp", time_factor=3) for workload in (XOR, _IRIS, _TABLE)]
    lone = [
        _cell("settings", _TABLE, rule, LONE_TRIAL_BUDGET, trials=1, time_factor=3)
        for rule in ("bp", "lm")
    ]
    for cells, change, changes in (
        (many + lone, "two threads", {"threads": 2}),
        (many, "float32", {"dtype": "float32"}),
    ):
        for cell in cells:
            yield replace(cell, peers=())
            yield replace(cell, peers=(), change=change, **changes)


def full() -> Iterator[Cell]:
    for workload in MAIN:
        yield from (_cell("rules", workload, rule) for rule in workload.rules)
    for workload in OTHER_SHAPES:
        yield from (_cell("shapes", workload, rule) for rule in ("bp", "cg", "ekf", "lm"))
    yield from _to_the_goal()
    yield from _few()
    yield from _settings()


def brief() -> Iterator[Cell]:
    """The rows that depend most on the vector width, against C and JAX's same rules."""
    for cell in full():
        if cell.section == "rules" and cell.rule in (*_JAX_HAS, "cg", "lm", "hinf", "ekf"):
            yield replace(cell, peers=("c", "jax") if cell.rule in _JAX_HAS else ("c",))
        elif cell.section == "few" and cell.workload.name.startswith("table"):
            yield replace(cell, peers=("c",))


def short() -> Iterator[Cell]:
    """Every peer and every rule once, judged by the NumPy references as well."""
    short = {"trials": 16, "max_epochs": 40, "time_factor": 0}
    others = {"bp": ALL_PEERS, "lm": ALL_PEERS, "adam": ("c", "torch")}
    for rule in XOR.rules:
        yield _cell("rules", XOR, rule, peers=("numpy", *others.get(rule, ("c",))), **short)
    yield _cell("shapes", WORKLOADS["sine"], "bp", peers=("numpy", "c", "sklearn"), **short)
    for rule in ("bp-online", "ekf"):
        yield _cell("goal", XOR, rule, peers=("c", "jax", "fann"), shuffles=True, **short)
    yield _cell("goal", XOR, "bfgs", peers=("nnet",), **short)
