"""A model: one trained network, or the mean of several, between the user's columns."""

import os
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fastnn.analysis.document import one_line
from fastnn.data import DataOptions, Dataset, Floats, decode_outputs, encode_inputs
from fastnn.errors import InputError, unknown
from fastnn.models.choice import choose
from fastnn.network import Network
from fastnn.network.arrays import forward
from fastnn.store import Sweep
from fastnn.store.sweep import Config

if TYPE_CHECKING:
    import pandas as pd

READING = ("drop_missing", "header", "decimal", "encoding")
"""The options for data that still apply to new rows."""
_VALUES_AT_ONCE = 1 << 22


class Extrapolation(UserWarning):
    """New rows lie far from any that the network has met, often through a change of units."""


@dataclass(frozen=True, eq=False)
class Members:
    """The chosen trials of one configuration, with a row of `weights` for each."""

    config: int
    trials: list[int]
    network: Network
    slope: float
    weights: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    dataset: Dataset
    groups: list[Members]
    description: str

    def __len__(self) -> int:
        return sum(len(group.trials) for group in self.groups)

    def __repr__(self) -> str:
        return self.description

    def outputs(self, x: Floats) -> Floats:
        """The networks' mean output for scaled inputs. A row that is not finite gives NaN."""
        total = np.zeros((len(x), self.dataset.y.shape[1]))
        for group in self.groups:
            step = max(_VALUES_AT_ONCE // (len(group.trials) * total.shape[1]), 1)
            for first in range(0, len(x), step):
                rows = slice(first, first + step)
                total[rows] += forward(group.network, group.weights, x[rows], group.slope).sum(0)
        total[~np.isfinite(x).all(axis=1)] = np.nan
        return total / len(self)

    def predict(self, data: Any, *, scores: bool = False, **reading: Any) -> "pd.DataFrame":
        """A row of answers for each row of a file, a data frame or an array.

        `scores` adds each class's output. The other keywords say how to read a file: `header`,
        `decimal`, `encoding`, and `drop_missing`, which leaves an unusable row's answers empty.
        """
        import pandas as pd

        dataset = self.dataset
        for name in reading.keys() - set(READING):
            raise unknown("option", name, ("config", "trial", "best", "scores", *READING))
        if scores and dataset.task != "classification":
            raise InputError(
                "--scores is for classes, and this sweep is a regression; leave it out"
            )
        options = DataOptions(**{k: v for k, v in reading.items() if v is not None})
        with np.errstate(over="ignore", invalid="ignore"):
            x = dataset.input_scaling.apply(encode_inputs(data, dataset.inputs, options))
            _warn_if_far(x, dataset)
            outputs = self.outputs(x)
            answers = pd.DataFrame(decode_outputs(outputs, dataset))
        if scores:
            names = [f"score {name}" for column in dataset.targets for name in column.unit_names]
            answers[names] = outputs
        if isinstance(data, pd.DataFrame) and len(data) == len(answers):
            answers.index = data.index
        return answers


def _warn_if_far(x: Floats, dataset: Dataset) -> None:
    """Far is beyond an input's range in the sweep's data by more than the width of that range."""
    low, high = dataset.x.min(axis=0), dataset.x.max(axis=0)
    far = (x < 2 * low - high) | (x > 2 * high - low)
    if far.any():
        row, unit = np.argwhere(far)[0]
        name = [name for column in dataset.inputs for name in column.unit_names][unit]
        value, least, most = dataset.input_scaling.undo(np.array([x[row], low, high]))[:, unit]
        warnings.warn(
            f"{far.any(axis=1).sum():,} of {len(x):,} rows lie far outside the fitted data, so "
            f"their answers are guesses: {name!r} is {value:g} in row {row + 1:,}, and ran from "
            f"{least:g} to {most:g}",
            Extrapolation,
            stacklevel=3,
        )


def model(
    sweep: Sweep | str | os.PathLike[str],
    *,
    config: Config | None = None,
    trial: int | None = None,
    best: int | None = None,
) -> Model:
    """The trial with the lowest validation error, a named `trial`, or the mean of the `best` few.

    Without validation rows, the training error decides. `config` narrows the choice to one
    configuration.
    """
    sweep = sweep if isinstance(sweep, Sweep) else Sweep.open(sweep)
    choice = choose(sweep, config, trial, best)
    by_config: dict[int, list[int]] = {}
    for number, chosen in sorted(choice.trials):
        by_config.setdefault(number, []).append(chosen)
    groups = [
        Members(
            number,
            trials,
            sweep.networks[sweep.configs["network"][number]],
            float(sweep.configs["slope"][number]),
            sweep.final_weights(number, trials).astype(np.float64),
        )
        for number, trials in by_config.items()
    ]
    first = groups[0]
    who = f"trial {first.trials[0]}"
    if len(choice.trials) > 1:
        who = f"the mean of {len(choice.trials):,} trials"
    where = f"{len(groups):,} configurations"
    if len(groups) == 1:
        label = one_line(sweep.configs["label"][first.config])
        where = f"configuration {first.config} ({label}, {first.network})"
    return Model(sweep.dataset, groups, f"{who} of {where}: {choice.reason}")


def predict(
    sweep: Sweep | str | os.PathLike[str],
    data: Any,
    *,
    config: Config | None = None,
    trial: int | None = None,
    best: int | None = None,
    scores: bool = False,
    **reading: Any,
) -> "pd.DataFrame":
    """Apply a sweep's best network to new rows, in the user's units and class names.

    `model` explains the choice of trials, and `Model.predict` the other keywords.

        fastnn.predict("lab.h5", "new.csv", best=10)
    """
    chosen = model(sweep, config=config, trial=trial, best=best)
    return chosen.predict(data, scores=scores, **reading)
