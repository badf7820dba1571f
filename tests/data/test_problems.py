import subprocess
import sys

import numpy as np
import pytest

from tests.data.support import counts, fit, names, refusal


def test_xor_has_the_published_order():
    xor = fit("xor")
    assert xor.x.tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert xor.y.tolist() == [[0], [1], [1], [0]]
    assert (xor.task, xor.builtin, counts(xor)) == ("regression", True, [4, 0, 0])


def test_parity_holds_every_pattern_once():
    parity = fit("parity:5")
    assert (parity.x @ 2 ** np.arange(5)[::-1]).tolist() == list(range(32))
    assert parity.y[:, 0].tolist() == [n.bit_count() % 2 for n in range(32)]


def test_encoder_maps_each_unit_to_itself():
    encoder = fit("encoder:8")
    assert encoder.x.tolist() == encoder.y.tolist() == np.eye(8).tolist()


def test_iris_is_the_corrected_copy():
    iris = fit("iris")
    lengths = iris.input_scaling.undo(iris.x)
    np.testing.assert_allclose(lengths[[34, 37]], [[4.9, 3.1, 1.5, 0.2], [4.9, 3.6, 1.4, 0.1]])
    np.testing.assert_allclose(lengths.sum(axis=0), [876.5, 458.6, 563.7, 179.9])
    assert (iris.x.min(axis=0).tolist(), iris.x.max(axis=0).tolist()) == ([0] * 4, [1] * 4)
    assert iris.y.sum(axis=0).tolist() == [50, 50, 50]
    assert names(iris.targets)[0] == "species=setosa"


def test_spirals_mirror_each_other():
    spirals = fit("spirals")
    assert spirals.x.shape == (194, 2) and np.abs(spirals.x).max() == 1
    assert spirals.x[::2].tolist() == (-spirals.x[1::2]).tolist()
    np.testing.assert_allclose(6.5 * spirals.x[[0, -2]], [[0, 6.5], [0, 0.5]], atol=1e-9)
    assert spirals.y[:, 0].tolist() == [1, 0] * 97 and spirals.task == "classification"


def test_sine_is_one_period_and_moves_into_a_bounded_output():
    sine = fit("sine")
    np.testing.assert_allclose(sine.y, np.sin(np.pi * sine.x), atol=1e-10)
    assert (sine.x.min(), sine.x.max(), sine.y.min(), sine.y.max()) == (-1, 1, -1, 1)
    assert fit("sine", (-1, 1)).target_scaling.kind == "none"
    assert fit("sine", (0, 1)).y.min() == 0


def test_a_builtin_is_split_on_request():
    assert counts(fit("iris", split="60/20/20")) == [90, 30, 30]


@pytest.mark.parametrize("problem", ["parity", "parity:0", "parity:99", "parity:x", "encoder:1"])
def test_a_bad_size_names_the_legal_ones(problem):
    assert "with N from" in refusal(problem)


def test_a_misspelt_problem_gets_a_suggestion():
    assert "did you mean 'iris'" in refusal("irs")


def test_options_that_a_builtin_would_ignore_are_refused():
    assert "drop is for data files" in refusal("iris", drop="petal_width")
    assert "no classes" in refusal("sine", task="classification")


@pytest.mark.parametrize(
    "option",
    [{"task": "classify"}, {"scale_inputs": "z"}, {"split_seed": -1}, {"encoding": "rot13"}],
)
def test_a_bad_option_is_named(option):
    assert refusal("xor", **option).removeprefix("unknown ").startswith(f"{next(iter(option))} ")


def test_builtins_do_not_import_pandas():
    code = "import sys, fastnn.data as d; d.load('iris'); sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
