from typing import Annotated

import numpy as np
import pytest

from fastnn.lanes import Lanes, Size, Vector, fill, kernel
from fastnn.lanes.elementary import clamp, exp, log
from fastnn.lanes.primitives import tail
from fastnn.network import Network, Shape
from fastnn.network.activations import ACTIVATIONS, activate, argument_form
from fastnn.network.stacks import run_stack

EXACT = {
    "exp": np.exp,
    "logistic": lambda x: 1 / (1 + np.exp(-x)),
    "tanh": np.tanh,
    "log": lambda x: np.log(np.abs(x)),
}


LOGISTIC, TANH = map(list(ACTIVATIONS).index, ("logistic", "tanh"))


class Functions:
    x: Lanes
    results: Annotated[Vector, Size(lambda shape: 4)]


@kernel
def _evaluate(run):
    run.results[0] = exp(run.x)
    for place in range(1, 3):
        kind = LOGISTIC if place == 1 else TANH
        scale, limit = argument_form(kind, fill(run.x, 1.0))
        run.results[place] = clamp(run.x * scale, limit)
        activate(kind, tail(run.results, place), 1)
    run.results[3] = log(abs(run.x))


def evaluate(x, dtype):
    shape = Shape(Network((1, 1)), 1, dtype)
    (results,) = run_stack(_evaluate, Functions, shape, {}, {"x": np.c_[x]}, ["results"])
    return dict(zip(EXACT, results.T, strict=True))


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("name", EXACT)
def test_error_in_ulps(name, dtype):
    random = np.random.default_rng(0)
    reach = 300 if dtype == "float64" else 40
    x = random.choice([-1, 1], 100_000) * np.exp(random.uniform(-30, np.log(reach), 100_000))
    x = x.astype(dtype)
    exact = EXACT[name](x.astype(np.longdouble))
    ulps = np.abs(evaluate(x, dtype)[name] - exact) / np.spacing(np.abs(exact).astype(dtype))
    # Far down an exponential's tail, one rounding of the argument is itself |x| ulps of the result.
    tail = {"exp": np.abs(x), "logistic": np.maximum(-x, 0)}.get(name, 0)
    assert (ulps <= 4 + 1.5 * tail).all(), ulps.max()


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_extremes_stay_finite_and_nan_stays_nan(dtype):
    found = evaluate([-np.inf, -800, 0, 800, np.inf, np.nan], dtype)
    np.testing.assert_allclose(found["logistic"], [0, 0, 0.5, 1, 1, np.nan], atol=1e-17)
    np.testing.assert_array_equal(found["tanh"], [-1, -1, 0, 1, 1, np.nan])
    assert np.isfinite(found["exp"][:-1]).all()
    assert np.isnan([found["exp"][-1], found["log"][-1]]).all()
