"""Runs work on this machine."""

from collections.abc import Generator, Sequence

from fastnn.engine.batch import Work
from fastnn.engine.cpu import Cpu, Interpreter
from fastnn.engine.execution import Execution
from fastnn.engine.results import Results
from fastnn.engine.rounds import run_rounds


def cpu_for(execution: Execution) -> Cpu:
    if execution.is_interpreted:
        return Interpreter(execution.width)
    return Cpu(execution.thread_count, execution.width)


def run_locally(works: Sequence[Work], execution: Execution) -> Generator[Results, None, None]:
    if execution.device == "cuda":
        from fastnn.engine.gpu import run_on_gpu

        return run_on_gpu(works, execution)
    return run_rounds(works, cpu_for(execution), execution)
