"""Where and how trials run. None of it changes a result."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastnn.errors import InputError, unknown
from fastnn.lanes.interpreter import is_jit_disabled

DEVICES = ("cpu", "cuda")
WIDTHS = (1, 2, 4, 8, 16, 32)
MAX_THREADS = 1024


@dataclass(frozen=True)
class Execution:
    threads: int | None = None
    """Default: `NUMBA_NUM_THREADS`, or every processor that this process may use."""
    device: str = "cpu"
    scheduler: Any = None
    """A Dask scheduler's address, or a `distributed.Client`."""
    width: int | None = None
    """Lanes a thread. Default: chosen from the processor and the size of a trial."""
    block: int | None = None
    """Most trials in one block of results. Default: a few megabytes' worth."""
    scratch: Path | None = None
    """Folder for trajectories that outgrow memory. Default: the system's."""
    interpreted: bool = False
    """Whether trials run as plain Python. `NUMBA_DISABLE_JIT=1` asks for that too."""

    def __post_init__(self) -> None:
        if self.device not in DEVICES:
            raise unknown("--device", self.device, DEVICES)
        if self.threads is not None and self.threads not in range(1, MAX_THREADS + 1):
            raise InputError(f"--threads must be from 1 to {MAX_THREADS}, not {self.threads!r}")
        if self.width not in (None, *WIDTHS):
            raise unknown("width", str(self.width), map(str, WIDTHS))
        if self.block is not None and self.block < 1:
            raise InputError(f"block must be at least 1, not {self.block}")
        if self.is_interpreted and self.device == "cuda":
            raise InputError("--device cuda needs compiled kernels, so unset NUMBA_DISABLE_JIT")

    @property
    def is_interpreted(self) -> bool:
        return self.interpreted or is_jit_disabled()

    @property
    def thread_count(self) -> int:
        if self.threads:
            return self.threads
        if asked := os.environ.get("NUMBA_NUM_THREADS"):
            if not (asked.strip().isdecimal() and 1 <= int(asked) <= MAX_THREADS):
                raise InputError(
                    f"NUMBA_NUM_THREADS must be from 1 to {MAX_THREADS}, not {asked!r}"
                )
            return int(asked)
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
