"""A sweep's best training error on NNbenchmark's tables, beside the published best and R's nnet."""

import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import fastnn
from bench.markdown import table

# As many as lie behind a published best: five runs of each of 60 methods.
STARTS = 300
# The same for every table.
SETTINGS: dict[str, Any] = {"split": "none", "trials": STARTS, "threads": 1}
# The published errors are rounded to this many decimals.
DECIMALS = 4


def sweep(frame: pd.DataFrame, hidden: int, **settings: Any) -> tuple[float, float]:
    """The best network's training RMSE, and the processor seconds of all the starts."""
    began = time.process_time()
    trials = fastnn.sweep(frame, target="y", hidden=hidden, quiet=True, **SETTINGS | settings)
    answers = fastnn.predict(trials, frame)["y"]
    seconds = time.process_time() - began
    return float(np.sqrt(np.mean((answers - frame["y"]) ** 2))), seconds


def nnet(path: Path, hidden: int, seed: int) -> tuple[float, float]:
    script = Path(__file__).with_name("nnet.R")
    command = ["Rscript", *map(str, (script, path, hidden, STARTS, seed))]
    error, seconds = map(float, subprocess.check_output(command, text=True).split())
    return error, seconds


def outcome(error: float, published: float) -> str:
    rounded = round(error, DECIMALS)
    return "beaten" if rounded < published else "matched" if rounded == published else "**missed**"


def markdown(folder: Path, seed: int) -> str:
    has_r = shutil.which("Rscript") is not None
    lines = []
    for entry in pd.read_csv(folder / "published.csv").itertuples():
        path = folder / f"{entry.dataset}.csv"
        frame = pd.read_csv(path)
        sweep(frame, entry.hidden, max_epochs=1)  # The warm-up compiles the kernel.
        runs = [sweep(frame, entry.hidden, seed=seed)]
        runs += [nnet(path, entry.hidden, seed)] if has_r else []
        line = [entry.dataset, str(entry.rows), str(entry.hidden), f"{entry.best_rmse:.4f}"]
        for error, seconds in runs:
            line += [f"{error:.4f}", f"{seconds:.2f}"]
        lines.append([*line, outcome(runs[0][0], entry.best_rmse)])
    header = ["table", "rows", "hidden units", "published best", "`sweep`", "seconds"]
    header += ["`nnet`", "seconds"] * has_r + ["published best is"]
    return table(header, lines) + (
        "" if has_r else "\n\nRscript was not found, so nnet did not run."
    )
