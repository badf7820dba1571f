import numpy as np
import pytest
from scipy import linalg, stats

from fastnn.analysis.baseline import least_squares, linear_discriminant


def test_least_squares_agrees_with_scipy_on_a_long_table():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(70_000, 3)), random.normal(size=(70_000, 2))
    y += x @ random.normal(size=(3, 2)) + 7
    design = np.column_stack([np.ones(len(x)), x])
    expected = design[:5] @ linalg.lstsq(design, y)[0]
    assert least_squares(x, y, x[:5]) == pytest.approx(expected)


def test_least_squares_takes_constant_repeated_and_ill_scaled_columns():
    t, u = np.random.default_rng(0).normal(size=(2, 30))
    x = np.column_stack([1e9 * t, np.full(30, 0.1), t, 1e-9 * u])
    y = (2 * t - u + 1)[:, None]
    assert least_squares(x[:20], y[:20], x[20:]) == pytest.approx(y[20:])


def test_discriminant_picks_the_likeliest_gaussian_of_shared_covariance():
    random = np.random.default_rng(0)
    classes = random.choice([0, 2, 3], 300, p=[0.6, 0.3, 0.1])
    x = random.normal(size=(300, 2)) @ [[1, 0.8], [0, 0.6]] + classes[:, None] * [1, -0.2]
    means = {c: x[classes == c].mean(axis=0) for c in (0, 2, 3)}
    pooled = np.cov((x - [means[c] for c in classes]).T, ddof=0)
    odds = [
        stats.multivariate_normal(means[c], pooled).pdf(x) * (classes == c).sum() for c in means
    ]
    expected = np.insert(odds / np.sum(odds, axis=0), 1, 0, axis=0).T
    assert linear_discriminant(x, classes, x, 4) == pytest.approx(expected, abs=1e-3)


def test_discriminant_uses_an_input_that_gives_the_class_away():
    classes = np.arange(20) % 2
    x = np.column_stack([classes, np.random.default_rng(0).normal(size=20)])
    assert list(linear_discriminant(x, classes, x, 2).argmax(axis=1)) == list(classes)
