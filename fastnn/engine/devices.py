"""What a back end provides: memory, and a way to run a round of kernel calls."""

import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fastnn.engine.batch import NO_LIMIT, Batch
from fastnn.lanes import machine, processors
from fastnn.lanes.structs import Format, StructLayout
from fastnn.rules.definition import Update

if TYPE_CHECKING:
    from fastnn.engine.job import Job

ROUND_SECONDS = 0.1
PAGE_BYTES = 2 << 20
# Below this many multiplications a pass, a narrow kernel saves less time than it takes to compile.
HEAVY_PASS = 20_000
MANY_WEIGHTS = 100
CACHE_BYTES = 1 << 20
MEMORY_BYTES = 4 << 30


class Array:
    """An array that kernels can address. On the CPU it is the host's own."""

    def __init__(self, host: NDArray[Any]) -> None:
        self.host = host
        self.address = host.ctypes.data

    def upload(self) -> None:
        """Make the kernel see what the host wrote."""

    def download(self, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        """Rows of the array, as the kernel left them."""
        return self.host[start:stop]


class Device(Protocol):
    pause: Array
    cancel: Array
    overlaps: bool
    """Whether the caller may use a block while the next round runs."""
    page_bytes: int
    budget: int
    """Turns of the trial loop in one call."""
    max_claim: int
    max_jobs: int

    def share(self, host: NDArray[Any]) -> Array: ...
    def zeros(self, shape: tuple[int, ...], dtype: Any) -> Array: ...
    def arrange(self, job: "Job") -> tuple[Format, int]:
        """The format of a job's lanes, and how many frames of them to run."""

    def allocate(self, layout: StructLayout, frames: int) -> Array: ...
    def n_tables(self, frames: int) -> int: ...
    def occupancy(self, job: "Job") -> float: ...
    def compile(self, job: "Job") -> Any: ...
    def start(self, jobs: Sequence["Job"]) -> None: ...
    def finish(self) -> None: ...
    def close(self) -> None: ...


class Cpu(Device):
    """Each frame of lanes is run by one thread, with the GIL released."""

    def __init__(self, threads: int, width: int | None = None) -> None:
        self.threads, self.width = threads, width
        self.overlaps = threads > 1
        self.page_bytes = PAGE_BYTES * min(threads, 16)
        self.budget, self.max_claim, self.max_jobs = NO_LIMIT, 32, 8 * threads
        self.pause, self.cancel = (self.zeros((16,), np.int64) for _ in range(2))
        self._pool = ThreadPoolExecutor(threads, "fastnn")
        self._calls: list[tuple[Job, Future[float]]] = []
        self._deadline = 0.0

    def share(self, host: NDArray[Any]) -> Array:
        return Array(np.ascontiguousarray(host))

    def zeros(self, shape: tuple[int, ...], dtype: Any) -> Array:
        return Array(np.zeros(shape, dtype))

    def arrange(self, job: "Job") -> tuple[Format, int]:
        batch, trials = job.work.batch, len(job.work)
        register = processors.current().register_lanes(batch.dtype)
        lane_bytes = job.lane_bytes
        width = register * _registers(batch)
        if batch.network.n_weights * batch.shape.n_patterns > HEAVY_PASS:
            share = -(-trials // self.threads)
            if share <= register or width * lane_bytes > CACHE_BYTES:
                width = register
            if share == 1:
                width = 1
        if width * lane_bytes > MEMORY_BYTES:
            width = 1
        width = self.width or width
        frames = min(self.threads, -(-trials // width), MEMORY_BYTES // (width * lane_bytes))
        return Format(batch.dtype, width, width), max(frames, 1)

    def allocate(self, layout: StructLayout, frames: int) -> Array:
        return Array(layout.allocate(frames))

    def n_tables(self, frames: int) -> int:
        return frames

    def occupancy(self, job: "Job") -> float:
        return job.lane_occupancy()

    def compile(self, job: "Job") -> Any:
        return machine.load(job.body, job.layout.frame, job.layout.form, job.kernel_name)

    def start(self, jobs: Sequence["Job"]) -> None:
        """Begin a round. Frames wait in order for a free thread."""
        self.pause.host[0] = 0
        self._deadline = time.monotonic() + ROUND_SECONDS
        self._calls = [
            (job, self._pool.submit(_timed_call, job, frame))
            for job in jobs
            for frame in job.frames_with_work()
        ]

    def finish(self) -> None:
        """End the round, once it has had its time."""
        futures = [future for _, future in self._calls]
        wait(futures, max(self._deadline - time.monotonic(), 0))
        self.pause.host[0] = 1
        for job, future in self._calls:
            job.seconds += future.result()

    def close(self) -> None:
        self.pause.host[0] = self.cancel.host[0] = 1
        self._pool.shutdown(cancel_futures=True)


def possible_widths(update: Update, dtype: str) -> list[int]:
    """All that `Cpu.arrange` may choose."""
    register = processors.current().register_lanes(dtype)
    return [1, register] + [2 * register] * (not update.heavy)


def _registers(batch: Batch) -> int:
    """A second register hides short loops' waits, but takes cache and keeps more lanes waiting."""
    update, shape = batch.update, batch.shape
    dear_turns = update.judge is not None and batch.turn_cost > 3
    large = shape.n_weights > MANY_WEIGHTS and not update.learn
    return 1 if update.heavy or dear_turns or large else 2


def _timed_call(job: "Job", frame: int) -> float:
    start = time.thread_time()
    job.kernel(job.memory.address + frame * job.layout.bytes, job.tables[frame].address, 1, 0)
    return time.thread_time() - start
