"""Scores and verdicts are of the quantities that they claim to be."""

import numpy as np
import pytest

import fastnn
from fastnn.data import Part
from tests.reference.network import Net


@pytest.fixture(scope="module")
def rare():
    random = np.random.default_rng(3)
    x = random.normal(size=(600, 2))
    y = np.where(x[:, 0] + random.normal(size=600) > 2.3, "ill", "well")
    return fastnn.sweep(x, y, hidden=3, trials=4, record_what="weights")


def test_a_rare_class_shows_beside_the_accuracy(rare):
    summary, (x, y) = rare.summary(), rare.dataset.rows(Part.TEST)
    out = Net((2, 3, 2), "tanh", "softmax").forward(
        rare.final_weights(0, summary["best_trial"][0]), x
    )
    assert summary["majority_test_accuracy"] == pytest.approx(y[:, 1].mean())
    assert summary["test_log_loss"] == pytest.approx(-np.log(out[y == 1]).mean())
    assert summary["test_recall_ill"] == pytest.approx((out[y[:, 0] == 1, 0] > 0.5).mean())
    assert all(word in str(summary) for word in ("log loss", "recall", "Always naming"))


def test_the_recorded_validation_loss_is_the_one_that_stops_a_trial(rare):
    rows = rare.dataset.count(Part.VALIDATION)
    for trial, path in enumerate(rare.histories(0)):
        assert path.validation_loss.argmin() == rare.values("best_epoch", 0)[trial]
        entropy = rare.values("validation_cross_entropy", 0)[trial]
        assert path.validation_loss.min() == pytest.approx(2 * rows * entropy)


def test_learning_curves_show_means_over_rows(rare):
    found = fastnn.inspect(rare, 0)
    drawn = [line.get_ydata() for line in fastnn.plot(found, "learning").axes[0].lines]
    best = rare.values("best_epoch", 0)[0]
    for part in ("train", "validation"):
        mean = rare.values(f"{part}_cross_entropy", 0)[0]
        assert any(len(curve) > best and np.isclose(curve[best], mean) for curve in drawn)


def test_inspect_follows_the_decay_that_bayes_adapted():
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, (60, 1))
    y = np.sin(x) + 0.2 * random.normal(size=x.shape)
    settings = {"rule": "lm:regularization=bayes", "split": "none", "hidden": 2, "max_epochs": 300}
    (walk,) = fastnn.inspect(fastnn.sweep(x, y, trials=4, **settings), "best").walks
    assert walk.decay[-1] > walk.decay[0] and walk.verdict == "minimum"
    assert walk.gradient_length[-1] < 1e-3
