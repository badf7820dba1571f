"""Run a cell's contenders in turn, and set their figures side by side."""

from pathlib import Path
from typing import Any

from bench import agreement
from bench.cost import epoch_cost, weight_count
from bench.peers import PEERS
from bench.task import Cell, Task
from bench.timing import Timing
from bench.vectors import vector_bits
from bench.workers import Workers

Row = dict[str, Any]
_COMPILED = ("c", "jax", "fann")


def _task(cell: Cell, workers: Workers, folder: Path) -> Task:
    return workers.call("fastnn", 1, "bench.subject:resolve", cell, folder)


def build_cell(cell: Cell, workers: Workers, folder: Path, only_peers: bool) -> None:
    task = _task(cell, workers, folder)
    if not only_peers:
        workers.call("fastnn", cell.threads, "bench.subject:compile_ahead", task)
    for name in set(cell.peers).intersection(_COMPILED):
        workers.call(name, cell.threads, "bench.timing:build", PEERS[name][0], task)


def run_cell(
    cell: Cell, workers: Workers, folder: Path, seconds: float, rounds: int, peaks: dict[str, float]
) -> Row:
    task, seconds = _task(cell, workers, folder), seconds * cell.time_factor
    entrances = {"fastnn": "bench.subject:enter"} | {name: PEERS[name][0] for name in cell.peers}

    def call(name: str, function: str, *arguments: Any) -> Any:
        return workers.call(name, cell.threads, f"bench.timing:{function}", *arguments)

    timings: dict[str, Timing] = {
        name: timing
        for name, entrance in entrances.items()
        if (timing := call(name, "first_round", entrance, task, seconds))
    }
    for name, timing in [*timings.items()] * (rounds - 1):
        timing.rounds.append(call(name, "next_round", timing.variant, task, timing.trials, seconds))

    ours = timings.pop("fastnn")
    cost = epoch_cost(cell.workload, cell.rule, ours.probes)
    peak = peaks[cell.dtype] * cell.threads / cost if peaks else None
    return {
        "section": cell.section,
        "workload": cell.workload.name,
        "layers": "-".join(map(str, cell.workload.sizes)),
        "weights": weight_count(cell.workload.sizes),
        "patterns": len(cell.workload.patterns[0]),
        "rule": cell.rule,
        "extra": cell.extra,
        "params": {name: str(value) for name, value in task.params.items()},
        "max_epochs": cell.max_epochs,
        "goal_sse": cell.goal_sse,
        "dtype": cell.dtype,
        "threads": cell.threads,
        "vector_bits": vector_bits(),
        "change": cell.change,
        "fastnn": _figures(ours) | {"share_of_peak": peak and ours.epochs_per_second / peak},
        "peers": {name: _peer(task, ours, theirs) for name, theirs in timings.items()},
    }


def _peer(task: Task, ours: Timing, theirs: Timing) -> dict[str, Any]:
    found = _figures(theirs) | {"agreement": agreement.compare(task, ours, theirs)}
    if task.cell.section != "goal" or found["agreement"]["same_rule"]:
        return found | {"ratio": ours.epochs_per_second / theirs.epochs_per_second}
    # A variant's epoch is other work, so what counts is how often it gets to the goal.
    we, they = (agreement.share_at_goal(task, t) * t.trials_per_second for t in (ours, theirs))
    return found | {"ratio": we / they if they else None}


def _figures(timing: Timing) -> dict[str, Any]:
    names = ("variant", "trials", "epochs", "rounds", "trials_per_second", "epochs_per_second")
    return {name: getattr(timing, name) for name in names}


def problems(rows: list[Row]) -> list[str]:
    return [
        f"{row['section']}, {row['workload']}, {row['rule']}, {name}: {problem}"
        for row in rows
        for name, peer in row["peers"].items()
        if (problem := peer["agreement"]["problem"])
    ]
