"""A job's last few trials move from their nearly empty vectors to solo frames.

Each then runs several times as fast, and threads that had nothing left to do share them.
"""

from fastnn.engine import setup
from fastnn.engine.devices import Runnable
from fastnn.engine.formats import best_format
from fastnn.engine.optional_kernels import is_due

SECONDS_TO_COMPILE = 3.0
"""About what the compiling takes. Once stragglers have cost as much, more are likely to come."""


def spread_stragglers(job: Runnable, threads: int, seconds: float) -> bool:
    """Given the job's share of the threads and of the last round. Returns whether they moved."""
    batch = job.work.batch
    if job.layout.form.width == 1 or not (count := job.n_stragglers):
        return False
    form = best_format(batch, setup.lane_bytes(batch), -(-count // threads))
    moves = form.is_solo and is_due(setup.wanted_kernel(batch, form), seconds, SECONDS_TO_COMPILE)
    if moves:
        job.spread_out(form)
    return moves
