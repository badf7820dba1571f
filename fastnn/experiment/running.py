"""Running an experiment, or chosen trials of it again."""

from collections.abc import Generator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fastnn.engine import Execution, Results, run_work
from fastnn.engine.batch import NO_LIMIT, Batch, Recording, Work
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
    batch: Batch,
    trials: Sequence[int],
    *,
    weights: bool = True,
    every: int = 1,
    decay: bool = False,
) -> Generator[Results, None, None]:
    """Run `trials` of a batch's first member again, in the order given, recording them all."""
    batch = replace(batch, recording=Recording(NO_LIMIT, weights, every, decay))
    first = np.asarray(trials, np.int64)
    return run_work([Work(batch, np.zeros_like(first), first, np.ones_like(first))], LOCAL)
