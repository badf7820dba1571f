import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastnn.engine.inspection import search_at
from fastnn.errors import InputError
from fastnn.network.arrays import loss
from fastnn.rules.search_arrays import v_search
from tests.reference.search import v_search as reference_search
from tests.support import PAPER, experiment, train

LINES = {
    "bowl ahead": lambda t: (t - 3.7) ** 2,
    "bowl behind": lambda t: (t + 0.02) ** 2,
    "bowl within the first step": lambda t: abs(t - 3e-9),
    "start at the minimum": abs,
    "flat": lambda t: 1.0,
    "unbounded": lambda t: -t,
    "many minima": lambda t: math.cos(5 * t + 1) + 0.01 * t * t,
    "NaN beyond a wall": lambda t: -t if t < 2 else math.nan,
    "minus infinity beyond a wall": lambda t: -t if t < 2 else -math.inf,
    "non-finite but at the start": lambda t: math.inf if t else 0.0,
    "non-finite at the start": lambda t: (t - 1) ** 2 if t else math.nan,
}


@pytest.mark.parametrize("line", LINES)
def test_tries_the_same_points_as_the_reference(line):
    found, (step, tried) = v_search(LINES[line]), reference_search(LINES[line])
    assert (found.step, found.tried.tolist()) == (step, tried)


def test_steps_on_awkward_lines():
    step = {name: v_search(line).step for name, line in LINES.items()}
    assert step["bowl ahead"] == pytest.approx(3.7, abs=1e-3)
    assert step["bowl behind"] == pytest.approx(-0.02, abs=1e-3)
    assert step["flat"] == 1e-5
    assert 1e20 < step["unbounded"] < 3e20
    assert step["start at the minimum"] == step["non-finite but at the start"] == 0
    assert 2 - 1e-3 < step["NaN beyond a wall"] == step["minus infinity beyond a wall"] < 2
    assert math.cos(5 * step["many minima"] + 1) < -0.999


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.floats(-5, 5), min_size=4, max_size=4), st.floats(1e-7, 1), st.floats(1e-6, 1))
def test_agrees_with_the_reference_on_any_wave(c, alpha0, alpha_solv):
    def phi(t):
        return c[0] * math.sin(c[1] * t + c[2]) + abs(c[3]) * t * t

    limits = {"alpha0": alpha0, "alpha_solv": alpha_solv}
    found = v_search(phi, **limits)
    assert (found.step, found.tried.tolist()) == reference_search(phi, **limits)
    assert phi(found.step) <= phi(0)


@pytest.mark.parametrize("rule", ["cg", "bfgs"])
def test_an_epochs_search_can_be_seen_again(rule):
    options = PAPER | {"rule": rule, "trials": 3, "record_what": "weights"}
    history = train("xor", **options).histories[2]
    batch = experiment("xor", **options).batches[0]
    search = search_at(batch, 0, 2, epoch=3)
    assert search.start.tolist() == history[2, 3:].tolist()
    assert search.losses.min() == history[3, 2]
    assert len(search.tried) == history[3, 1] - history[2, 1] - 1
    assert loss(batch.network, history[3, 3:], *batch.patterns.parts["train"], 2.5) == history[3, 2]
    with pytest.raises(InputError, match="ended after"):
        search_at(batch, 0, 2, epoch=20_000)


def test_a_search_along_a_kept_line_can_be_seen_again():
    options = {"rule": "bfgs", "trials": 2, "max_epochs": 12, "record_what": "weights"}
    history, batch = train("iris", **options).histories[1], experiment("iris", **options).batches[0]
    for epoch in range(1, 13):
        search = search_at(batch, 0, 1, epoch)
        assert len(search.tried) == history[epoch, 1] - history[epoch - 1, 1] - 1
        np.testing.assert_allclose(
            search.start + search.step * search.direction, history[epoch, 3:]
        )
        assert search.losses.min() == pytest.approx(history[epoch, 2], rel=1e-12)


@pytest.mark.parametrize("rule", ["cg", "bfgs"])
def test_rounding_on_a_kept_line_does_not_keep_a_trial_going(rule):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(50, 6)), random.normal(size=(50, 1))
    results = train((x, y), rule=rule, hidden=0, trials=200, max_epochs=2000, record="none")
    assert set(results.outcome) == {"stalled"}
