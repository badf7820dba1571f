"""A process for each contender and thread count, held to that many cores.

Libraries size their thread pools on import, and -Ofast changes a process's floating-point mode,
so contenders cannot share one. This module imports no such library.
"""

import multiprocessing
import os
import pkgutil
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from typing import Any


def cores(count: int) -> list[int]:
    return sorted(os.sched_getaffinity(0))[-count:]


def _call(function: str, *arguments: Any) -> Any:
    return pkgutil.resolve_name(function)(*arguments)


class Workers(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self._pools: dict[tuple[str, int], ProcessPoolExecutor] = {}

    def call(self, contender: str, threads: int, function: str, *arguments: Any) -> Any:
        """Run `module:function` in that contender's process, and wait for it."""
        if (contender, threads) not in self._pools:
            spawn = multiprocessing.get_context("spawn")
            pool = ProcessPoolExecutor(1, spawn, os.sched_setaffinity, (0, cores(threads)))
            self._pools[contender, threads] = self.enter_context(pool)
        return self._pools[contender, threads].submit(_call, function, *arguments).result()
