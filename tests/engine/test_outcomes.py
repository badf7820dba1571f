import threading

import numpy as np
import pytest

from fastnn.engine import Execution
from fastnn.experiment import run
from tests.reference.network import Net
from tests.support import PAPER, experiment, train

BP = PAPER | {"rule": "bp:eta=0.8:momentum=0.8", "trials": 50}


@pytest.mark.parametrize("goal", ["sse=0.01", "mse=0.02", "max-error=0.3"])
@pytest.mark.parametrize("rule", ["bp", "bp:mode=online", "cg", "ekf"])
def test_a_trial_ends_at_the_first_weights_that_meet_the_goal(rule, goal):
    results = train("xor", rule=rule, goal=goal, trials=9, record_what="weights", hidden=6)
    x, y = experiment("xor").batches[0].patterns.parts["train"]
    name, value = goal.split("=")
    measure = {"sse": lambda e: np.sum(e**2), "mse": lambda e: np.mean(e**2), "max-error": np.max}
    assert "converged" in results.outcome
    for trial in np.flatnonzero(results.outcome == "converged"):
        weights = results.histories[trial][:, 3:]
        met = [measure[name](abs(y - Net((2, 6, 1)).forward(w, x))) < float(value) for w in weights]
        assert met.index(True) == results.epochs[trial] == len(weights) - 1
        assert results.weights[trial].tolist() == weights[-1].tolist()


def test_the_goal_is_tested_strictly_on_the_initial_weights():
    zeros = {"starts": np.zeros((1, 17)), "rule": "bp", "max_epochs": 0}
    assert train("xor", goal="sse=1.0000001", **zeros).outcome == ["converged"]
    assert train("xor", goal="sse=1", **zeros).outcome == ["capped"]


def test_limits_cap_a_trial():
    assert set(train("xor", max_epochs=7, **BP).epochs) == {7}
    results = train("xor", **BP | {"rule": "cg"}, max_passes=100)
    assert set(results.outcome) == {"capped"}
    assert all(history[-2, 1] < 100 <= history[-1, 1] for history in results.histories)


@pytest.mark.parametrize(
    ("rule", "passes"),
    [
        ("bp", (0, 4, 0)),
        ("bp:mode=online", (4, 3, 0)),
        ("dg", (0, 7, 0)),
        ("scg", (0, 7, 0)),
        ("h2", (0, 0, 4)),
        ("ekf", (4, 0, 3)),
    ],
)
def test_passes_of_three_epochs(rule, passes):
    results = train("xor", rule=rule, max_epochs=3, trials=11, goal="none")
    counts = zip(
        results.forward_passes, results.gradient_passes, results.jacobian_passes, strict=True
    )
    assert set(counts) == {passes}


def test_a_fixed_point_stalls_but_a_shuffled_rule_runs_on():
    zeros = {"starts": np.zeros((1, 17)), "max_epochs": 50}
    results = train("xor", rule="bp", **zeros)
    assert (results.outcome, results.epochs) == (["stalled"], [2])
    x = np.zeros((4, 1))
    options = {"starts": np.zeros((1, 2)), "hidden": 0, "max_epochs": 50}
    assert train((x, x), rule="bp:mode=online:order=given", **options).outcome == ["stalled"]
    assert train((x, x), rule="bp:mode=online", **options).outcome == ["capped"]


def test_unmoved_weights_alone_do_not_stall():
    """Rejected steps leave the weights alone, sometimes twice running, but raise the damping."""
    results = train("xor", rule="scg", trials=100, record_what="weights", **PAPER)
    rests = [(np.diff(history[:, 3:], axis=0) == 0).all(1) for history in results.histories]
    twice = np.array([(rest[1:] & rest[:-1]).any() for rest in rests])
    assert (twice & (results.outcome == "converged")).any()


def test_an_infinite_weight_diverges_even_where_saturation_hides_it():
    x, y = np.array([[1e10], [2e10]]), np.ones((2, 1))
    options = {"hidden": 0, "output_activation": "logistic", "starts": np.zeros((1, 2))}
    results = train((x, y), rule="bp:eta=1e308", goal="sse=0.01", **options)
    assert (results.outcome, results.train_sse) == (["diverged"], [0])


def noisy_table():
    random = np.random.default_rng(0)
    x = random.normal(size=(40, 2))
    return x, np.sin(x[:, :1]) + 0.5 * random.normal(size=(40, 1))


@pytest.mark.parametrize("rule", ["lm", "rprop", "ekf"])
def test_early_stopping_keeps_the_best_weights(rule):
    options = {"data": {}, "rule": rule, "trials": 11, "patience": 4, "record_what": "weights"}
    results, parts = train(noisy_table(), **options), experiment(noisy_table(), **options)
    assert set(results.outcome) == {"early_stopped"}
    np.testing.assert_array_equal(results.epochs, results.best_epoch + 4)
    for trial, history in enumerate(results.histories):
        best = history[:, 3].argmin()
        assert best == results.best_epoch[trial]
        assert results.weights[trial].tolist() == history[best, 4:].tolist()
        assert [results.train_sse[trial], results.validation_sse[trial]] == history[
            best, 2:4
        ].tolist()
    test_rows = parts.batches[0].patterns.parts["test"]
    expected = [Net((2, 10, 1), "tanh", "linear").loss(w, *test_rows) for w in results.weights]
    np.testing.assert_allclose(results.test_sse, expected)


def test_no_patience_keeps_the_last_weights():
    results = train(noisy_table(), data={}, rule="rprop", patience=0, max_epochs=90, trials=3)
    assert results.best_epoch.tolist() == results.epochs.tolist() == [90] * 3


def test_classes_are_scored_on_every_part():
    options = {"data": {"split": "60/20/20"}, "output_activation": "softmax", "max_epochs": 6}
    results = train("iris", trials=5, **options)
    net = Net((4, 8, 3), "logistic", "softmax")
    for part, (x, y) in experiment("iris", **options).batches[0].patterns.parts.items():
        right = [np.mean(net.forward(w, x).argmax(1) == y.argmax(1)) for w in results.weights]
        entropy = [net.loss(w, x, y) / (2 * len(x)) for w in results.weights]
        np.testing.assert_allclose(getattr(results, f"{part}_accuracy"), right)
        np.testing.assert_allclose(getattr(results, f"{part}_cross_entropy"), entropy)


def test_a_lone_output_is_scored_at_the_middle():
    results = train("spirals", rule="rprop", hidden=5, max_epochs=30, trials=3)
    x, y = experiment("spirals").batches[0].patterns.parts["train"]
    right = [np.mean((Net((2, 5, 1), "tanh").forward(w, x) > 0.5) == y) for w in results.weights]
    np.testing.assert_allclose(results.train_accuracy, right)


def test_closing_a_run_ends_its_threads():
    endless = {"rule": ("bp:gradient_tol=1e9", "ekf"), "goal": "none", "max_epochs": 10**12}
    before = set(threading.enumerate())
    blocks = run(experiment("xor", trials=30, record="none", **endless), execution=Execution(2))
    next(blocks)
    blocks.close()
    assert set(threading.enumerate()) <= before
