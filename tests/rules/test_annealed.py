"""The rule of `fit`, step by step against plain NumPy."""

import numpy as np
import pytest

from fastnn.engine import Execution, run_work
from fastnn.engine.batch import Batch, Parts, Recording, Stopping, Work
from fastnn.network import Network
from fastnn.network.initial import GIVEN
from fastnn.rules.annealed import RULE
from tests.reference.network import Net
from tests.support import bits, collect

ROWS, EPOCHS, BATCHES = 70, 12, (slice(0, 36), slice(36, 70))
LEFT_OUT = np.array([[0, 0], [1, 1], [1, 9], [3, 3]], float)
RANDOM = np.random.default_rng(0)
X, FOLD, WEIGHT = RANDOM.normal(size=(ROWS, 2)), np.arange(ROWS) % 3.0, RANDOM.uniform(0, 2, ROWS)
Y = np.eye(2)[(X[:, 0] > X[:, 1]).astype(int)]
STARTS = RANDOM.normal(size=(4, 17))


def trained(output, execution, y=Y):
    same = {"slope": 1, "init": GIVEN, "init_scale": 1, "eta": 0.05, "penalty": 0.02, "clip": 0.6}
    same |= {"epochs": EPOCHS, "lasso": 0.03}
    numbers = {name: np.full(4, float(value)) for name, value in same.items()}
    numbers |= {"first_left_out": LEFT_OUT[:, 0], "last_left_out": LEFT_OUT[:, 1]}
    parts, members = Parts({"train": (X, y)}, True, {"fold": FOLD, "weight": WEIGHT}), np.arange(4)
    network, stopping = Network((2, 3, 2), "tanh", output), Stopping("none", 0.0, EPOCHS)
    batch = Batch(
        *(RULE, RULE.plan, {}, network, members, numbers, 0, parts, stopping, Recording()),
        *(0, "float64", STARTS),
    )
    return collect(run_work([Work(batch, members, members, np.ones(4, int))], execution))


def reference(net, w, first, last):
    weight = WEIGHT * ((first > FOLD) | (last < FOLD))
    is_link = np.ones(17, bool)
    is_link[[0, 3, 6, 9, 13]] = False
    mean = square = 0
    for step, rows in enumerate(BATCHES * EPOCHS, 1):
        out = net.forward(w, X[rows])
        pull = np.clip(Y[rows] - out, -0.6, 0.6) * weight[rows, None]
        g = net.downhill(w, X[rows], out + pull) / 35 - 0.02 * w * is_link
        g -= 0.03 * np.clip(100 * w, -1, 1) * is_link * (np.arange(17) < 9)
        mean, square = mean + (g - mean) / 10, square + (g * g - square) / 100
        done = step / (2 * EPOCHS)
        w = w + 0.05 * min(done / 0.05, (1 - done) / 0.95) * mean / (np.sqrt(square) + 1e-8)
    return w


@pytest.mark.parametrize("output", ["linear", "softmax"])
def test_it_follows_its_formula(output):
    net = Net((2, 3, 2), "tanh", output)
    expected = [reference(net, w, *folds) for w, folds in zip(STARTS, LEFT_OUT, strict=True)]
    np.testing.assert_allclose(trained(output, Execution(1)).weights, expected, atol=1e-9)


def test_a_lane_learns_nothing_from_the_folds_that_it_leaves_out():
    other = np.where((FOLD == 1)[:, None], 1 - Y, Y)
    before, after = (trained("linear", Execution(1), y).weights for y in (Y, other))
    assert (before == after).all(axis=1).tolist() == [False, True, True, False]


def test_plain_python_gives_the_same_bits():
    plain = trained("linear", Execution(interpreted=True, width=4))
    assert bits(plain) == bits(trained("linear", Execution(2)))
