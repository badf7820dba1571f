import numpy as np
import pytest

from fastnn.rules.registry import RULES
from tests.reference.network import Net, with_bias
from tests.support import PAPER, experiment, train


def test_lm_survives_more_weights_than_rows_with_no_damping():
    results = train("xor", rule="lm:damping=1e-20", hidden=8, trials=200)
    assert results.weights.shape[1] == 33
    assert np.isfinite(results.weights).all()
    assert set(results.outcome) <= {"converged", "stalled"}
    assert np.mean(results.outcome == "converged") > 0.5


def test_lm_stalls_on_contradictory_rows():
    x, y = np.array([[1.0], [1.0]]), np.array([[0.0], [1.0]])
    results = train((x, y), rule="lm", goal="sse=0.01", trials=30)
    assert set(results.outcome) == {"stalled"}
    np.testing.assert_allclose(results.train_sse, 0.5)


def test_huge_unscaled_targets_diverge():
    x = np.linspace(0, 1, 8)[:, None]
    assert set(train((x, 1e6 * (1 + x)), rule="bp:eta=10", trials=20).outcome) == {"diverged"}


@pytest.mark.parametrize("rule", ["ekf:p0=1e22:process_noise=0", "h2:p0=1e22"])
def test_a_filter_that_breaks_down_says_so(rule):
    x = np.tile(np.linspace(0, 1, 4), 8)[:, None]
    results = train((x, np.sin(3 * x)), rule=rule, hidden=2, trials=20, max_epochs=20)
    assert np.mean(results.outcome == "diverged") > 0.5


def test_lm_recovers_a_teacher():
    random = np.random.default_rng(0)
    net, x = Net((2, 3, 1), "tanh", "linear"), random.uniform(-2, 2, (60, 2))
    y = net.forward(random.normal(size=net.n_weights), x)
    assert train((x, y), rule="lm", hidden=3, trials=40).train_sse.min() < 1e-20


@pytest.mark.parametrize("rule", ["lm", "rprop", "scg", "bfgs", "cg:formula=polak-ribiere"])
def test_without_a_hidden_layer_rules_reach_least_squares(rule):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(50, 4)), random.normal(size=(50, 2))
    least = np.linalg.lstsq(with_bias(x), y)[1].sum()
    np.testing.assert_allclose(train((x, y), rule=rule, hidden=0, trials=5).train_sse, least, 1e-9)


@pytest.mark.parametrize("rule", ["bp", "cg", "lm", "scg"])
def test_a_short_gradient_stalls_a_trial(rule):
    options = {"goal": "none", "trials": 10, "record": "none"}
    results = train("xor", rule=f"{rule}:gradient_tol=1e-3", **options)
    x, y = experiment("xor").batches[0].patterns.parts["train"]
    assert set(results.outcome) == {"stalled"}
    assert max(np.linalg.norm(Net((2, 4, 1)).downhill(w, x, y)) for w in results.weights) < 1e-3


def test_bayesian_regularisation_tames_an_oversized_network():
    random = np.random.default_rng(0)
    x, fresh = random.uniform(-1, 1, (30, 1)), np.linspace(-0.9, 0.9, 200)[:, None]
    y, net = np.sin(3 * x) + 0.2 * random.normal(size=x.shape), Net((1, 20, 1), "tanh", "linear")

    def error(rule):
        weights = train((x, y), rule=rule, hidden=20, trials=8, max_epochs=200).weights
        return np.median(
            [np.mean((net.forward(w, fresh) - np.sin(3 * fresh)) ** 2) for w in weights]
        )

    assert error("lm:regularization=bayes") < 0.2**2 < error("lm")  # the noise


@pytest.mark.parametrize("rule", ["bp:eta=0.8:momentum=0.8", "h2", "hinf"])
def test_float32_converges_like_float64(rule):
    double, single = (
        train("xor", rule=rule, trials=2000, dtype=dtype, record="none", **PAPER)
        for dtype in ("float64", "float32")
    )
    assert single.weights.dtype == np.float32
    assert np.mean(single.epochs == double.epochs) > 0.9


def sorted_table(rows, task):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 3))
    signal = np.sin(1.5 * x[:, 0]) + 0.5 * x[:, 1] * x[:, 2] + 0.05 * random.normal(size=rows)
    order = np.argsort(signal)
    y = np.where(signal > 0, "high", "low") if task == "classes" else signal
    return 100 + 20 * x[order], y[order]


@pytest.mark.parametrize("rows", [100, 3000])
@pytest.mark.parametrize("task", ["amounts", "classes"])
@pytest.mark.parametrize("rule", [*RULES, "bp:mode=online", "adam:mode=online"])
def test_defaults_fit_a_sorted_table(rule, task, rows):
    options = {"rule": rule, "data": {}, "max_epochs": 500, "record": "none"}
    results = train(sorted_table(rows, task), trials=4 if rows > 100 else 64, **options)
    assert "diverged" not in results.outcome
    # Newton targets descend no loss, and at any rate dg settles not far beyond a plane's fit.
    least_accuracy, largest_error = (0.75, 0.55) if rule == "dg" else (0.9, 0.15)
    if task == "classes":
        assert np.median(results.train_accuracy) > least_accuracy
    else:
        assert np.median(results.train_sse) / (0.7 * rows) < largest_error
