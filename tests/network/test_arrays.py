import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastnn.errors import InputError
from fastnn.network import ACTIVATIONS, HIDDEN_ACTIVATIONS, Network
from fastnn.network.arrays import forward, gradient, jacobian, loss
from tests.reference.network import Net


def case(network, rows, seed=0):
    random = np.random.default_rng(seed)
    y = np.eye(network.sizes[-1])[random.integers(network.sizes[-1], size=rows)]
    return random.normal(size=network.n_weights), random.normal(size=(rows, network.sizes[0])), y


@pytest.mark.parametrize("output", ACTIVATIONS)
@pytest.mark.parametrize("hidden", HIDDEN_ACTIVATIONS)
def test_derivatives_agree_with_finite_differences(hidden, output):
    network = Network((3, 4, 2, 3), hidden, output)
    w, x, y = case(network, 6)
    nudges = 1e-6 * np.eye(len(w))
    slopes = loss(network, w + nudges, x, y, 1.3, 0.1) - loss(network, w - nudges, x, y, 1.3, 0.1)
    np.testing.assert_allclose(gradient(network, w, x, y, 1.3, 0.1), slopes / 2e-6, 1e-6, 1e-6)
    changes = forward(network, w + nudges, x, 1.3) - forward(network, w - nudges, x, 1.3)
    expected = changes.reshape(len(w), -1).T / 2e-6
    np.testing.assert_allclose(jacobian(network, w, x, 1.3), expected, 1e-6, 1e-7)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(1, 7), min_size=2, max_size=6),
    st.sampled_from(HIDDEN_ACTIVATIONS),
    st.sampled_from(list(ACTIVATIONS)),
    st.integers(1, 13),
)
def test_any_shape_agrees_with_the_reference(sizes, hidden, output, rows):
    network, net = Network(sizes, hidden, output), Net(tuple(sizes), hidden, output, 0.8)
    w, x, y = case(network, rows)
    w /= 2
    np.testing.assert_allclose(forward(network, w, x, 0.8), net.forward(w, x), 1e-10, 1e-13)
    np.testing.assert_allclose(jacobian(network, w, x, 0.8), net.jacobian(w, x), 1e-9, 1e-12)
    np.testing.assert_allclose(loss(network, w, x, y, 0.8), net.loss(w, x, y), 1e-10, 1e-13)
    np.testing.assert_allclose(
        gradient(network, w, x, y, 0.8), -2 * net.downhill(w, x, y), 1e-9, 1e-11
    )


def test_many_rows_and_many_weight_vectors():
    network = Network((2, 3, 2))
    _, x, _ = case(network, 2500)
    weights = np.random.default_rng(1).normal(size=(11, network.n_weights))
    expected = [Net((2, 3, 2)).forward(w, x) for w in weights]
    np.testing.assert_allclose(forward(network, weights, x), expected)


def test_saturated_inputs_stay_finite():
    network, x = Network((1, 1)), [[-800.0], [800.0]]
    np.testing.assert_allclose(forward(network, [0, 1], x), [[0], [1]], atol=1e-100)
    assert np.isfinite(gradient(network, [0, 1], x, [[1], [0]])).all()


def test_wrong_shapes_are_named():
    with pytest.raises(InputError, match=r"w has shape \(3,\), but a 1-1 network needs rows of 2"):
        forward(Network((1, 1)), [0, 1, 2], [[1]])
    with pytest.raises(InputError, match="x has 1 rows, but y has 2"):
        loss(Network((1, 1)), [0, 1], [[1]], [[1], [2]])
