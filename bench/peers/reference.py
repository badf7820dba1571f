"""The tests' NumPy references. They are slow on purpose: the smoke run uses them as a judge."""

import numpy as np

from bench.peers import one_by_one
from bench.task import SAME_MATHEMATICS, Entry, Task
from tests.reference import REFERENCES


def enter(task: Task) -> Entry:
    net, (x, y) = one_by_one.reference_net(task), task.patterns

    def train(w: np.ndarray, max_epochs: int, goal: float) -> tuple[int, np.ndarray]:
        later = REFERENCES[task.rule](net, x, y, w, None, **task.params)
        for made in range(max_epochs):
            if net.loss(w, x, y) < goal or (moved := next(later, None)) is None:
                return made, w
            w = moved
        return max_epochs, w

    return Entry({"reference": lambda: one_by_one.runner(task, train)}, SAME_MATHEMATICS)
