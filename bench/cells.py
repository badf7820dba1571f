"""The rows of the benchmark, section by section."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bench.cost import epoch_effort
from bench.task import Cell
from bench.workloads import MAIN, OTHER_SHAPES, WORKLOADS, XOR, Workload

ALL_PEERS = ("c", "jax", "fann", "sklearn", "scipy")
# The effort of one trial: about a hundredth of a cell's time, so that the lanes are refilled.
TRIAL_BUDGET = 2e7
# With fewer, the start of a trial would weigh more than its epochs.
LEAST_EPOCHS = 4

SECTIONS = {
    "rules": "Every rule on every workload, many trials",
    "shapes": "Other shapes",
    "few": "Few trials",
    "fixed": "A fixed number of epochs, and early epochs against late ones",
    "float32": "float32 against float64",
    "threads": "Two threads against one",
    "recording": "Recording, from the call to the closed file",
    "million": "A million XOR trials, from the call to the closed file",
    "shell": "From the shell",
}


def _cell(section: str, workload: Workload, rule: str, **changes: Any) -> Cell:
    limit, note = workload.max_epochs, ""
    affordable = max(LEAST_EPOCHS, int(TRIAL_BUDGET / epoch_effort(workload, rule)))
    if workload is not XOR and affordable < limit:
        limit, note = affordable, "limit cut to fit"
    cell = Cell(section, workload, rule, limit, workload.goal_sse, ALL_PEERS, note)
    if (workload, rule) == (XOR, "bfgs"):  # a few trapped trials take most of the time
        cell = replace(cell, time_factor=10)
    return replace(cell, **changes)


def _against(baseline: Cell, *changes: dict[str, Any]) -> Iterator[Cell]:
    yield baseline
    yield from (replace(baseline, is_baseline=False, **change) for change in changes)


def full() -> Iterator[Cell]:
    iris, table = WORKLOADS["iris14"], WORKLOADS["table5000"]
    for workload in MAIN:
        yield from (_cell("rules", workload, rule) for rule in workload.rules)
    for workload in OTHER_SHAPES:
        yield from (_cell("shapes", workload, rule) for rule in ("bp", "cg", "ekf", "lm"))

    for workload in (XOR, iris, table):
        for rule in ("bp", "lm"):
            yield _cell("few", workload, rule, trials=1)
            if workload is not table:
                peers = ("c", "fann", "sklearn", "scipy")
                yield _cell("few", workload, rule, trials=100, peers=peers)

    # Where scikit-learn's BLAS begins to win.
    for name, trials in (("table333", 1), ("table1200", 1), ("table5000", 2), ("table5000", 4)):
        yield _cell("few", WORKLOADS[name], "bp", trials=trials, peers=("sklearn",))

    for rule in ("bp", "adam"):
        early = _cell("fixed", XOR, rule, goal_sse=None, max_epochs=500, peers=("c", "jax"))
        yield from _against(early, {"max_epochs": 50_000, "peers": ()})

    for workload, rule in ((XOR, "bp"), (XOR, "h2"), (XOR, "hinf"), (iris, "bp"), (table, "bp")):
        wide = _cell("float32", workload, rule, peers=(), time_factor=2)
        yield from _against(wide, {"dtype": "float32", "peers": ("c",)})

    grids = (
        {"rule": f"bp:eta=0.3..1/{rates}log:momentum=0.7,0.8", "hidden": "3..10"}
        for rates in (25, 125)
    )
    for one in (
        _cell("threads", XOR, "cg", peers=("c",), time_factor=3),
        _cell("threads", iris, "bp", peers=("c",), time_factor=3),
        *(
            _cell("threads", XOR, "bp", peers=(), trials=200, max_epochs=1000, sweep_options=grid)
            for grid in grids
        ),
    ):
        yield from _against(one, {"threads": 2})

    recorded = ({"record": "all", "record_what": what} for what in ("loss", "weights"))
    unrecorded = _cell("recording", XOR, "bp", peers=(), trials=20_000, to_file=True)
    yield from _against(unrecorded, *({"sweep_options": options} for options in recorded))

    million = _cell("million", XOR, "bp", peers=("c", "c-O3"), trials=10**6, to_file=True)
    yield from _against(million, {"threads": 2})


def smoke() -> Iterator[Cell]:
    """Every peer and every rule once, judged by the NumPy references as well."""
    short = {"trials": 16, "max_epochs": 40, "time_factor": 0, "note": ""}
    for rule in XOR.rules:
        peers = (
            "numpy",
            "c",
            *(("jax", "fann", "sklearn", "scipy") if rule in ("bp", "lm") else ()),
        )
        yield _cell("rules", XOR, rule, peers=peers, **short)
    yield _cell("shapes", WORKLOADS["sine"], "bp", peers=("numpy", "c", "sklearn"), **short)
