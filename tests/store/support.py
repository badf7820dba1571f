import errno
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest

import fastnn
from fastnn.store.files import Disk
from fastnn.store.writer import Writer

# Two networks, and kernels that alternate, so that trials do not run in the file's order.
GRID = {
    "hidden": [2, 3],
    "rule": "bp:eta=1,2:mode=batch,online",
    "max_epochs": 150,
    "trials": 60,
    "record": 40,
    "record_what": "weights",
}
PLUGIN = """
from typing import Annotated

from fastnn.lanes import Lanes, kernel
from fastnn.rules.definition import Rule, Update
from fastnn.rules.parameters import Choice, Descent, Positive


class Params(Descent):
    unit: Annotated[Lanes, Positive(2.0, "a parameter with the name of a coordinate")]
    mood: Annotated[int, Choice(("=1+1", "calm"), "a choice that looks like a formula")]


@kernel
def step(at, p, s):
    for k in range(at.n):
        at.w[k] += p.unit * at.downhill[k]


RULE = Rule("plain", "Steepest descent.", Params, Update(step=step))
"""


def cut_short(path, blocks, problem="xor", block=25, **settings):
    """Run a sweep, and press Ctrl-C once it has written `blocks` blocks."""
    append, left = Writer.append, iter(range(blocks))

    def limited(writer, results):
        if next(left, None) is None:
            raise KeyboardInterrupt
        append(writer, results)

    with mock.patch.object(Writer, "append", limited), pytest.raises(KeyboardInterrupt):
        fastnn.sweep(problem, output=path, block=block, **settings)


@contextmanager
def disk_with_room_for(room):
    """Gives the sizes of the writes so far."""
    write, written = Disk.write, []

    def limited(disk, offset, data):
        written.append(memoryview(data).nbytes)
        if sum(written) > room:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(disk, offset, data)

    with mock.patch.object(Disk, "write", limited):
        yield written


def everything(sweep):
    """All the numbers that a reader can get without a replay."""
    found = [sweep.values(name) for name in sweep.value_names]
    found += [v for name, v in sweep.configs.items() if name != "cpu_seconds"]
    found += [sweep.dataset.x, sweep.dataset.y, sweep.dataset.part]
    weights = sweep.options.record_what == "weights"
    for config in range(sweep.n_configs):
        found.append(sweep.final_weights(config))
        trials = range(min(sweep.recorded, sweep.done[config]))
        for path in sweep.trajectories(config, trials, weights):
            found += [part for part in vars(path).values() if part is not None]
    return [a.tolist() if a.dtype == object else a.tobytes() for a in map(np.asarray, found)]


def table_problem(rows=60):
    x = np.random.default_rng(0).normal(size=(rows, 2))
    return x, np.sin(x[:, :1]) + x[:, 1:]
