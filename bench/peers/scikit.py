"""scikit-learn's MLP, in full batches, from given weights.

It cannot stop at a goal, so it runs a fixed number of epochs. Its logistic outputs come only with
cross-entropy and its BFGS only with limited memory; elsewhere the mathematics is the same.
"""

import warnings
from functools import partial
from typing import Any

import numpy as np
import sklearn
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

from bench.peers import one_by_one
from bench.task import SAME_MATHEMATICS, Entry, Runner, Task

EPOCHS_IN_PLACE_OF_A_GOAL = 100


def enter(task: Task) -> Entry | None:
    solver = _solver(task)
    if solver is None:
        return None
    same = task.cell.workload.output_activation == "linear" and task.rule != "bfgs"
    return Entry(
        {solver["solver"]: partial(_build, task, solver)}, SAME_MATHEMATICS if same else None
    )


def _solver(task: Task) -> dict[str, Any] | None:
    p = task.params
    match task.rule, p.get("mode"):
        case "bp", "batch":
            # It averages the gradient, and its logistic's slope of 1 scales the weights.
            rate = p["eta"] * len(task.patterns[0]) * task.cell.workload.slope**2
            if task.cell.workload.output_activation == "logistic":
                rate /= 4  # Cross-entropy cancels the output's derivative, which is at most 1/4.
            return {"solver": "sgd", "learning_rate_init": rate, "momentum": p["momentum"]}
        case "adam", "batch":
            moments = {"beta_1": p["beta1"], "beta_2": p["beta2"], "epsilon": p["epsilon"]}
            return {"solver": "adam", "learning_rate_init": p["eta"], **moments}
        case "bfgs", _:
            return {"solver": "lbfgs"}
    return None


def _build(task: Task, solver: dict[str, Any]) -> Runner:
    warnings.simplefilter("ignore", ConvergenceWarning)
    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    net, (x, y) = one_by_one.reference_net(task), task.patterns
    y = y[:, 0] if y.shape[1] == 1 else y
    kind = MLPRegressor if net.output_activation == "linear" else MLPClassifier
    model = kind(
        hidden_layer_sizes=net.sizes[1:-1],
        activation=net.activation,
        alpha=0.0,
        batch_size=len(x),
        shuffle=False,
        nesterovs_momentum=False,
        tol=0.0,
        n_iter_no_change=np.inf,
        warm_start=True,
        max_iter=1,
        **solver,
    ).fit(x, y)

    def train(w: np.ndarray, max_epochs: int, goal: float) -> tuple[int, np.ndarray]:
        if goal:
            max_epochs = min(max_epochs, EPOCHS_IN_PLACE_OF_A_GOAL)
        layers = net.layers(w * net.slope)
        model.intercepts_ = [layer[:, 0].copy() for layer in layers]
        model.coefs_ = [layer[:, 1:].T.copy() for layer in layers]
        model.max_iter = max_epochs
        model.fit(x, y)
        pairs = zip(model.intercepts_, model.coefs_, strict=True)
        final = np.concatenate([np.vstack(pair).T.ravel() for pair in pairs])
        return model.n_iter_, final / net.slope

    return one_by_one.runner(task, train)
