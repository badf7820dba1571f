"""Wall time of whole commands, with the cache of kernels empty and then full."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_TABLE = (
    "sweep xor --hidden 4 --slope 2.5 --init uniform:0.1 --goal sse=0.01 --max-epochs 10000 "
    "--rule bp:eta=0.8:momentum=0.8 --rule cg:beta=0.4,0 --rule h2 --rule hinf "
    "--trials 10000 --seed 1 -o xor.h5"
)
COMMANDS = {
    "--help": "--help",
    "sweep xor --trials 100": "sweep xor --trials 100",
    "the five-row table, 10,000 trials a row, to a file": _TABLE,
}
WARM_RUNS = 3


def time_commands(scratch: Path) -> Iterator[dict[str, Any]]:
    for number, (name, command) in enumerate(COMMANDS.items()):
        folder = scratch / f"shell{number}"
        folder.mkdir()
        cold, *warm = (_seconds(command, folder) for _ in range(1 + WARM_RUNS))
        yield {
            "name": name,
            "command": f"fastnn {command}",
            "cold_seconds": cold,
            "warm_seconds": statistics.median(warm),
        }


def _seconds(command: str, folder: Path) -> float:
    for output in folder.glob("*.h5"):
        output.unlink()
    arguments = [Path(sys.executable).with_name("fastnn"), *command.split()]
    environment = {**os.environ, "FASTNN_CACHE_DIR": str(folder / "cache")}
    began = time.perf_counter()
    done = subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"fastnn {command} failed: {done.stderr}")
    return time.perf_counter() - began
