"""The CUDA back end: one thread a trial, and one warp a frame, so that accesses coalesce."""

import math
import time
import weakref
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastnn.engine import cuda_driver
from fastnn.engine.batch import Recording, Work
from fastnn.engine.cuda_driver import call
from fastnn.engine.devices import ROUND_SECONDS, Array, Cpu, Device
from fastnn.engine.execution import Execution
from fastnn.engine.history import History
from fastnn.engine.job import Job
from fastnn.engine.results import Results
from fastnn.engine.rounds import run_rounds
from fastnn.errors import FastnnError
from fastnn.lanes.frames import Format, Layout

WARP = 32
WARPS_PER_BLOCK = 2
WARPS_PER_PROCESSOR = int(__import__("os").environ.get("WP", 16))
PAGE_BYTES = 192 << 20
NON_BLOCKING = 1


class GpuArray(Array):
    def __init__(self, host: NDArray[Any], stream: Any) -> None:
        self.host, self._stream = host, stream
        self.address = int(call("cuMemAllocAsync", max(host.nbytes, 1), stream))
        weakref.finalize(self, _free, self.address, stream).atexit = False

    def upload(self) -> None:
        source = self.host.ctypes.data
        call("cuMemcpyHtoDAsync", self.address, source, self.host.nbytes, self._stream)

    def download(self, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        rows = self.host[start:stop]
        source = self.address + start * self.host.strides[0]
        call("cuMemcpyDtoHAsync", rows.ctypes.data, source, rows.nbytes, self._stream)
        call("cuStreamSynchronize", self._stream)
        return rows


def _free(address: int, stream: Any) -> None:
    cuda_driver.activate()
    call("cuMemFreeAsync", address, stream)


class Gpu(Device):
    """A round is one launch, whose budget of turns is adjusted to take a tenth of a second."""

    overlaps, page_bytes, max_claim, max_jobs = True, PAGE_BYTES, 4, 1

    def __init__(self) -> None:
        cuda_driver.activate()
        self._copies, self._launches = (call("cuStreamCreate", NON_BLOCKING) for _ in range(2))
        self._began, self._ended = (call("cuEventCreate", 0) for _ in range(2))
        self.pause = self.cancel = self.zeros((1,), np.int64)

    def share(self, host: NDArray[Any]) -> Array:
        array = GpuArray(np.ascontiguousarray(host), self._copies)
        array.upload()
        return array

    def zeros(self, shape: tuple[int, ...], dtype: Any) -> Array:
        array = GpuArray(np.empty(shape, dtype), self._copies)
        call("cuMemsetD8Async", array.address, 0, array.host.nbytes, self._copies)
        return array

    def arrange(self, job: Job) -> tuple[Format, int]:
        resident = WARPS_PER_PROCESSOR * cuda_driver.attribute("MULTIPROCESSOR_COUNT")
        fitting = call("cuMemGetInfo")[0] // 2 // (WARP * job.lane_bytes)
        if not fitting:
            raise FastnnError(f"--device cuda: {WARP} of these trials do not fit the GPU's memory")
        self.budget = 1
        return Format(job.work.batch.dtype, 1, WARP), min(
            resident, fitting, -(-len(job.work) // WARP)
        )

    def allocate(self, layout: Layout, frames: int) -> Array:
        return self.zeros((frames, layout.bytes), np.uint8)

    def n_tables(self, frames: int) -> int:
        return 1

    def occupancy(self, job: Job) -> float:
        return math.nan

    def compile(self, job: Job) -> Any:
        layout = job.layout
        return cuda_driver.load(
            job.body, layout.frame, layout.form, job.kernel_name, job.static_table
        )

    def start(self, jobs: Sequence[Job]) -> None:
        (job,) = jobs
        self._job = job
        call("cuStreamSynchronize", self._copies)
        call("cuEventRecord", self._began, self._launches)
        grid = -(-job.n_frames // WARPS_PER_BLOCK), WARP * WARPS_PER_BLOCK
        arguments = job.memory.address, job.tables[0].address, job.n_frames, job.layout.bytes
        cuda_driver.launch(job.kernel, *grid, self._launches, *arguments)
        call("cuEventRecord", self._ended, self._launches)

    def finish(self) -> None:
        while not cuda_driver.is_finished(self._ended):
            time.sleep(1e-4)  # a blocking wait would hold Ctrl-C back
        seconds = call("cuEventElapsedTime", self._began, self._ended) / 1000
        self._job.seconds += seconds
        growth = min(ROUND_SECONDS / max(seconds, 1e-6), 8.0)
        self.budget = min(max(int(self.budget * growth), 1), 100_000)

    def close(self) -> None:
        call("cuStreamSynchronize", self._launches)


def run_on_gpu(works: Sequence[Work], execution: Execution) -> Generator[Results, None, None]:
    """Recorded trials are run again on the CPU, which is quicker for a few and checks the GPU."""
    bare = [replace(work, batch=replace(work.batch, recording=Recording())) for work in works]
    current, left = iter(work for work in works if len(work)), 0
    for block in run_rounds(bare, Gpu(), execution):
        if not left:
            work = next(current)
            left = len(work)
        left -= len(block)
        yield _with_history(block, work, execution)


def _with_history(block: Results, work: Work, execution: Execution) -> Results:
    batch = work.batch
    recorded = np.flatnonzero(block.trial < batch.recording.trials)
    if not len(recorded):
        return block
    members = np.searchsorted(batch.configs, block.config[recorded])
    again = Work(batch, members, block.trial[recorded], np.ones_like(members))
    replays = list(run_rounds([again], Cpu(execution.thread_count), execution))
    weights = np.concatenate([replay.weights for replay in replays])
    if not np.array_equal(weights, block.weights[recorded], equal_nan=True):
        raise FastnnError("--device cuda: a trial's replay on the CPU gave other weights")
    steps = block.steps.copy()
    steps[recorded] = np.concatenate([replay.steps for replay in replays])
    return replace(block, steps=steps, history=History.joined([r.history for r in replays]))
