"""How well a sweep's networks fit the data, in the user's units, beside a linear model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastnn.analysis.baseline import least_squares, linear_discriminant
from fastnn.analysis.outcomes import DIVERGED, leaders, pieces, rmse, rmse_name
from fastnn.analysis.statistics import ratio
from fastnn.array_types import Floats, Integers
from fastnn.data import Part
from fastnn.data.coverage import Coverage
from fastnn.errors import FastnnError
from fastnn.store import SweepData

Scores = dict[str, Floats]
"""`rmse` and `r2` for each target; or `accuracy`, `log_loss`, and `recall` for each class."""

LEAST_PROBABILITY = 1e-15
_VALUES_AT_ONCE = 1 << 22


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A configuration whose trials are all unfinished or diverged has best trial -1."""

    sweep: SweepData

    @cached_property
    def parts(self) -> list[Part]:
        """The parts that have rows: test, validation and training, in that order."""
        return [part for part in reversed(Part) if self.sweep.dataset.count(part)]

    @property
    def classifies(self) -> bool:
        return self.sweep.dataset.task == "classification"

    @property
    def measure(self) -> str:
        """What `best` and `median` hold."""
        return "accuracy" if self.classifies else rmse_name(self.sweep.dataset)

    @cached_property
    def _leaders(self) -> NDArray[np.void]:
        return leaders(self.sweep)

    @cached_property
    def best_trials(self) -> Integers:
        trials = np.full(self.sweep.n_configs, -1)
        trials[self._leaders["config"]] = self._leaders["trial"]
        return trials

    @property
    def has_winner(self) -> bool:
        return bool((self.best_trials >= 0).any())

    @cached_property
    def ranking(self) -> Integers:
        """The configurations, by the error of their best trials."""
        return np.concatenate([self._leaders["config"], np.flatnonzero(self.best_trials < 0)])

    @property
    def winner(self) -> tuple[int, int]:
        """The configuration and the trial with the lowest validation (or else training) error."""
        return self.winner_among(self.ranking[:1])

    def winner_among(self, configs: ArrayLike) -> tuple[int, int]:
        config = int(self.ranking[np.isin(self.ranking, configs)][0])
        if self.best_trials[config] < 0:
            raise FastnnError("there is no fit to show: no trial has finished without diverging")
        return config, int(self.best_trials[config])

    @cached_property
    def _stored(self) -> dict[Part, Floats]:
        """By part, two rows over configurations: the best trial's value, and the median."""
        sweep, found = self.sweep, {}
        for part in self.parts:
            found[part] = best, median = np.full((2, sweep.n_configs), np.nan)
            name = f"{part.name.lower()}_{'accuracy' if self.classifies else 'sse'}"
            readers = [pieces(sweep, what, whole_rows=True) for what in ("status", name)]
            for (configs, status), (_, values) in zip(*readers, strict=True):
                rows, done = np.arange(len(values)), sweep.done[configs]
                chosen = self.best_trials[configs]
                best[configs] = np.where(chosen >= 0, values[rows, chosen], np.nan)
                values[status == DIVERGED] = 0 if self.classifies else np.inf
                values.sort(axis=1)  # unfinished trials are NaN, which sorts last
                middle = (values[rows, (done - 1) // 2] + values[rows, done // 2]) / 2
                median[configs] = np.where(done > 0, np.fmin(middle, np.inf), np.nan)
        return found

    def _as_measure(self, part: Part, stored: Floats) -> Floats:
        return stored if self.classifies else rmse(self.sweep.dataset, part, stored)

    def best(self, part: Part) -> Floats:
        return self._as_measure(part, self._stored[part][0])

    def median(self, part: Part) -> Floats:
        return self._as_measure(part, self._stored[part][1])

    def outputs(self, config: int, trial: int) -> Floats:
        """A trial's outputs on every row, in the network's units."""
        from fastnn.network.arrays import forward

        sweep = self.sweep
        network, weights = sweep.network_of(config), sweep.final_weights(config, trial)
        slope = sweep.configs["slope"][config]
        return self._coverage.settled(forward(network, weights, sweep.dataset.x, slope))

    @cached_property
    def _coverage(self) -> Coverage:
        return Coverage.of(self.sweep.dataset)

    @cached_property
    def class_names(self) -> list[str]:
        data = self.sweep.dataset
        if data.y.shape[1] == 1:
            return [f"{end:g}" for end in self._lone_unit_ends]
        return [name for column in data.targets for name in column.categories or [column.name]]

    @cached_property
    def _lone_unit_ends(self) -> tuple[float, float]:
        targets = self.sweep.dataset.y
        return float(targets.min()), float(targets.max())

    def classes(self, outputs: Floats) -> Integers:
        """The class that each row of outputs, or of targets, stands for."""
        if outputs.shape[-1] > 1:
            return outputs.argmax(axis=-1)
        return (outputs[..., 0] > sum(self._lone_unit_ends) / 2).astype(np.int64)

    def _probabilities(self, outputs: Floats) -> Floats:
        """Outputs other than softmax's are clipped to [0, 1], and scaled to add up to 1."""
        if outputs.shape[-1] == 1:
            outputs = np.concatenate([1 - outputs, outputs], axis=-1)
        clipped = outputs.clip(LEAST_PROBABILITY, 1)
        return clipped / clipped.sum(axis=-1, keepdims=True)

    def _class_scores(self, outputs: Floats) -> dict[Part, Scores]:
        """Each score gets a first axis, for the networks whose `outputs` are stacked."""
        data = self.sweep.dataset
        actual, count = self.classes(data.y), len(self.class_names)
        right = self.classes(outputs) == actual
        losses = -np.log(self._probabilities(outputs)[:, np.arange(len(actual)), actual])
        found = {}
        for part in self.parts:
            rows = data.part == part
            hits = [np.bincount(actual[rows], each, count) for each in right[:, rows]]
            found[part] = {
                "accuracy": right[:, rows].mean(axis=1),
                "log_loss": losses[:, rows].mean(axis=1),
                "recall": ratio(hits, np.bincount(actual[rows], minlength=count)),
            }
        return found

    @cached_property
    def _best_class_scores(self) -> dict[Part, Scores]:
        """The scores of each configuration's best trial, found a network at a time."""
        from fastnn.network.arrays import forward

        sweep, count = self.sweep, self.sweep.n_configs
        shapes = {"accuracy": count, "log_loss": count, "recall": (count, len(self.class_names))}
        found = {p: {k: np.full(n, np.nan) for k, n in shapes.items()} for p in self.parts}
        step = max(_VALUES_AT_ONCE // sweep.dataset.y.size, 1)
        for number, network in enumerate(sweep.networks):
            alike = np.flatnonzero((sweep.configs["network"] == number) & (self.best_trials >= 0))
            for configs in (alike[first : first + step] for first in range(0, len(alike), step)):
                weights = [sweep.final_weights(c, self.best_trials[c]) for c in configs]
                slopes = sweep.configs["slope"][configs, None]
                outputs = forward(network, weights, sweep.dataset.x, slopes)
                for part, scores in self._class_scores(outputs).items():
                    for name, values in scores.items():
                        found[part][name][configs] = values
        return found

    def majority_share(self, part: Part) -> float:
        """The accuracy of always naming the training rows' commonest class."""
        data = self.sweep.dataset
        commonest = np.bincount(self.classes(data.rows(Part.TRAIN)[1])).argmax()
        return float(np.mean(self.classes(data.rows(part)[1]) == commonest))

    @cached_property
    def scores(self) -> dict[Part, Scores]:
        """The winner's scores. For one target that varies, the stored errors are enough."""
        winner = [self.winner[0]]
        if self.classifies:
            best = self._best_class_scores
            return {p: {name: v[winner] for name, v in best[p].items()} for p in self.parts}
        if self.measure == "scaled_rmse" or np.isfinite(self._coverage.fixed_outputs).any():
            return self._regression_scores(self.outputs(*self.winner))
        return {part: self._from_sse(part, self._stored[part][0, winner]) for part in self.parts}

    @property
    def baseline_name(self) -> str:
        return "linear discriminant" if self.classifies else "linear least squares"

    @cached_property
    def baseline(self) -> dict[Part, Scores]:
        """The same scores for a linear model, fitted on the same training rows."""
        data = self.sweep.dataset
        x, y = data.rows(Part.TRAIN)
        if not self.classifies:
            return self._regression_scores(least_squares(x, y, data.x))
        count = len(self.class_names)
        return self._class_scores(linear_discriminant(x, self.classes(y), data.x, count)[None])

    def _regression_scores(self, outputs: Floats) -> dict[Part, Scores]:
        data = self.sweep.dataset
        with np.errstate(over="ignore"):
            squares = (data.y - outputs) ** 2
        return {p: self._from_sse(p, squares[data.part == p].sum(axis=0)) for p in self.parts}

    def _from_sse(self, part: Part, sse: Floats) -> Scores:
        data = self.sweep.dataset
        y = data.y[data.part == part]
        varies = np.ptp(y, axis=0) > 0
        return {
            "rmse": np.sqrt(sse / len(y)) * data.target_scaling.scale,
            "r2": np.where(varies, 1 - ratio(sse / len(y), y.var(axis=0)), np.nan),
        }

    def _class_columns(self, part: Part) -> dict[str, NDArray[Any]]:
        best, prefix = self._best_class_scores[part], part.name.lower()
        recalls = zip(self.class_names, best["recall"].T, strict=True)
        return {
            f"{prefix}_log_loss": best["log_loss"],
            **{f"{prefix}_recall_{name}": values for name, values in recalls},
            f"majority_{prefix}_accuracy": np.full(self.sweep.n_configs, self.majority_share(part)),
        }

    def columns(self) -> dict[str, NDArray[Any]]:
        """A summary's columns: for each part the best trial's score, the median, the baseline's."""
        found: dict[str, NDArray[Any]] = {"best_trial": self.best_trials}
        data = self.sweep.dataset
        for part in self.parts:
            name = f"{part.name.lower()}_{self.measure}"
            found |= {name: self.best(part), f"median_{name}": self.median(part)}
            linear = {name: v for name, v in self.baseline[part].items() if name != "recall"}
            if self.classifies:
                found |= self._class_columns(part)
            if self.measure == "scaled_rmse":
                scaled = linear["rmse"] / data.target_scaling.scale
                linear = {self.measure: np.sqrt((scaled**2).mean(keepdims=True))}
            if self.measure == "rmse":
                found[f"{part.name.lower()}_r2"] = self._from_sse(part, self._stored[part][0])["r2"]
            for measure, value in linear.items():
                found[f"linear_{part.name.lower()}_{measure}"] = value.repeat(self.sweep.n_configs)
        return found
