"""Each rule's first epochs, against the NumPy references."""

from itertools import islice

import numpy as np
import pytest

from fastnn.engine import setup
from fastnn.lanes.structs import Format, leaves
from fastnn.rules.registry import RULES
from tests.reference.network import Net
from tests.reference.randomness import shuffle
from tests.reference.rules import REFERENCES
from tests.support import AS_GIVEN, experiment, train

EPOCHS, SEED = 5, 7
SPECS = [
    *RULES,
    "bp:reduction=mean:decay=0.05",
    "bp:mode=online:decay=0.05",
    "bp:mode=online:order=given:momentum=0",
    "cg:beta=0:decay=0.05",
    "cg:formula=fletcher-reeves",
    "cg:formula=polak-ribiere",
    "h2:order=shuffled",
    "h2:covariance=keep",
    "hinf:gamma=1",
    "hinf:order=shuffled",
    "hinf:process_noise=0.01",
    "hinf:linearize=pattern",
    "ekf:order=given:gamma=3:linearize=epoch",
    "dg:hidden_target=product",
    "lm:decay=0.05",
    "lm:damping=1e-5:grow=3:shrink=0.5",
    "lm:regularization=bayes",
    "rprop:decay=0.05:step_max=0.13",
    "quickprop:decay=0.05",
    "scg:decay=0.05",
    "bfgs:decay=0.05",
    "adam:mode=online:decay=0.05",
    "lbfgs:memory=2:decay=0.05",
    "bp:eta1=0.02:eta2=0.003",
    "bp:eta2=0.01:reduction=mean:nesterov=yes:weight_decay=0.5:schedule=cosine",
    "bp:schedule=step:period=2:fall_to=0.3:warmup=3",
    "bp:batch=3",
    "bp:batch=4:order=given:decay=0.05:reduction=mean",
    "bp:batch=10:nesterov=yes:weight_decay=0.5:eta1=0.01:schedule=linear:period=3:fall_to=0.2",
    "adam:eta1=0.1:nesterov=yes:weight_decay=0.5:warmup=3",
    "adam:mode=online:eta2=0.01:nesterov=yes:schedule=step:weight_decay=0.1",
    "adam:batch=9:decay=0.05:schedule=cosine:fall_to=0.1:weight_decay=0.1",
]
# Five rows are fewer than the weights and 43 are more, which takes the other matrix form.
CASES = {
    "wide": (5, Net((3, 4, 2), "logistic", "logistic", 1.5)),
    "tall": (43, Net((2, 3, 3), "tanh", "linear", 0.7)),
    "deep": (14, Net((3, 4, 3, 2), "softsign", "tanh", 1.2)),
    "classes": (11, Net((3, 4, 3), "tanh", "softmax")),
}


# Larger shapes, each with the methods that it must reach.
METHODS = {
    "many inputs": (150, Net((9, 4, 2), "tanh", "linear")),
    "many units": (130, Net((3, 9, 3), "logistic", "logistic")),
    "two layers": (201, Net((6, 5, 3, 1), "tanh", "linear")),
    "two bands": (37, Net((5, 7, 1), "logistic", "linear")),
    "more rows": (45, Net((4, 4, 1), "tanh", "linear")),
    # 177, 184 and 365 weights: octets part full, all full, and bands taken in both directions.
    "large": (11, Net((6, 22, 1), "tanh", "linear")),
    "large and deep": (5, Net((3, 8, 12, 2, 6), "logistic", "linear")),
    "larger": (7, Net((8, 30, 3, 1), "tanh", "linear")),
    "too long to save": (33_000, Net((4, 4, 1), "tanh", "linear")),
}
PAIRS, LINE = "s.linear.chunk.first_layer.n_weights", "s.line.is_saved"
REACHED = [
    *((spec, case, PAIRS, True) for spec in ("lm", "h2") for case in list(METHODS)[:3]),
    *((spec, "many inputs", LINE, True) for spec in ("cg", "cg:decay=0.05", "bfgs")),
    ("cg", "two layers", LINE, True),
    ("dg", "many units", "s.saved.step", True),
    ("dg", "too long to save", "s.saved.step", False),
    ("lm", "too long to save", "s.linear.chunk.saved.step", False),
    ("cg", "too long to save", LINE, False),
]


