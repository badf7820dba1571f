"""Without a GPU: the loop at width 1 is in the contract tests, and here every rule becomes PTX."""

import re

import pytest
from click.testing import CliRunner

from fastnn.cli import main
from fastnn.engine import Execution, cuda_driver, setup
from fastnn.engine.loop import trial_loop
from fastnn.errors import FastnnError
from fastnn.lanes.llvm.ptx import ptx
from fastnn.lanes.structs import Format
from fastnn.rules.registry import RULES
from tests.support import bits, experiment, train


def has_gpu():
    try:
        cuda_driver.activate()
    except FastnnError:
        return False
    return True


SINGLE = ("adam:mode=online", "adam:batch=3:schedule=cosine")


@pytest.mark.parametrize(
    ("rule", "dtype", "hidden"),
    [
        *((name, "float64", None) for name in (*RULES, "bp:eta1=1")),
        *((spec, "float32", None) for spec in SINGLE),
        ("ekf", "float64", 50),
    ],
)
def test_rule_compiles_to_ptx_with_nothing_fused_unasked(rule, dtype, hidden):
    (batch,) = experiment("xor", rule=rule, dtype=dtype, hidden=hidden).batches
    body = trial_loop(batch.update, batch.rule.params)[0]
    layout = setup.layout(batch, Format(dtype, 1, 32))
    code = ptx(body, layout, layout.static_table(setup.shared_fields(batch)), rule == "bp")
    used = set(re.findall(r"\b((?:add|sub|mad|fma|div|rcp|sqrt)[.\w]*)\.f(?:32|64)\b", code))
    # Only a sum without a rounding mode can be fused with a product.
    assert {"add.rn", "fma.rn", "div.rn"} <= used
    assert used <= {"add.rn", "sub.rn", "fma.rn", "div.rn", "rcp.rn", "sqrt.rn"}
    assert ".entry fastnn_kernel(" in code and "vote.sync.ballot" in code
    assert ".func" not in code  # a call would hide the sizes, and which memory it is


@pytest.mark.skipif(has_gpu(), reason="there is a GPU")
def test_without_a_gpu_the_sweep_says_what_is_missing(tmp_path):
    result = CliRunner().invoke(main, ["sweep", "xor", "--device", "cuda", "-o", tmp_path / "x.h5"])
    assert result.exit_code == 1
    assert re.search("needs (the cuda extra|an NVIDIA GPU)", result.stderr)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not has_gpu(), reason="needs a GPU")
def test_a_gpu_gives_the_same_bits():
    options = {"rule": ("bp", "cg"), "trials": 500, "max_epochs": 200}
    gpu, cpu = train("xor", Execution(device="cuda", block=77), **options), train("xor", **options)
    assert bits(gpu) == bits(cpu)
    assert gpu.steps.tolist() == cpu.steps.tolist()
