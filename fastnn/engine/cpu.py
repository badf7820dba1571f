"""The processor as a back end, with kernels that are compiled or interpreted."""

import time
from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from fastnn.engine import sizing
from fastnn.engine.batch import NO_LIMIT, Work
from fastnn.engine.devices import ROUND_SECONDS, Array, Device, Runnable
from fastnn.engine.formats import MEMORY_BYTES, best_format
from fastnn.engine.stragglers import spread_stragglers
from fastnn.engine.teams import Teams
from fastnn.engine.threads import Call, Threads, timed
from fastnn.lanes import machine
from fastnn.lanes.interpreter import interpreted
from fastnn.lanes.solo import ACROSS
from fastnn.lanes.structs import Format, StructLayout
from fastnn.network.tables import Shared

PARCEL_BYTES = 2 << 20
MOMENT_COST, LEAST_TURN_COST = 10**9, 1000
"""In multiply-adds."""


def _turns_in_a_moment(job: Runnable) -> int:
    """How many of a new job's the caller's thread can run, and still hear Ctrl-C promptly."""
    batch, form = job.work.batch, job.layout.form
    shape, lanes = batch.shape, 1 if form.is_solo else max(form.width, ACROSS)
    matrix = batch.rule.has_matrix * shape.n_weights**2 * (shape.n_rows + shape.n_weights)
    rows = sum(len(x) for x, _ in batch.patterns.parts.values())
    turn = lanes * (4 * rows * shape.pass_cost // shape.n_patterns + matrix + LEAST_TURN_COST)
    return 0 if job.seconds or batch.rule.plugin_digest else MOMENT_COST // turn


class Cpu(Device):
    """Each frame is run by one thread, with the GIL released. Idle threads help solo frames."""

    is_local = True

    def __init__(self, threads: int, width: int | None = None) -> None:
        self.threads, self.width = threads, width
        self.overlaps = threads > 1
        self.parcel_bytes = PARCEL_BYTES * min(threads, 16)
        self.budget, self.max_claim, self.max_jobs = NO_LIMIT, 32, 8 * threads
        self.pause, self.cancel = (self.zeros((16,), np.int64) for _ in range(2))
        self._threads, self._teams = Threads(threads), Teams()
        self._sizers: WeakKeyDictionary[Runnable, sizing.Sizer] = WeakKeyDictionary()
        self._callers: list[Runnable] = []
        self._began = self._round_seconds = 0.0

    def share(self, host: NDArray[Any]) -> Array:
        return Array(np.ascontiguousarray(host))

    def zeros(self, shape: tuple[int, ...], dtype: Any) -> Array:
        return Array(np.zeros(shape, dtype))

    def arrange(self, work: Work, lane_bytes: int) -> tuple[Format, int]:
        form = best_format(work.batch, lane_bytes, -(-len(work) // self.threads), self.width)
        most = min(self.threads, MEMORY_BYTES // (form.width * lane_bytes))
        return form, max(min(most, -(-len(work) // form.width)), 1)

    def allocate(self, layout: StructLayout, frames: int) -> Array:
        return Array(layout.allocate(frames))

    def load(
        self, body: Callable[[Any], None], layout: StructLayout, name: str, shared: Shared
    ) -> Any:
        return machine.load(body, layout, name)

    def start(self, jobs: Sequence[Runnable]) -> None:
        """Begin a round. Frames wait in order for a free thread."""
        for job in (job for job in jobs if job.seconds):
            self._choose_kernel(job, len(jobs))
        calls = self._calls(jobs)
        self._began = time.monotonic()
        if len(calls) == 1 and (turns := _turns_in_a_moment(self._callers[0])):
            # Starting a thread would take longer than many a whole job.
            alone = self._callers.pop()
            alone.limit_turns(min(turns, self.budget))
            alone.seconds += timed(calls.pop())
        self._threads.start(calls)

    def _choose_kernel(self, job: Runnable, n_jobs: int) -> None:
        """A job that has begun may move on to a quicker one."""
        share = max(self.threads // n_jobs, 1), self._round_seconds / n_jobs
        if not self.width and spread_stragglers(job, *share):
            self._sizers.pop(job, None)
        if job.seconds > sizing.LEAST_SECONDS:
            sizer = self._sizers[job] = self._sizers.get(job) or sizing.Sizer(job)
            sizer.before_round(job)

    def _calls(self, jobs: Sequence[Runnable]) -> list[Call]:
        self.pause.host[0] = 0
        frames = [(job, frame) for job in jobs for frame in job.frames_with_work()]
        calls = self._teams.calls(frames, idle=self.threads - len(frames))
        self._callers = [job for job, _ in calls]
        return [call for _, call in calls]

    def finish(self) -> None:
        """End the round, once it has had its time."""
        self._threads.wait(max(self._began + ROUND_SECONDS - time.monotonic(), 0))
        self.pause.host[0] = 1
        self._charge(self._threads.seconds())
        self._round_seconds = time.monotonic() - self._began

    def _charge(self, seconds: Sequence[float]) -> None:
        for job, spent in zip(self._callers, seconds, strict=True):
            job.seconds += spent

    def close(self) -> None:
        self.pause.host[0] = self.cancel.host[0] = 1
        self._threads.close()


class Interpreter(Cpu):
    """Plain Python on the caller's own thread, where a debugger can follow it."""

    def __init__(self, width: int | None = None) -> None:
        super().__init__(1, width or 1)
        self.budget, self.max_jobs = 100, 1

    def load(
        self, body: Callable[[Any], None], layout: StructLayout, name: str, shared: Shared
    ) -> Any:
        return interpreted(body, layout)

    def start(self, jobs: Sequence[Runnable]) -> None:
        self._charge([timed(call) for call in self._calls(jobs)])

    def finish(self) -> None:
        pass
