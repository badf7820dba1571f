"""Running an experiment, or chosen trials of it again."""

from collections.abc import Generator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fastnn.engine import Execution, Results, run_work
from fastnn.engine.batch import Recording, Work
from fastnn.experiment.experiment import Experiment

LOCAL = Execution()


def run(
    experiment: Experiment, done: NDArray[np.int64] | None = None, execution: Execution = LOCAL
) -> Generator[Results, None, None]:
    """Run each configuration from trial `done[config]` on.

    Blocks come in one fixed order: by batch, configuration and trial. A trial is held back until
    all before it are finished, so a cut-short sweep has no bias toward quick trials. Closing the
    generator stops the work.
    """
    first = np.zeros(experiment.n_configs, np.int64) if done is None else np.asarray(done)
    left = np.maximum(experiment.trials - first, 0)
    works = [
        Work(batch, np.arange(len(batch.configs)), first[batch.configs], left[batch.configs])
        for batch in experiment.batches
    ]
    return run_work(works, execution)


def replay(
    experiment: Experiment,
    config: int,
    trials: Sequence[int],
    *,
    weights: bool = True,
    every: int = 1,
    execution: Execution = LOCAL,
) -> Generator[Results, None, None]:
    """Run `trials` of one configuration again, in the order given, recording them all."""
    batch, member = experiment.place(config)
    batch = replace(batch, recording=Recording(experiment.trials, weights, every))
    first = np.asarray(trials, np.int64)
    return run_work(
        [Work(batch, np.full_like(first, member), first, np.ones_like(first))], execution
    )
