"""Times the Dask back end against local threads, on loopback: python -m bench.cluster"""

import json
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import click
from distributed import Client, LocalCluster

import fastnn

XOR = {"rule": "bp:eta=0.8:momentum=0.8", "hidden": 4, "slope": 2.5, "init": "uniform:0.1"}
SMALL_BLOCKS = 500


def _sweep(folder: str, trials: int, **options: Any) -> tuple[float, float]:
    """Seconds from the call to the closed file, and this process's CPU seconds."""
    path = Path(folder, "sweep.h5")
    path.unlink(missing_ok=True)
    began, cpu = time.perf_counter(), time.process_time()
    fastnn.sweep("xor", trials=trials, output=path, quiet=True, **XOR | options).close()
    return time.perf_counter() - began, time.process_time() - cpu


@click.command()
@click.option("--seconds", default=30.0, help="Length of the sweep on local threads.")
@click.option("--workers", default=2, help="Workers of one thread each, and local threads.")
@click.option("--rounds", default=3, help="Runs of each, in turn. The medians count.")
def main(seconds: float, workers: int, rounds: int) -> None:
    """The caller's CPU time includes the scheduler's, which runs in its process."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with tempfile.TemporaryDirectory() as folder:
        _sweep(folder, 100)
        trials = int(300_000 * seconds / _sweep(folder, 300_000, threads=workers)[0])
        runs = []
        for _ in range(rounds):
            local, _ = _sweep(folder, trials, threads=workers)
            with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster) as client:
                _sweep(folder, 1000, scheduler=client)
                empty = _sweep(folder, SMALL_BLOCKS, scheduler=client, block=1, max_epochs=0)[1]
                runs.append((local, *_sweep(folder, trials, scheduler=client), empty))
    local, remote, caller, empty = map(statistics.median, zip(*runs, strict=True))
    figures = {
        "trials": trials,
        "local_seconds": local,
        "cluster_seconds": remote,
        "share_of_local": local / remote,
        "share_in_each_round": [run[0] / run[1] for run in runs],
        "caller_ms_a_block": 1000 * empty / SMALL_BLOCKS,
        "caller_us_a_trial": 1e6 * caller / trials,
        "workers_fed_with_xor": workers * local / caller,
    }
    click.echo(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
