"""`prange` over frames. Kernels are called by address, so this compiles once for all of them."""

import ctypes
import time
from contextlib import suppress

import numba
import numpy as np

from fastnn.array_types import Floats, Integers
from fastnn.lanes.llvm.addresses import call_kernel, claim, read_clock

MOST_THREADS: int = numba.config.NUMBA_NUM_THREADS

_clock = ctypes.CFUNCTYPE(ctypes.c_int64)(time.thread_time_ns)


@numba.njit(parallel=True, nogil=True)
def _across_frames(
    calls: Integers, threads: int, counter: int, clock: int, seconds: Floats
) -> None:
    # `prange` deals out fixed shares, and calls differ in length, so each thread claims its next.
    for _ in numba.prange(threads):
        index = claim(counter)
        while index < len(calls):
            start = read_clock(clock)
            call_kernel(calls[index, 0], calls[index, 1], calls[index, 2])
            seconds[index] = (read_clock(clock) - start) * 1e-9
            index = claim(counter)


with suppress(RuntimeError):  # without a writable folder, each process compiles
    _across_frames.enable_caching()
_across_frames.compile("void(int64[:, ::1], int64, int64, int64, float64[::1])")


def launch(calls: Integers, threads: int) -> Floats:
    """Run each row of (kernel, memory, table), and return the processor time that it took."""
    counter, seconds = np.zeros(1, np.int64), np.zeros(len(calls))
    numba.set_num_threads(threads)
    clock = ctypes.cast(_clock, ctypes.c_void_p).value
    _across_frames(calls, threads, counter.ctypes.data, clock, seconds)
    return seconds
