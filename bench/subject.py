"""fastnn as a contender, through its public `sweep`."""

import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any
from unittest.mock import patch

import numpy as np

import fastnn
from bench.cost import epoch_effort, weight_count
from bench.task import KEPT_TRIALS, SAME_MATHEMATICS, Cell, Entry, Lanes, Outcome, Task
from bench.workloads import SEED
from fastnn import api, data, experiment
from fastnn.engine import Results, run_work

# Numbers in the file of initial weights: more trials than a peer runs in its time.
# They come in multiples of JAX's widest batch.
_POOL = 2**22


def _problem(cell: Cell) -> Any:
    problem = cell.workload.problem
    return problem if data.is_builtin(problem) else cell.workload.patterns


def _options(cell: Cell, trials: int, max_epochs: int, goal: float | None) -> dict[str, Any]:
    workload = cell.workload
    as_given = {"split": "none", "scale_inputs": "none", "scale_targets": "none"}
    return {
        "rule": workload.rules[cell.rule],
        "hidden": "x".join(map(str, workload.hidden)),
        "activation": workload.activation,
        "output_activation": workload.output_activation,
        "slope": workload.slope,
        "init": f"uniform:{workload.init_range}",
        "goal": f"sse={goal}" if goal else "none",
        "max_epochs": max_epochs,
        "trials": trials,
        "seed": SEED,
        "dtype": cell.dtype,
        "record": "none",
        "quiet": True,
        **({} if data.is_builtin(workload.problem) else as_given),
        **cell.sweep_options,
    }


def prepare(cell: Cell, *limits: Any) -> experiment.Experiment:
    return api.plan(_problem(cell), _options(cell, *limits)).experiment


def resolve(cell: Cell, folder: Path) -> Task:
    """Fill in the rule's defaults, and save the starts that fastnn draws for the peers to use."""
    configuration = prepare(cell, 1, cell.max_epochs, cell.goal_sse).configuration(0)
    params = dict(configuration.params)
    params.pop("gradient_tol", None)
    task = Task(cell, configuration.rule.name, params, folder)
    needed = max(cell.trials or 0, _POOL // weight_count(cell.workload.sizes) // 256 * 256)
    if cell.peers and not (task.starts_path.exists() and task.start_count >= needed):
        plain = Cell(cell.section, cell.workload, "bp", 0, None, ())
        blocks = experiment.run(prepare(plain, needed, 0, None))
        np.save(task.starts_path, np.concatenate([block.weights for block in blocks]))
    return task


def compile_ahead(task: Task) -> float:
    """Leave the task's kernel on disk. Returns the seconds that compiling or loading it took."""
    task.output_path.unlink(missing_ok=True)
    trials = min(task.cell.trials or enter(task).min_trials, KEPT_TRIALS)
    return _sweep(task, trials, 0, 0).seconds


def enter(task: Task) -> Entry:
    cell = task.cell
    # Enough trials to fill the lanes, and to refill them where that is affordable.
    heavy = epoch_effort(cell.workload, cell.rule) > 4e7
    least = (16 if heavy else 64) * cell.threads
    return Entry({"sweep": lambda: partial(_sweep, task)}, SAME_MATHEMATICS, least)


def _sweep(task: Task, trials: int, max_epochs: int, goal: float) -> Outcome:
    cell = task.cell
    options = _options(cell, trials, max_epochs, goal)
    output = task.output_path if cell.to_file else None
    occupancies = {}

    # A sweep does not keep its occupancy, and running it again would double the benchmark.
    def watched(*arguments: Any) -> Iterator[Results]:
        with closing(run_work(*arguments)) as blocks:
            for block in blocks:
                occupancies[block.weights.shape[1]] = block.occupancy
                yield block

    with patch("fastnn.experiment.running.run_work", watched):
        began = time.perf_counter()
        sweep = fastnn.sweep(_problem(cell), **options, threads=cell.threads, output=output)
        seconds = time.perf_counter() - began
    with sweep:
        epochs = sweep.values("epochs").ravel()
        probes = sweep.values("forward_passes").sum() / max(epochs.sum(), 1)
        weights = sweep.final_weights(0, range(min(trials, KEPT_TRIALS)))
    return Outcome(epochs, weights, seconds, Lanes(fmean(occupancies.values()), float(probes)))
