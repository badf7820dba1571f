"""Makes a round's kernel calls on several threads, under `prange` once that is worth loading."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from fastnn.lanes import machine
from fastnn.version import FIRST_PROCESS

SECONDS_BEFORE_PRANGE = 4.0
"""Of a sweep's processor time. Importing Numba would double the time of a small sweep."""

_launcher: Any = None
_launching = threading.Lock()
"""Numba's `workqueue` layer aborts if two threads enter it at once."""


class Call(NamedTuple):
    kernel: Any
    memory: int
    table: int


def timed(call: Call) -> float:
    start = time.thread_time()
    call.kernel(call.memory, call.table, 1, 0)
    return time.thread_time() - start


def _may_use_prange() -> bool:
    """GNU OpenMP kills a forked child that enters it, if the parent ever did."""
    from multiprocessing import parent_process

    return os.getpid() == FIRST_PROCESS and parent_process() is None


def _load_launcher() -> None:
    global _launcher
    with machine.compiling:
        from fastnn.lanes.llvm import launcher

        _launcher = launcher


class Threads:
    """The caller's thread only waits, so that it can pause a round and hear Ctrl-C."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._pool = ThreadPoolExecutor(count, "fastnn")
        # OpenMP keeps a team for each thread that enters it, so always the same one does.
        self._leader = ThreadPoolExecutor(1, "fastnn-prange")
        self._running: list[Future[Any]] = []
        self._spent = 0.0

    def start(self, calls: list[Call]) -> None:
        threads = min(self._count, len(calls))
        is_due = _launcher is not None or self._spent >= SECONDS_BEFORE_PRANGE
        # A team's leader is called through Python, and so has no address.
        have_addresses = not any(isinstance(call.kernel, FunctionType) for call in calls)
        is_parallel = threads > 1 and is_due and have_addresses and _may_use_prange()
        launcher = _launcher if is_parallel else None
        if launcher and threads <= launcher.MOST_THREADS and _launching.acquire(blocking=False):
            self._running = [self._leader.submit(_launch, launcher.launch, calls, threads)]
            self._running[0].add_done_callback(lambda _: _launching.release())
            return
        self._running = [self._pool.submit(timed, call) for call in calls]
        if is_parallel and not launcher:
            _load_launcher()

    def wait(self, seconds: float) -> None:
        if self._running:
            wait(self._running, seconds)

    def seconds(self) -> list[float]:
        """Wait for the calls to return, and give the processor time of each."""
        found = [s for future in self._running for s in np.ravel(future.result()).tolist()]
        self._spent += sum(found)
        return found

    def close(self) -> None:
        for pool in (self._pool, self._leader):
            pool.shutdown(cancel_futures=True)


def _launch(launch: Callable[..., Any], calls: list[Call], threads: int) -> Any:
    rows = [(machine.address_of_kernel(kernel), *rest) for kernel, *rest in calls]
    return launch(np.array(rows, np.int64), threads)
