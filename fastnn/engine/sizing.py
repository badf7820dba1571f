"""Long runs of a small network move on to a kernel with its sizes compiled in.

That gives the same bits, and saves from a tenth of the time to a third.
"""

import math

from fastnn.engine.devices import Runnable
from fastnn.lanes import machine

MOST_WEIGHTS = 200
"""The loops of a larger network are long enough as they are."""
SECONDS_TO_COMPILE = 20.0
"""Of the clock, past and foreseen. So long a run repays the compiling."""
LEAST_SECONDS = 0.05
"""A job that has run for less is left as it is, since so little foretells nothing."""

_spent: dict[str, float] = {}
"""By kernel, over all of this process's jobs, since a tuning or a worker runs many short ones.

It is infinite once the kernel is compiled.
"""


class Sizer:
    """Watches one job."""

    def __init__(self, job: Runnable) -> None:
        self._wanted, self._counted = job.sized_kernel(), 0.0
        self._is_due = job.work.batch.network.n_weights <= MOST_WEIGHTS
        if self._is_due and self._wanted.identity not in _spent:  # the disk is slow to ask
            is_compiled = machine.is_compiled(self._wanted)
            _spent[self._wanted.identity] = math.inf if is_compiled else 0.0

    def before_round(self, job: Runnable) -> None:
        if not self._is_due:
            return
        identity, seconds = self._wanted.identity, job.seconds / job.n_frames
        _spent[identity] += seconds - self._counted
        self._counted = seconds
        foreseen = _spent[identity] + seconds * job.work_left_over_done
        if foreseen >= SECONDS_TO_COMPILE:
            job.kernel, self._is_due = machine.load(*self._wanted), False
            _spent[identity] = math.inf
