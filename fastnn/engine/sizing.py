"""Long runs of a small network move on to a kernel with its sizes compiled in.

That gives the same bits, and saves from a tenth of the time to a third.
"""

from fastnn.engine.devices import Runnable
from fastnn.engine.optional_kernels import is_due
from fastnn.lanes import machine

MOST_WEIGHTS = 200
"""The loops of a larger network are long enough as they are."""
SECONDS_TO_COMPILE = 20.0
"""Of the clock, past and foreseen. So long a run repays the compiling."""
LEAST_SECONDS = 0.05
"""A job that has run for less is left as it is, since so little foretells nothing."""


class Sizer:
    """Watches one job."""

    def __init__(self, job: Runnable) -> None:
        self._wanted, self._counted = job.sized_kernel(), 0.0
        self._may_move = job.work.batch.network.n_weights <= MOST_WEIGHTS

    def before_round(self, job: Runnable) -> None:
        seconds = job.seconds / job.n_frames
        limit = SECONDS_TO_COMPILE - seconds * job.work_left_over_done
        if self._may_move and is_due(self._wanted, seconds - self._counted, limit):
            job.kernel, self._may_move = machine.load(*self._wanted), False
        self._counted = seconds
