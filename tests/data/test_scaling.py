import numpy as np
import pandas as pd
import pytest

from fastnn.data import Part
from tests.data.support import fit, refusal

X = np.random.default_rng(0).normal(1000, 50, size=(100, 2))
Y = X[:, :1] ** 2


def test_scaling_is_standard_and_sees_only_training_rows():
    dataset = fit((X, Y))
    for values in dataset.rows(Part.TRAIN):
        np.testing.assert_allclose(values.mean(axis=0), 0, atol=1e-12)
        np.testing.assert_allclose(values.std(axis=0), 1)
    held_out = (dataset.part != Part.TRAIN)[:, None]
    changed = fit((np.where(held_out, 1e9 * X, X), np.where(held_out, 0.5, Y)))
    for before, after in zip(dataset.rows(Part.TRAIN), changed.rows(Part.TRAIN), strict=True):
        assert before.tolist() == after.tolist()
    np.testing.assert_allclose(dataset.target_scaling.undo(dataset.y), Y)


@pytest.mark.parametrize("kind", ["standard", "minmax"])
@pytest.mark.parametrize("constant", [[0.0, 0.0], [0.1, 0.1], [0.3, 0.1 + 0.2], [1e300, 1e300]])
def test_a_constant_column_becomes_zero(kind, constant):
    dataset = fit((np.tile(constant, 50), Y), scale_inputs=kind)
    assert np.abs(dataset.x).max() < 1e-15


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_extreme_units_scale_like_any_other(size):
    np.testing.assert_allclose(fit((X * size, Y)).x, fit((X, Y)).x, atol=1e-12)


def test_a_span_past_float64_is_refused():
    assert "'x1' spans more" in refusal(([-1e308, 1e308], [0.5, 1]), scale_inputs="minmax")


def test_one_hot_inputs_stay_0_and_1():
    table = pd.DataFrame({"c": ["rare"] + ["usual"] * 99, "y": Y[:, 0]})
    assert np.unique(fit(table, target="y").x).tolist() == [0, 1]


def test_a_bounded_output_gets_targets_that_it_can_reach():
    y = fit((X, Y), (0, 1)).rows(Part.TRAIN)[1]
    assert (y.min(), y.max()) == (0, 1)


@pytest.mark.parametrize("kind", ["none", "standard"])
def test_targets_out_of_reach_are_refused(kind):
    message = refusal((X, Y), target_range=(-1, 1), scale_targets=kind)
    assert "target 'y1'" in message and 'scale_targets="minmax"' in message
