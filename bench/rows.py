"""Run a cell's contenders in turn, and set their figures side by side."""

from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from bench import agreement
from bench.cost import epoch_cost
from bench.peers import PEERS
from bench.task import Cell
from bench.timing import Timing
from bench.workers import Workers

_MEASURE = "bench.timing:measure"
_speed = attrgetter("epochs_per_second")


def run_cell(
    cell: Cell, workers: Workers, folder: Path, seconds: float, rounds: int, peaks: dict[str, float]
) -> dict[str, Any]:
    threads = cell.threads
    # In another process, so that the compiler's memory is not counted as the sweep's.
    task = workers.call("setup", threads, "bench.subject:resolve", cell, folder)
    compiling = workers.call("setup", threads, "bench.subject:compile_ahead", task)
    entrances = {"fastnn": "bench.subject:enter"} | {name: PEERS[name][0] for name in cell.peers}

    def measure(name: str) -> Timing:
        return workers.call(name, threads, _MEASURE, entrances[name], task, seconds)

    timings = {name: timing for name in entrances if (timing := measure(name))}
    rival = sorted(timings.keys() - {"fastnn"}, key=lambda name: _speed(timings[name]))[-1:]
    timings["fastnn"].setup_seconds += compiling
    for name in ["fastnn", *rival] * (rounds - 1):
        again = replace(measure(name), setup_seconds=timings[name].setup_seconds)
        timings[name] = max(timings[name], again, key=_speed)
    ours = timings.pop("fastnn")
    is_grid = "rule" in cell.sweep_options
    cost = epoch_cost(cell.workload, cell.rule, ours.lanes.probes)
    peak = None if is_grid or not peaks else peaks[cell.dtype] * threads / cost

    peers = {
        name: {
            **_figures(theirs, peak),
            "ratio": ours.epochs_per_second / theirs.epochs_per_second,
            "agreement": agreement.compare(task, ours, theirs),
        }
        for name, theirs in timings.items()
    }
    fastest = min(peers, key=lambda name: peers[name]["ratio"], default=None)
    return {
        "section": cell.section,
        "workload": cell.workload.name,
        "layers": "-".join(map(str, cell.workload.sizes)),
        "patterns": len(cell.workload.patterns[0]),
        "rule": cell.rule,
        "params": {name: str(value) for name, value in task.params.items()},
        "max_epochs": cell.max_epochs,
        "goal_sse": cell.goal_sse,
        "dtype": cell.dtype,
        "threads": threads,
        "sweep_options": cell.sweep_options,
        "note": cell.note,
        "is_baseline": cell.is_baseline,
        "fastnn": {**_figures(ours, peak), "occupancy": ours.lanes.occupancy},
        "peers": peers,
        "fastest_peer": fastest,
        "ratio": peers[fastest]["ratio"] if fastest else None,
        "ceiling": peak / _speed(timings[fastest]) if fastest and peak else None,
    }


def _figures(timing: Timing, peak_epochs_per_second: float | None) -> dict[str, Any]:
    rate = timing.epochs_per_second
    return {
        "variant": timing.variant,
        "trials": timing.trials,
        "epochs": timing.epochs,
        "seconds": timing.seconds,
        "setup_seconds": timing.setup_seconds,
        "trials_per_second": timing.trials / timing.seconds,
        "epochs_per_second": rate,
        "share_of_peak": peak_epochs_per_second and rate / peak_epochs_per_second,
        "peak_megabytes": timing.peak_megabytes,
    }


def problems(rows: list[dict[str, Any]]) -> list[str]:
    return [
        f"{row['section']}, {row['workload']}, {row['rule']}, {name}: {problem}"
        for row in rows
        for name, peer in row["peers"].items()
        if (problem := peer["agreement"]["problem"])
    ]
