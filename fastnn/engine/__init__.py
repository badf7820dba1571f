"""The trial loop, and running it on threads, a GPU or a cluster."""

from collections.abc import Generator, Sequence

from fastnn.engine.batch import Work
from fastnn.engine.execution import Execution
from fastnn.engine.local import run_locally
from fastnn.engine.results import STATUS_NAMES, Results

__all__ = ["STATUS_NAMES", "Execution", "Results", "run_work"]


def run_work(
    works: Sequence[Work], execution: Execution, weights: bool = True
) -> Generator[Results, None, None]:
    """Unless `weights` are wanted, a cluster sends none, and its counts may be of narrow types."""
    if execution.scheduler is not None:
        from fastnn.engine.cluster import run_on_cluster

        return run_on_cluster(works, execution, weights)
    return run_locally(works, execution)
