"""How a fit's time and memory grow with the rows. It reads Linux's /proc."""

import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from bench.fitting.contenders import timed, warm_up
from bench.fitting.markdown import figure, table, verdict
from bench.fitting.scoring import score
from bench.fitting.synthetic import friedman

ROWS, GROWTH, NOISELESS_ROWS = 1000, 10, 12_000


class Cost(NamedTuple):
    error: float
    seconds: float
    peak_megabytes: float
    # How far the peak rose above what the process held after its warm-up.
    added_megabytes: float
    has_compiled: bool


def _megabytes(field: str) -> float:
    found = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) * 1024 / 1e6


def _cost_here(name: str, rows: int, noise: float) -> Cost:
    split = friedman(rows, noise)
    warm = warm_up(name, split.task)
    before = _megabytes("VmRSS")
    fit = timed(name, split)
    peak, error = _megabytes("VmHWM"), score(fit.answers, split)["error"]
    return Cost(error, fit.seconds, peak, peak - before, warm.has_compiled or fit.has_compiled)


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
    short, long, noiseless = costs = [cost(name, *case) for case in cases]
    header = ("rows", "noise", "test RMSE", "processor seconds", "peak MB", "MB added by the fit")
    lines = [
        [
            f"{rows:,}",
            f"{noise:g}",
            figure(measured.error),
            f"{measured.seconds:.1f}",
            f"{measured.peak_megabytes:.0f}",
            f"{measured.added_megabytes:.0f}",
        ]
        for (rows, noise), measured in zip(cases, costs, strict=True)
    ]
    slower, larger = long.seconds / short.seconds, long.peak_megabytes / short.peak_megabytes
    per_row = (noiseless.seconds / NOISELESS_ROWS) / (short.seconds / ROWS)
    targets = [
        (f"Under 5 s for {ROWS:,} rows", f"{short.seconds:.1f} s", short.seconds < 5),
        (f"At most {GROWTH}x the time for {GROWTH}x the rows", f"{slower:.1f}x", slower <= GROWTH),
        (f"At most {GROWTH}x the peak memory for them", f"{larger:.1f}x", larger <= GROWTH),
        (
            f"Without noise, no more time for each row than at {ROWS:,} rows",
            f"{per_row:.2f}x",
            per_row <= 1,
        ),
    ]
    met = [(target, measured, verdict(is_met)) for target, measured, is_met in targets]
    return f"{table(header, lines)}\n\n{table(('target', 'measured', 'result'), met)}"
