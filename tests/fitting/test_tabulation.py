"""Reading the first layer's sums from tables gives what multiplying gives."""

import numpy as np
import pytest

from fastnn.fitting.features import Curve, Lookup, encode
from fastnn.fitting.tabulation import tabulate
from fastnn.network import Network
from tests.reference.network import Net

RANDOM = np.random.default_rng(0)
EDGES = np.sort(RANDOM.normal(size=9))
FEATURES = [
    *(Curve(0, EDGES[k : k + 2], np.array([-0.3, 0.9]), 0.1 * k) for k in range(8)),
    *(Lookup(1, np.eye(4)[k] - 0.25, 0.2 * k, -0.4) for k in range(4)),
    Curve(0, np.zeros(1), np.zeros(1), 1.0),
    *(Curve(2, np.array([k, k + 1.0]), np.array([0.0, 1]), 0.5, 7.0) for k in range(7)),
    Curve(2, np.array([-50.0, 50]), np.array([-1.0, 1]), 0.0),
]


def rows():
    """With gaps, an unknown category, cells on the knots and beyond them, and a part-full tile."""
    amounts = [*EDGES, -9, 9, np.nan, *RANDOM.normal(size=31)]
    categories = np.resize([0, 1, 2, 3, -1, np.nan, 3], len(amounts))
    days = np.resize([-1e-17, 7, np.nan, *RANDOM.uniform(-60, 60, 14)], len(amounts))
    return np.column_stack([amounts, categories, days])


@pytest.mark.parametrize(
    ("above", "output"), [((1,), "linear"), ((3,), "softmax"), ((6, 5, 2), "linear")]
)
def test_tables_give_the_networks_outputs(above, output):
    net, values = Net((len(FEATURES), *above), "tanh", output), rows()
    weights = RANDOM.normal(size=(11, net.n_weights))
    found = tabulate(FEATURES, Network(net.sizes, "tanh", output), weights).forward(values)
    wanted = [net.forward(w, encode(FEATURES, values)) for w in weights]
    np.testing.assert_allclose(found, wanted, rtol=0, atol=1e-12)


def test_few_features_and_long_tables_are_multiplied_out():
    long = [Lookup(0, RANDOM.normal(size=1000), 0.0, 0.0) for _ in range(5)]
    for features in (FEATURES[7:9], long):
        network = Network((len(features), 1), "tanh", "linear")
        assert tabulate(features, network, np.ones((1, network.n_weights))) is None
