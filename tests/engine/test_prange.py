"""Sweeps under the `prange` launcher, on each of Numba's threading layers."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from fastnn.engine import Execution, threads
from fastnn.errors import InputError
from tests.rules.test_plugins import EXAMPLE
from tests.support import on_posix, train

PRELUDE = """
import multiprocessing, sys
from concurrent.futures import ThreadPoolExecutor
from fastnn.engine import Execution, cpu, threads
from tests.support import bits, train

def sweep(count):
    options = {"rule": ("bp", "cg"), "trials": 400, "max_epochs": 200, "record": 0}
    return bits(train("xor", Execution(count, block=64), **options))

def counted(*arguments, launch=threads._launch):
    launches.append(1)
    return launch(*arguments)

expected, launches = sweep(1), []
threads._launch, threads.SECONDS_BEFORE_PRANGE = counted, 0
"""


@pytest.fixture(params=["workqueue", "omp"])
def python(request):
    pytest.importorskip(
        f"numba.np.ufunc.{request.param.replace('omp', 'omppool')}", exc_type=ImportError
    )
    environment = os.environ | {"NUMBA_THREADING_LAYER": request.param, "NUMBA_NUM_THREADS": "3"}

    def start(script):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, "-W", "ignore", "-c", PRELUDE + script]
        return subprocess.Popen(command, env=environment, cwd=EXAMPLE.parents[2], **pipes)

    return start


@on_posix
def test_threads_and_forked_children_give_the_same_bits(python):
    child = python("""
assert sweep(None) == sweep(None) == expected and launches
with ThreadPoolExecutor(3) as pool:
    assert list(pool.map(sweep, [2, 3, 2, 3, 7])) == [expected] * 5
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(sweep, [2, 3]).get(120) == [expected] * 2
assert sweep(2) == expected
""")
    assert (child.communicate(timeout=300)[1], child.returncode) == ("", 0)


@on_posix
def test_ctrl_c_stops_endless_trials(python):
    child = python("""
from fastnn.cli import main
sweep(2)
def announced(*arguments):
    print(flush=True)
    return counted(*arguments)
threads._launch = announced
main("sweep xor --rule adam:mode=online --goal none --max-epochs 1e12 --quiet".split())
""")
    assert child.stdout.readline() == "\n"
    child.send_signal(signal.SIGINT)
    assert "Traceback" not in child.communicate(timeout=60)[1] and child.returncode == 130


def test_a_small_sweep_does_not_load_numba():
    script = "import sys, fastnn; fastnn.sweep('xor', threads=2); print('numba' in sys.modules)"
    runs = [subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2)]
    assert runs[1] == "False\n"  # the first may have had to compile


def test_numbas_variable_sets_the_default_threads(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "5")
    assert (Execution().thread_count, Execution(2).thread_count) == (5, 2)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "many")
    with pytest.raises(InputError, match="NUMBA_NUM_THREADS"):
        assert Execution().thread_count


@pytest.mark.parametrize(
    ("epochs", "held_out", "calls"), [(5, 1, 0), (10**5, 1, 1), (40, 10**6, 1)]
)
def test_only_a_moments_work_is_done_on_the_callers_thread(epochs, held_out, calls, monkeypatch):
    """That thread must hear Ctrl-C, and many validation rows make every epoch long."""
    handed_over, start = [], threads.Threads.start
    monkeypatch.setattr(threads.Threads, "start", lambda s, c: handed_over.extend(c) or start(s, c))
    x = np.random.default_rng(0).random((20 + held_out, 1))
    options = {"rule": "bp:eta=1e-9", "hidden": 1, "trials": 1, "patience": 0, "record": 0}
    data = {"validation": (x[20:], x[20:])}
    train((x[:20], x[:20]), data=data, max_epochs=epochs, **options)
    assert min(len(handed_over), 1) == calls
