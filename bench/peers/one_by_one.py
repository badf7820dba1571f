"""The loop over trials for libraries that train one network a call."""

import time
from collections.abc import Callable

import numpy as np

from bench.task import KEPT_TRIALS, Outcome, Runner, Task
from tests.reference import Net

# (start, max_epochs, goal_sse) -> (epochs, final weights)
Train = Callable[[np.ndarray, int, float], tuple[int, np.ndarray]]


def reference_net(task: Task) -> Net:
    workload = task.cell.workload
    return Net(workload.sizes, workload.activation, workload.output_activation, workload.slope)


def runner(task: Task, train: Train) -> Runner:
    def run(trials: int, max_epochs: int, goal: float) -> Outcome:
        starts = task.starts(trials).copy()
        began = time.perf_counter()
        epochs, weights = zip(*(train(w, max_epochs, goal) for w in starts), strict=True)
        seconds = time.perf_counter() - began
        return Outcome(np.array(epochs), np.array(weights[:KEPT_TRIALS]), seconds)

    return run
