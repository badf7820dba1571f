import numpy as np
import pytest

from fastnn.analysis import sections
from fastnn.analysis.curvature import eigenvalues, hessian, verdict
from fastnn.analysis.objective import Objective
from fastnn.analysis.surface import error_surface, principal_plane, weight_name, weight_plane
from fastnn.errors import InputError
from fastnn.network import Network, arrays
from tests.reference.network import Net

XOR = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([[0.0], [1], [1], [0]])


def judged(objective, w):
    w = np.asarray(w, float)
    return verdict(objective, w, eigenvalues(objective, w))


@pytest.mark.parametrize(
    "units",
    [
        *[("logistic", "logistic"), ("tanh", "softmax"), ("softsign", "linear")],
        *[("relu", "tanh"), ("linear", "softsign"), ("tanh", "relu")],
    ],
)
def test_hessian_agrees_with_second_differences_of_the_reference_loss(units):
    random, sizes = np.random.default_rng(0), (2, 3, 2, 2)
    reference, h = Net(sizes, *units, slope=1.5), 1e-4
    x, y = random.normal(size=(7, 2)), np.eye(2)[random.integers(2, size=7)]
    w, steps = random.normal(size=reference.n_weights), h * np.eye(reference.n_weights)

    def across(a, b):
        signs = [(1, 1), (1, -1), (-1, 1), (-1, -1)]
        return sum(i * j * reference.loss(w + i * a + j * b, x, y, 0.3) for i, j in signs)

    expected = np.array([[across(a, b) for a in steps] for b in steps]) / (4 * h * h)
    found = hessian(Objective(Network(sizes, *units), x, y, 1.5, 0.3), w)
    assert found == pytest.approx(expected, abs=1e-4 * np.abs(expected).max())


def test_a_linear_network_has_the_hessian_of_least_squares():
    objective = Objective(Network((2, 1), output_activation="linear"), *XOR)
    design = np.column_stack([np.ones(4), XOR[0]])
    assert hessian(objective, [1, 2, 3]) == pytest.approx(2 * design.T @ design)
    assert judged(objective, [0.5, 0, 0]) == "minimum"
    assert judged(objective, [0, 0, 0]) == "slope"


def test_a_kink_of_relu_is_not_curvature():
    objective = Objective(Network((2, 1, 1), "relu", "linear"), *XOR)
    assert np.abs(hessian(objective, [0, 1, 1, 0.3, 1])).max() < 100


def test_verdicts():
    # With no weights but the output's bias, the pairs of layers curve both ways.
    x, y = np.array([[-1.0], [0], [1]]), np.array([[-1.0], [0], [1]])
    line = Objective(Network((1, 1, 1), "tanh", "linear"), x, y)
    assert judged(line, [0, 0, 0, 0]) == "saddle"
    assert eigenvalues(line, np.array([0, 0.04, 0, 0.02]))[0] < -1
    assert judged(line, [0, 0.04, 0, 0.02]) == "slope"
    assert judged(Objective(Network((2, 1)), *XOR), np.full(3, 100.0)) == "flat"
    assert judged(line, [0, 1, 1e200, 0]) == "overflow"


@pytest.mark.parametrize("seed", range(5))
def test_a_relu_network_at_zero_loss_is_a_minimum(seed):
    random, reference = np.random.default_rng(seed), Net((3, 4, 1), "relu", "linear")
    w, x = random.normal(size=reference.n_weights), random.normal(size=(40, 3))
    w[0] = -x[0] @ w[1:4]  # a row on a kink
    network = Network((3, 4, 1), "relu", "linear")
    objective = Objective(network, x, arrays.forward(network, w, x))
    assert eigenvalues(objective, w)[0] > -1e-9
    assert judged(objective, w) == "minimum"


def dip(t, centre):
    return np.exp(-((np.log1p(t) - np.log1p(centre)) ** 2) * 9)


@pytest.mark.parametrize(
    ("phi", "kind"),
    [
        (lambda t: 1 + 0 * t, "flat"),
        (lambda t: 0 * t, "flat"),
        (lambda t: 1 + np.tanh(t) ** 2 - 1e-4 * dip(t, 0.001), "flat"),
        (lambda t: 1 - np.tanh(t) / 2, "no minimum"),
        (lambda t: 1 - np.tanh(t) / 2 - 1e-4 * dip(t, 1e3), "no minimum"),
        (lambda t: (t - 1) ** 2, "one minimum"),
        (lambda t: np.where(t < 5, 1 - t / 10, np.nan), "one minimum"),
        (lambda t: 1 - dip(t, 5) / 4 - dip(t, 500) / 2, "several minima"),
    ],
)
def test_kinds_of_section(phi, kind):
    assert sections.classify(phi(sections.DISTANCES)) == kind


def test_a_surface_holds_the_loss_at_its_coordinates():
    network, path = Network((2, 2, 1)), np.random.default_rng(0).normal(size=(5, 9))
    plane = weight_plane(network, (7, 2), path[-1], "at the end")
    assert plane.project(path) == pytest.approx(path[:, [7, 2]])
    surface = error_surface(Objective(network, *XOR), plane, path, size=6)
    point = path[-1].copy()
    point[[7, 2]] = surface.a[4], surface.b[1]
    assert surface.loss[1, 4] == pytest.approx(Net((2, 2, 1)).loss(point, *XOR))
    assert surface.a[0] < path[:, 7].min() < path[:, 7].max() < surface.a[-1]


def test_the_principal_plane_holds_a_planar_path():
    random = np.random.default_rng(0)
    path = 3 + random.normal(size=(30, 2)) @ random.normal(size=(2, 9))
    plane = principal_plane(path)
    assert plane.origin + plane.project(path) @ plane.axes == pytest.approx(path)
    spread = np.linalg.eigvalsh(np.cov(path.T))
    assert f"{spread[-1] / spread.sum():.1%}" in plane.names[0]


def test_weights_are_named_and_checked():
    network = Network((2, 4, 1))
    assert [weight_name(network, index) for index in (0, 5, 16)] == [
        "w[0]: bias of hidden unit 1",
        "w[5]: input 2 to hidden unit 2",
        "w[16]: unit 4 to output 1",
    ]
    for pair in [(1, 1), (0, 17), (-1, 2), (1,)]:
        with pytest.raises(InputError, match="two different weights from 0 to 16"):
            weight_plane(network, pair, np.zeros(17), "")
