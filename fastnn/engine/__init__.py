"""The trial loop, and running it on threads, a GPU or a cluster."""

from collections.abc import Generator, Sequence

from fastnn.engine.batch import Work
from fastnn.engine.devices import Cpu
from fastnn.engine.execution import Execution
from fastnn.engine.results import NUMERICS_VERSION, STATUS_NAMES, Results
from fastnn.engine.rounds import run_rounds

__all__ = ["NUMERICS_VERSION", "STATUS_NAMES", "Execution", "Results", "run_work"]


def run_work(works: Sequence[Work], execution: Execution) -> Generator[Results, None, None]:
    if execution.scheduler is not None:
        from fastnn.engine.cluster import run_on_cluster

        return run_on_cluster(works, execution)
    if execution.device == "cuda":
        from fastnn.engine.gpu import run_on_gpu

        return run_on_gpu(works, execution)
    return run_rounds(works, Cpu(execution.thread_count, execution.width), execution)
