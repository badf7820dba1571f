"""The trial loop, and running it on threads, a GPU or a cluster."""

from collections.abc import Generator, Iterable

from fastnn.engine.batch import Work
from fastnn.engine.devices import Device
from fastnn.engine.execution import Execution
from fastnn.engine.results import NUMERICS_VERSION, STATUS_NAMES, Results
from fastnn.engine.rounds import run_rounds

__all__ = ["NUMERICS_VERSION", "STATUS_NAMES", "Execution", "Results", "run_work"]


def run_work(works: Iterable[Work], execution: Execution) -> Generator[Results, None, None]:
    return run_rounds(works, Device(execution.thread_count, execution.width), execution)
