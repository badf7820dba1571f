"""Kernel code gives the same bits as plain Python, where every index is checked."""

import os
import subprocess
import sys

import numpy as np
import pytest

from fastnn.engine import Execution
from fastnn.network import HIDDEN_ACTIVATIONS
from fastnn.rules.registry import RULES
from tests.rules.test_plugins import edited
from tests.support import bits, train

X = np.random.default_rng(0).uniform(-1, 1, (26, 4))
Y = 0.5 + 0.4 * np.sin(2 * X[:, :2])


def assert_same(problem, width=1, **options):
    options = {"hidden": 3, "trials": 1, "max_epochs": 2} | options
    plain = train(problem, Execution(interpreted=True, width=width), **options)
    compiled = train(problem, **options)
    assert bits(plain) == bits(compiled)
    assert all(map(np.array_equal, plain.histories, compiled.histories))


@pytest.mark.parametrize("rows", [3, 26])
@pytest.mark.parametrize("rule", [*RULES, "lm:regularization=bayes", "adam:mode=online"])
def test_each_rule(rule, rows):
    assert_same((X[:rows], Y[:rows]), rule=rule)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("activation", HIDDEN_ACTIVATIONS)
def test_each_activation_and_initialiser_with_early_stopping(activation, dtype):
    options = {"activation": activation, "dtype": dtype, "hidden": "2x2", "data": {}}
    inits = ("normal:1", "glorot", "nguyen-widrow")
    assert_same((X, np.where(X[:, 0] > 0, "a", "b")), rule="bp", init=inits, **options)


@pytest.mark.parametrize("order", ["shuffled", "given"])
def test_mini_batches_on_a_schedule(order):
    rule = f"adam:batch=6:order={order}:schedule=cosine:nesterov=yes:weight_decay=0.1:eta1=0.1"
    assert_same((X[:9], np.c_[Y[:9], X[:9]]), width=2, trials=2, rule=rule)


@pytest.mark.parametrize("width", [1, 2])
def test_a_large_filter(width):
    assert_same((X[:5], Y[:5]), width=width, rule="ekf", hidden=25, max_epochs=1)


def test_lanes_that_are_masked_and_refilled():
    assert_same((X[:3], Y[:3]), width=2, rule=("cg", "lm"), trials=3, goal="sse=0.02")


def test_the_padding_of_the_weights_is_out_of_bounds(tmp_path):
    plugin = edited(tmp_path, ("range(at.n)", "range(at.n + 1)"))
    with pytest.raises(IndexError, match="index 17 is outside downhill"):
        train("xor", Execution(interpreted=True), plugin=plugin, rule="nesterov")


def test_a_rule_prints_under_numbas_switch_without_importing_it(tmp_path):
    plugin = edited(tmp_path, ("    rate =", '    print(f"{at.epoch} {at.loss:.1f}")\n    rate ='))
    script = (
        "import sys, fastnn;"
        f"fastnn.sweep('xor', plugin={plugin!r}, rule='nesterov', trials=1, max_epochs=2);"
        "print('numba' in sys.modules)"
    )
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.splitlines() == ["0 1.0", "1 1.0", "False"]


def test_breakpoint_stops_inside_a_rule(tmp_path):
    plugin = edited(tmp_path, ("    for k", "    breakpoint()\n    for k"))
    words = f"-m fastnn sweep xor --plugin {plugin} --rule nesterov --trials 1 --max-epochs 1"
    session = {
        "input": "float(rate)\nprint(p)\nc\n",
        "env": os.environ | {"NUMBA_DISABLE_JIT": "1"},
    }
    printed = subprocess.check_output([sys.executable, *words.split()], text=True, **session)
    assert "(Pdb) 0.5" in printed and "eta=2.0" in printed


def test_the_matrix_helpers_take_vectors_that_fill_no_whole_tile(tmp_path):
    uses = (
        "    add_outer_products(s.m, at.n, 1.0, at.downhill, 1)\n"
        "    multiply(s.m, at.n, at.downhill, s.out, 1)\n    rate = trace(s.m, at.n) + s.out[0] +"
    )
    changes = (
        ("from typing", "from fastnn.rules.symmetric import *\nfrom typing"),
        ("import PerWeight,", "import PerWeight, WorkPerWeight,"),
        ("    velocity:", "    m: Triangle\n    out: WorkPerWeight\n    velocity:"),
        ("    rate =", uses),
    )
    assert_same((X[:3], Y[:3]), plugin=edited(tmp_path, *changes), rule="nesterov")
