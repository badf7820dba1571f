"""How a fit's time and memory grow with the rows. It reads Linux's /proc."""

import re
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from bench.fitting.contenders import timed, warm_up
from bench.fitting.scoring import score
from bench.fitting.synthetic import friedman
from bench.markdown import figure, table, verdict

ROWS, GROWTH, NOISELESS_ROWS = 1000, 10, 12_000


class Cost(NamedTuple):
    error: float
    seconds: float
    peak_megabytes: float
    # The most that the fit's own arrays and objects held. Libraries would hide its growth.
    allocated_megabytes: float
    has_compiled: bool


def _peak_megabytes() -> float:
    found = re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) * 1024 / 1e6


def _cost_here(name: str, rows: int, noise: float) -> Cost:
    split = friedman(rows, noise)
    warm = warm_up(name, split.task)
    fit = timed(name, split)
    peak, error = _peak_megabytes(), score(fit.answers, split)["error"]
    # Tracing slows a fit, so it gets one of its own.
    tracemalloc.start()
    timed(name, split)
    allocated = tracemalloc.get_traced_memory()[1] / 1e6
    return Cost(error, fit.seconds, peak, allocated, warm.has_compiled or fit.has_compiled)


def cost(name: str, rows: int, noise: float) -> Cost:
    """Measured in a new process, and in a second one if the first had to compile."""
    for _ in range(2):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            measured = process.submit(_cost_here, name, rows, noise).result()
        if not measured.has_compiled:
            break
    return measured


def markdown(name: str) -> str:
    cases = [(ROWS, 1.0), (GROWTH * ROWS, 1.0), (NOISELESS_ROWS, 0.0)]
    short, long, _ = costs = [cost(name, *case) for case in cases]
    header = ("rows", "noise", "test RMSE", "processor seconds", "process MB", "allocated MB")
    lines = [
        [
            f"{rows:,}",
            f"{noise:g}",
            figure(measured.error),
            f"{measured.seconds:.1f}",
            f"{measured.peak_megabytes:.0f}",
            f"{measured.allocated_megabytes:.1f}",
        ]
        for (rows, noise), measured in zip(cases, costs, strict=True)
    ]
    slower = long.seconds / short.seconds
    larger = long.allocated_megabytes / short.allocated_megabytes
    targets = [
        (f"Under 5 s for {ROWS:,} rows", f"{short.seconds:.1f} s", short.seconds < 5),
        (f"At most {GROWTH}x the time for {GROWTH}x the rows", f"{slower:.1f}x", slower <= GROWTH),
        (f"At most {GROWTH}x the allocated memory", f"{larger:.1f}x", larger <= GROWTH),
    ]
    met = [(target, measured, verdict(is_met)) for target, measured, is_met in targets]
    return f"{table(header, lines)}\n\n{table(('target', 'measured', 'result'), met)}"
