"""The settings that a problem gets when the user names none."""

import math
from typing import Any

import numpy as np

from fastnn.data import Dataset, Part
from fastnn.data.random_problems import SparseParity, Teacher
from fastnn.experiment.options import SweepOptions
from fastnn.network import Network
from fastnn.network.losses.cross_entropy import is_one_hot

# Above this, an epoch of lm costs as much as hundreds of scg's.
LM_MAX_WEIGHTS = 500
# The hinge loss lets outputs overshoot, so a goal on the errors might never be met.
HINGE_GOAL = "loss=0.01"
# A student this near its teacher has found the global minimum.
TEACHER_MSE = 1e-6


def _builtin(dataset: Dataset) -> dict[str, Any]:
    n_inputs = dataset.x.shape[1]
    common = {
        "activation": "logistic",
        "output_activation": "logistic",
        "init": "uniform:0.5",
        "goal": "max-error=0.4",
        "max_epochs": 10_000,
        "trials": 1000,
    }
    tanh = {"activation": "tanh", "init": "glorot", "trials": 100}
    own: dict[str, dict[str, Any]] = {
        "xor": {"hidden": 4, "goal": "sse=0.01"},
        "parity": {"hidden": 2 * n_inputs},
        "encoder": {"hidden": max(math.ceil(math.log2(n_inputs)), 2)},
        "iris": {"hidden": 8, "goal": "mse=0.01", "trials": 100},
        "spirals": tanh | {"hidden": "20x20"},
        "sine": tanh | {"hidden": 5, "output_activation": "linear", "goal": "mse=0.0001"},
    }
    family = dataset.name.partition(":")[0]
    if family == "teacher":
        return common | tanh | _student(dataset)
    if family == "sparse-parity":
        hidden = 4 * SparseParity.of(dataset.name).relevant
        return common | tanh | {"hidden": hidden, "max_epochs": 1000}
    return common | own[family]


def _student(dataset: Dataset) -> dict[str, Any]:
    """The teacher's own network. Its goal is to fit the training rows as well as the teacher."""
    teacher = Teacher.of(dataset.name)
    noise = teacher.added_noise()[dataset.part == Part.TRAIN] / dataset.target_scaling.scale
    return {
        "hidden": teacher.hidden,
        "activation": teacher.activation,
        "output_activation": "linear",
        "goal": f"mse={np.mean(noise**2) + TEACHER_MSE:.6g}",
        "max_epochs": 1000,
    }


def _table(dataset: Dataset, least_squares: bool) -> dict[str, Any]:
    if dataset.task == "regression":
        output = "linear"
    elif is_one_hot(dataset.y) and not least_squares:
        output = "softmax"
    else:
        output = "tanh" if dataset.y.min() < 0 else "logistic"
    return {
        "hidden": 10,
        "activation": "tanh",
        "output_activation": output,
        "init": "glorot",
        "goal": "none",
        "max_epochs": 1000,
        "trials": 100,
    }


def with_defaults(dataset: Dataset, options: SweepOptions, least_squares: bool) -> SweepOptions:
    """`least_squares` says that a rule or a loss was named which does not suit a softmax."""
    defaults = _builtin(dataset) if dataset.builtin else _table(dataset, least_squares)
    given = vars(options) | {"init": options.init or None}
    return options.changed(**{name: v for name, v in defaults.items() if given[name] is None})


def rule_for(networks: list[Network]) -> str:
    largest = max(networks, key=lambda network: network.n_weights)
    losses = {network.loss for network in networks}
    suits_lm = all(loss.reweighting and not loss.needs_output for loss in losses)
    if suits_lm and largest.n_weights <= LM_MAX_WEIGHTS:
        return "lm"
    return "rprop" if any(loss.has_kink for loss in losses) else "scg"
