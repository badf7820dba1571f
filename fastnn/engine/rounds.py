"""Runs work on one device, a round at a time, and hands the results on in order."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable

from fastnn.engine.batch import Work
from fastnn.engine.devices import Device
from fastnn.engine.execution import Execution
from fastnn.engine.job import Job
from fastnn.engine.results import Results

HAND_IN_SECONDS = 0.3
OPEN_BYTES = 128 << 20


def run_rounds(
    works: Iterable[Work], device: Device, execution: Execution
) -> Generator[Results, None, None]:
    waiting = deque(work for work in works if len(work))
    jobs: list[Job] = []
    blocks: list[Callable[[], Results]] = []
    handed_in = time.monotonic()
    try:
        while waiting or jobs:
            for position, job in enumerate(jobs):
                job.top_up(position == 0)
            while waiting and _has_room(jobs, device):
                jobs.append(Job(waiting.popleft(), device, execution.block, execution.scratch))
                jobs[-1].top_up(len(jobs) == 1)
            if not device.overlaps:
                yield from _assembled(blocks)
            device.start(jobs)
            yield from _assembled(blocks)
            device.finish()
            impatient = time.monotonic() - handed_in > HAND_IN_SECONDS
            unfinished: list[Job] = []
            for job in jobs:
                blocks += job.collect(impatient, is_first=not unfinished)
                if not job.is_done:
                    unfinished.append(job)
            jobs = unfinished
            if blocks:
                handed_in = time.monotonic()
        yield from _assembled(blocks)
    finally:
        device.close()


def _has_room(jobs: list[Job], device: Device) -> bool:
    """Later jobs start early, so that a thread that runs out of one has another."""
    return not jobs or (
        len(jobs) < device.max_jobs
        and jobs[-1].is_queued
        and sum(job.bytes_held for job in jobs) < OPEN_BYTES
    )


def _assembled(blocks: list[Callable[[], Results]]) -> Generator[Results, None, None]:
    while blocks:
        yield blocks.pop(0)()
