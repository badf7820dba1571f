import numpy as np
import pytest
from scipy import stats

from tests.reference.network import Net
from tests.reference.randomness import mix, uniform_weights
from tests.support import train


def starts(init, problem="iris", **options):
    options = {"rule": "bp", "hidden": 6, "trials": 400, "max_epochs": 0} | options
    return train(problem, init=init, **options).weights


def test_the_generator_is_splitmix64():
    assert [mix(1234567, i) for i in range(2)] == [6457827717110365317, 3203168211198807973]


def test_weights_depend_only_on_seed_trial_and_index():
    expected = [0.3 * uniform_weights(5, trial, 51) for trial in range(400)]
    np.testing.assert_array_equal(starts("uniform:0.3", seed=5), expected)
    np.testing.assert_array_equal(starts("uniform:0.3", seed=5, rule="lm"), expected)
    np.testing.assert_allclose(starts("uniform:0.3", seed=5, dtype="float32"), expected, 2e-7)


def test_draws_have_their_distributions():
    for init, law in (("uniform:2", stats.uniform(-2, 4)), ("normal:3", stats.norm(0, 3))):
        weights = starts(init)
        assert stats.kstest(weights.ravel(), law.cdf).pvalue > 0.001
        assert np.abs(np.corrcoef(weights.T) - np.eye(51)).max() < 0.25


def test_glorot_scales_by_each_layers_fans():
    layers = zip(*map(Net((4, 6, 3)).layers, starts("glorot")), strict=True)
    for matrices, fans in zip(map(np.array, layers), (10, 9), strict=True):
        assert not matrices[..., 0].any()
        assert 0.99 < np.abs(matrices).max() / np.sqrt(6 / fans) < 1


@pytest.mark.parametrize(
    ("activation", "slope", "steepness"), [("tanh", 1, 1), ("logistic", 1, 0.25), ("tanh", 2, 2)]
)
def test_nguyen_widrow_spreads_units_over_the_inputs_range(activation, slope, steepness):
    x = np.random.default_rng(0).uniform([0, -1, 5, -300], [1, 1, 6, 100], (30, 4))
    weights = starts("nguyen-widrow", (x, x[:, :3]), activation=activation, slope=slope)
    lower, upper = map(np.array, zip(*map(Net((4, 6, 3)).layers, weights), strict=True))
    middle, half_range = (x.max(axis=0) + x.min(axis=0)) / 2, np.ptp(x, axis=0) / 2
    length = 0.7 * 6 ** (1 / 4) / steepness
    np.testing.assert_allclose(np.linalg.norm(lower[..., 1:] * half_range, axis=-1), length)
    assert 0.99 < np.abs(lower[..., 0] + lower[..., 1:] @ middle).max() / length < 1
    assert 0.49 < np.abs(upper).max() < 0.5


def test_nguyen_widrow_is_quicker_than_small_weights_on_parity():
    options = {"rule": "bp", "trials": 200, "max_epochs": 2000, "record": 0}
    scaled, small = (train("parity:4", init=i, **options) for i in ("nguyen-widrow", "uniform:0.5"))
    assert np.median(scaled.epochs) < min(200, np.median(small.epochs) / 4)