def applies(spec, case):
    name = spec.partition(":")[0]
    needs_squares = RULES[name].least_squares or "bayes" in spec
    return not (case == "classes" and needs_squares) and (name, case) != ("dg", "deep")


def test_every_rule_has_a_reference():
    assert REFERENCES.keys() == RULES.keys()


@pytest.mark.parametrize(("spec", "case"), [(s, c) for s in SPECS for c in CASES if applies(s, c)])
def test_first_epochs_match_the_reference(spec, case):
    check_first_epochs(spec, case)


@pytest.mark.parametrize(("spec", "case", "field", "is_set"), REACHED)
def test_each_method_matches_the_reference(spec, case, field, is_set):
    layout = setup.layout(check_first_epochs(spec, case), Format("float64", 1, 1))
    assert bool(layout.table({})[leaves(layout.struct)[field].entry]) == is_set


@pytest.mark.parametrize(
    ("spec", "case", "is_gram"),
    [
        ("lm:regularization=bayes", "two bands", True),
        ("hinf", "two bands", True),
        ("hinf", "more rows", True),
        ("h2", "more rows", False),
    ],
)
def test_each_form_of_the_matrix_matches_the_reference(spec, case, is_gram):
    assert check_first_epochs(spec, case).update.gram == is_gram


@pytest.mark.parametrize("case", ["large", "large and deep", "larger"])
@pytest.mark.parametrize("spec", ["ekf:p0=1", "hinf:order=shuffled", "h2:covariance=keep"])
def test_a_large_filter_matches_the_reference(spec, case):
    assert check_first_epochs(spec, case).update.has_octets


def check_first_epochs(spec, case):
    rows, net = (CASES | METHODS)[case]
    random = np.random.default_rng(1)
    x = random.uniform(-1, 1, (rows, net.sizes[0]))
    y = net.forward(random.normal(size=net.n_weights), x)
    y = np.eye(3)[np.arange(rows) % 3] if case == "classes" else 0.8 * y + 0.1 * np.sin(9 * y)
    options = {
        "data": AS_GIVEN | {"task": "classification" if case == "classes" else "regression"},
        "rule": spec,
        "hidden": [net.sizes[1:-1]],
        "activation": net.activation,
        "output_activation": net.output_activation,
        "slope": net.slope,
        "init": "uniform:1",
        "max_epochs": EPOCHS,
        "trials": 3,
        "seed": SEED,
        "record_what": "weights",
    }
    sweep = experiment((x, y), **options)
    configuration = sweep.configuration(0)
    params = {k: v for k, v in configuration.params.items() if k != "gradient_tol"}
    for trial, history in enumerate(train((x, y), **options).histories):
        weights = history[:, 3:]
        reference = REFERENCES[configuration.rule.name](
            net, x, y, weights[0], lambda epoch, t=trial: shuffle(SEED, t, epoch, rows), **params
        )
        # Where a trial stalls, the reference must stand still too.
        epochs = np.minimum(np.arange(1, EPOCHS + 1), len(weights) - 1)
        np.testing.assert_allclose(weights[epochs], list(islice(reference, EPOCHS)), 1e-6, 1e-8)
        sse = [np.sum((y - net.forward(w, x)) ** 2) for w in weights]
        np.testing.assert_allclose(history[:, 2], sse, 1e-9, 1e-20)
    return sweep.batches[0]


def test_one_h2_epoch_is_a_ridge_regression():
    x, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1.0]]), np.array([[0], [1], [1], [0.0]])
    start, after = train("xor", rule="h2", max_epochs=1, trials=1, record_what="weights").histories[
        0
    ][:, 3:]
    net = Net((2, 4, 1))
    j, e = net.jacobian(start, x), (y - net.forward(start, x)).ravel()
    np.testing.assert_allclose(after - start, np.linalg.solve(j.T @ j + np.eye(17) / 12, j.T @ e))


def test_rprop_grows_rests_and_shrinks():
    """The bias climbs toward 0.3, so its gradient's signs are +, +, +, -, and then either."""
    x, y = np.zeros((1, 1)), np.array([[0.3]])
    options = {"hidden": 0, "max_epochs": 5, "record_what": "weights", "starts": [[0.0, 0.0]]}
    bias = train((x, y), rule="rprop", **options).histories[0][:, 3]
    np.testing.assert_allclose(np.abs(np.diff(bias)), [0.1, 0.12, 0.144, 0, 0.072], atol=1e-15)
